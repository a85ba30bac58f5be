"""Moved."""

from gramdec.pda.trees.expression import *  # noqa: F403

"""Moved."""

from gramdec.pda.trees.analysis import *  # noqa: F403

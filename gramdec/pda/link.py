"""Moved."""

from gramdec.pda.trees.link import *  # noqa: F403

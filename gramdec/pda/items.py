"""Moved."""

from gramdec.pda.trees.items import *  # noqa: F403

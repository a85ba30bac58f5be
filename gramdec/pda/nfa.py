"""Moved."""

from gramdec.pda.trees.nfa import *  # noqa: F403

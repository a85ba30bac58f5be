"""Moved."""

from gramdec.pda.parse.parser import *  # noqa: F403

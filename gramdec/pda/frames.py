"""Moved."""

from gramdec.pda.parse.frames import *  # noqa: F403

"""Moved."""

from gramdec.pda.texts.completion import *  # noqa: F403

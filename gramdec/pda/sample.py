"""Moved."""

from gramdec.pda.texts.sample import *  # noqa: F403

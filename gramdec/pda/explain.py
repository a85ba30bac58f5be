"""Moved."""

from gramdec.pda.texts.explain import *  # noqa: F403

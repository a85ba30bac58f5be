"""Moved to `gramdec.cache`."""

from gramdec.cache import SHARED, Cache

__all__ = ["SHARED", "Cache"]

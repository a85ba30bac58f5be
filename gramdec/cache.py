"""Memory caps for everything that is built on demand. Dropping a cache changes no result."""

import gc
from collections.abc import Callable, Hashable
from typing import Any, Protocol

from gramdec import limits
from gramdec.fuel import burn

_BYTES_A_STEP = 40
_DEFAULT_GC_THRESHOLDS = (700, 2000)  # Before Python 3.13, and since.
_GC_THRESHOLD = 100_000


class Holder(Protocol):
    def forget(self) -> None: ...


class Cache:
    """An estimate of what its holders have built, in bytes."""

    def __init__(self, cap: Callable[[], int] = lambda: limits.GRAMMAR_CACHE_BYTES) -> None:
        self._cap = cap
        self._holders: set[Holder] = set()
        self.used = 0
        # What later layers have derived from its rules' states, so that it goes when they do.
        self.derived: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, value: Any, size: int) -> None:
        self.derived[key] = value
        self.used += size
        burn(size // _BYTES_A_STEP)

    def charge(self, holder: Holder, size: int) -> None:
        """Note `size` bytes just built, and burn the fuel that building so much takes."""
        self._holders.add(holder)
        self.used += size
        burn(size // _BYTES_A_STEP)

    def trim(self) -> None:
        """Call between steps, never inside one: a step ends because it meets states again."""
        if self.used > self._cap():
            self.clear()

    def clear(self) -> None:
        holders, self._holders, self.used = self._holders, set(), 0
        self.derived = {}
        for holder in list(holders):
            holder.forget()


def collect_garbage_less_often() -> None:
    """Filling a cache makes many small objects that are not garbage.

    At Python's default pace the collector walks the whole heap for them again and again, which
    takes a third of a new grammar's time. A pace that the program has chosen is left alone.
    """
    young, *older = gc.get_threshold()
    if young in _DEFAULT_GC_THRESHOLDS:
        gc.set_threshold(_GC_THRESHOLD, *older)


# What outlives any one grammar: lexical rules and their token tables.
SHARED = Cache(lambda: limits.SHARED_CACHE_BYTES)

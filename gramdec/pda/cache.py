"""Memory caps for everything that is built on demand. Dropping a cache changes no result."""

from collections.abc import Callable
from typing import Protocol

from gramdec import limits


class Holder(Protocol):
    def forget(self) -> None: ...


class Cache:
    """An estimate of what its holders have built, in bytes."""

    def __init__(self, cap: Callable[[], int] = lambda: limits.GRAMMAR_CACHE_BYTES) -> None:
        self._cap = cap
        self._holders: set[Holder] = set()
        self.used = 0

    def charge(self, holder: Holder, size: int) -> None:
        self._holders.add(holder)
        self.used += size

    def trim(self) -> None:
        """Call between steps, never inside one: a step ends because it meets states again."""
        if self.used > self._cap():
            holders, self._holders, self.used = self._holders, set(), 0
            for holder in list(holders):
                holder.forget()


# What outlives any one grammar: lexical rules and their token tables.
SHARED = Cache(lambda: limits.SHARED_CACHE_BYTES)

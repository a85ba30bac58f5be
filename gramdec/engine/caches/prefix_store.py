"""Caches kept by their tokens, so that no beginning of a prompt is read twice."""

import os
from dataclasses import dataclass

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.engine import ranks
from gramdec.engine.caches.model_cache import ModelCache

Tokens = NDArray[np.int32]

# Every look-up goes through them all.
_MOST_ENTRIES = 256
_SHARE_OF_MEMORY = 1 / 8


@dataclass(frozen=True, eq=False)
class _Entry:
    tokens: Tokens
    cache: ModelCache
    size: int
    trims: bool

    def usable(self, common: int) -> int:
        return common if self.trims or common == len(self.tokens) else 0


class PrefixStore:
    """Past its cap in bytes, the caches that were used longest ago go first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._entries: list[_Entry] = []

    def find(self, tokens: Tokens) -> tuple[ModelCache | None, int]:
        """A cache of the longest beginning that can be had, and the longest that was seen."""
        best, length, seen = None, 0, 0
        for entry in self._entries:
            common = common_length(entry.tokens, tokens)
            seen = max(seen, common)
            if entry.usable(common) > length:
                best, length = entry, common
        if best is None:
            return None, seen
        self._entries.remove(best)
        self._entries.append(best)
        return best.cache.fork(length), seen

    def add(self, history: list[int], cache: ModelCache) -> None:
        """`cache` holds a beginning of `history`, and is fed no more."""
        if not (self.capacity and cache.lengths[0]):
            return
        tokens = np.array(history[: cache.lengths[0]], np.int32)
        arrays = cache.arrays()
        # Ranks may hold shards of different sizes, and must still keep the same entries.
        new = _Entry(tokens, cache, ranks.largest(sum(a.nbytes for a in arrays)), cache.trims)
        if new.size > self.capacity:
            return
        commons = [(entry, common_length(entry.tokens, tokens)) for entry in self._entries]
        if any(entry.usable(common) == len(tokens) for entry, common in commons):
            return
        mx.async_eval(arrays)  # Left lazy, a row would keep its whole batch in memory.
        self._entries = [old for old, common in commons if new.usable(common) < len(old.tokens)]
        self._entries.append(new)
        self.size = sum(entry.size for entry in self._entries)
        while self.size > self.capacity or len(self._entries) > _MOST_ENTRIES:
            self.size -= self._entries.pop(0).size

    def clear(self) -> None:
        self._entries, self.size = [], 0


def default_capacity() -> int:
    """The same on every rank."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return -ranks.largest(-int(memory * _SHARE_OF_MEMORY))


def common_length(first: Tokens, second: Tokens) -> int:
    size = min(len(first), len(second))
    differences = np.flatnonzero(first[:size] != second[:size])
    return int(differences[0]) if len(differences) else size

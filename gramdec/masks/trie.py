"""Tokens, or what is left of them, as a trie whose nodes are built on first visit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Offsets into `Spelling.symbols`. Each stands for the rest of one token.
Offsets = NDArray[np.intp]

END_OF_TOKEN = 256
NO_OFFSETS: Offsets = np.zeros(0, np.intp)
# For so few, a loop is faster than numpy.
_FEW_RESTS = 16


class Spelling:
    """The bytes of all tokens in one array, each token followed by END_OF_TOKEN."""

    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
        self._ends = ends = np.cumsum(self.lengths + 1) - 1
        self.symbols = np.frombuffer(b"\0".join(tokens) + b"\0", np.uint8).astype(np.int16)
        self.symbols[ends] = END_OF_TOKEN
        self.owners = np.repeat(np.arange(len(tokens), dtype=np.int32), self.lengths + 1)
        self.starts: Offsets = (ends - self.lengths)[self.lengths > 0]
        self.longest = int(self.lengths.max(initial=0))

    def starts_of(self, tokens: NDArray[Any]) -> Offsets:
        starts: Offsets = self._ends.take(tokens) - self.lengths.take(tokens)
        return starts

    def rests_of(self, tokens: NDArray[Any], offsets: Offsets) -> Offsets:
        """Those of some ordered offsets that lie in these tokens, which are distinct."""
        ends = self._ends.take(tokens)
        lows, highs = offsets.searchsorted([ends - self.lengths.take(tokens), ends])
        counts = highs - lows
        places: Offsets = np.repeat(highs - counts.cumsum(), counts) + np.arange(counts.sum())
        return offsets[places]

    def begins_with(self, firsts: Iterable[int], offsets: Offsets) -> NDArray[np.bool_]:
        wanted = np.zeros(END_OF_TOKEN, np.bool_)
        wanted[list(firsts)] = True
        return wanted.take(self.symbols.take(offsets))


class Trie:
    """`tokens` end at this node; `offsets`, in order, are the rests of those that go on."""

    __slots__ = ("children", "offsets", "source", "tokens")

    def __init__(self, offsets: Offsets, tokens: Sequence[int] = ()) -> None:
        self.offsets = offsets
        self.tokens = tuple(tokens)
        self.children: dict[int, Trie] | None = None
        self.source: Source | None = None

    def branch(self, spelling: Spelling) -> dict[int, Trie]:
        if self.source and (known := self.source[0].children):
            differing = self.source[1]
            own = Trie(self.offsets[spelling.begins_with(differing, self.offsets)]).branch(spelling)
            self.children = own | {byte: known[byte] for byte in known.keys() - differing}
            return self.children
        offsets = self.offsets
        if len(offsets) <= _FEW_RESTS:
            return self._branch_few(spelling)
        symbols = spelling.symbols[offsets]
        ending = spelling.symbols[offsets + 1] == END_OF_TOKEN
        tokens: dict[int, list[int]] = defaultdict(list)
        owners = spelling.owners[offsets[ending]]
        for byte, token in zip(symbols[ending].tolist(), owners.tolist(), strict=True):
            tokens[byte].append(token)
        symbols, rests = symbols[~ending], offsets[~ending] + 1
        order = symbols.argsort(kind="stable")
        rests = rests[order]
        counts = np.bincount(symbols)
        present = counts.nonzero()[0]
        children = {byte: Trie(NO_OFFSETS, ended) for byte, ended in tokens.items()}
        start = 0
        for byte, size in zip(present.tolist(), counts[present].tolist(), strict=True):
            children[byte] = Trie(rests[start : start + size], tokens.get(byte, ()))
            start += size
        self.children = children
        return children

    def _branch_few(self, spelling: Spelling) -> dict[int, Trie]:
        branches: dict[int, tuple[list[int], list[int]]] = {}
        for offset in self.offsets.tolist():
            rests, tokens = branches.setdefault(spelling.symbols.item(offset), ([], []))
            if spelling.symbols.item(offset + 1) == END_OF_TOKEN:
                tokens.append(spelling.owners.item(offset))
            else:
                rests.append(offset + 1)
        self.children = children = {
            byte: Trie(np.array(rests, np.intp) if rests else NO_OFFSETS, tokens)
            for byte, (rests, tokens) in branches.items()
        }
        return children


# A trie that has the same rests as another, but for those that begin with one of some bytes.
Source = tuple[Trie, frozenset[int]]

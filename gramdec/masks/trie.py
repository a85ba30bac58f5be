"""Tokens, or what is left of them, as a trie whose nodes are built on first visit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Offsets into `Spelling.symbols`. Each stands for the rest of one token.
Offsets = NDArray[np.intp]

END_OF_TOKEN = 256
# For so few, a loop is faster than numpy.
_FEW_RESTS = 16


class Spelling:
    """The bytes of all tokens in one array, each token followed by END_OF_TOKEN."""

    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
        ends = np.cumsum(self.lengths + 1) - 1
        self.symbols = np.frombuffer(b"\0".join(tokens) + b"\0", np.uint8).astype(np.int16)
        self.symbols[ends] = END_OF_TOKEN
        self.owners = np.repeat(np.arange(len(tokens), dtype=np.int32), self.lengths + 1)
        self.starts: Offsets = (ends - self.lengths)[self.lengths > 0]
        self.longest = int(self.lengths.max(initial=0))


class Trie:
    """`tokens` end at this node; `offsets` are the rests of those that go on."""

    __slots__ = ("children", "offsets", "tokens")

    def __init__(self, offsets: Offsets, tokens: Sequence[int] = ()) -> None:
        self.offsets = offsets
        self.tokens = tokens
        self.children: dict[int, Trie] | None = None

    def branch(self, spelling: Spelling) -> dict[int, Trie]:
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
        children = {byte: Trie(rests[:0], ended) for byte, ended in tokens.items()}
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
            byte: Trie(np.array(rests, np.intp), tokens)
            for byte, (rests, tokens) in branches.items()
        }
        return children

"""The classes of characters that some patterns can tell apart. A set of them is an int's bits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from gramdec.pda import utf8
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

Symbols = int
Item = TypeVar("Item")


class Alphabet:
    def __init__(self, charsets: Iterable[Charset]) -> None:
        sets = list(dict.fromkeys([charset.ANY, *charsets]))
        classes = charset.classes(sets)
        members = [0] * len(sets)
        for symbol, (_, holders) in enumerate(classes):
            for index in holders:
                members[index] |= 1 << symbol
        self._ranges = [ranges for ranges, _ in classes]
        self._spellings: dict[Symbols, utf8.Decoder] = {}
        self.symbols: dict[Charset, Symbols] = dict(zip(sets, members, strict=True))
        self.all = members[0]

    def width(self, symbols: Symbols) -> int:
        """The fewest bytes that one of these characters takes."""
        return len(chr(self._ranges[next(_indexes(symbols))][0][0]).encode())

    def decoder(self, symbols: Symbols) -> utf8.Decoder:
        if symbols not in self._spellings:
            ranges = (span for index in _indexes(symbols) for span in self._ranges[index])
            self._spellings[symbols] = utf8.decoder(charset.charset(ranges))
        return self._spellings[symbols]


def split(labelled: Iterable[tuple[Symbols, Item]]) -> list[tuple[Symbols, list[Item]]]:
    """Overlapping sets as disjoint ones, each with the items of the sets that hold it."""
    merged: dict[Symbols, list[Item]] = defaultdict(list)
    for symbols, item in labelled:
        merged[symbols].append(item)
    parts: list[tuple[Symbols, list[Item]]] = []
    covered = 0
    for symbols, items in merged.items():
        if symbols & covered:
            for index, (part, earlier) in enumerate(parts[:]):
                if common := part & symbols:
                    parts[index] = common, earlier + items
                    if common != part:
                        parts.append((part ^ common, earlier))
        if fresh := symbols & ~covered:
            parts.append((fresh, items))
            covered |= fresh
    return parts


def _indexes(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest

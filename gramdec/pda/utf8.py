"""Character sets as byte automata: shortest forms only, and no surrogates."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import TypeVar

from gramdec.syntax.charset import Charset

Way = TypeVar("Way")

# For each encoded length: its first and last code point, and the fixed bits of its first byte.
_FORMS = ((0, 0x7F, 0), (0x80, 0x7FF, 0xC0), (0x800, 0xFFFF, 0xE0), (0x10000, 0x10FFFF, 0xF0))


class Decoder:
    """A place in one character. An edge is a set of bytes as bits; None ends the character."""

    __slots__ = ("distance", "edges")

    def __init__(self, targets: dict[Decoder | None, int]) -> None:
        self.edges = [(bits, target) for target, bits in targets.items()]
        self.distance: int = 1 + min(target.distance if target else 0 for target in targets)


@lru_cache(maxsize=4096)
def decoder(ranges: Charset) -> Decoder:
    targets: dict[Decoder | None, int] = defaultdict(int)
    for following, (first, last, fixed) in enumerate(_FORMS):
        clipped = [(max(a, first), min(b, last)) for a, b in ranges if a <= last and b >= first]
        _add_edges(targets, tuple(clipped), following, fixed)
    return Decoder(targets)


@lru_cache(maxsize=8192)
def _continuation(ranges: Charset, following: int) -> Decoder:
    targets: dict[Decoder | None, int] = defaultdict(int)
    _add_edges(targets, ranges, following, 0x80)
    return Decoder(targets)


def _add_edges(
    targets: dict[Decoder | None, int], ranges: Charset, following: int, fixed: int
) -> None:
    if not following:
        for low, high in ranges:
            targets[None] |= ((2 << high) - (1 << low)) << fixed
        return
    span = 64**following
    rests: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for low, high in ranges:
        for digit in range(low // span, high // span + 1):
            rests[digit].append((max(low - digit * span, 0), min(high - digit * span, span - 1)))
    for digit, rest in rests.items():
        targets[_continuation(tuple(rest), following - 1)] |= 1 << (fixed + digit)


@lru_cache(maxsize=4096)
def members(bits: int) -> bytes:
    return bytes(byte for byte in range(256) if bits >> byte & 1)


def partition(ways: dict[int, list[Way]]) -> list[tuple[bytes, list[Way]]]:
    """Split overlapping byte sets into classes, each with the ways of the sets that hold it."""
    byte_sets = tuple(sorted(ways))
    return [
        (group, [way for index in indexes for way in ways[byte_sets[index]]])
        for group, indexes in _classes(byte_sets)
    ]


@lru_cache(maxsize=4096)
def _classes(byte_sets: tuple[int, ...]) -> list[tuple[bytes, tuple[int, ...]]]:
    holders: dict[int, list[int]] = defaultdict(list)
    for index, bits in enumerate(byte_sets):
        for byte in members(bits):
            holders[byte].append(index)
    classes: dict[tuple[int, ...], bytearray] = defaultdict(bytearray)
    for byte, indexes in holders.items():
        classes[tuple(indexes)].append(byte)
    return [(bytes(group), indexes) for indexes, group in classes.items()]

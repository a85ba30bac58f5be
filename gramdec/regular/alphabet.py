"""Sets of characters that are cheap to hash, combine and split, even when as large as `\\w`.

Patterns differ mostly in ASCII, which is kept as bits. The rest of a set is one of a few shared
objects, so what is worked out about it is worked out once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, NoReturn, TypeVar
from weakref import WeakValueDictionary

from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

Label = TypeVar("Label")

_ASCII_SIZE = 128
_ALL_ASCII = (1 << _ASCII_SIZE) - 1


class NonAscii:
    """The part of a set beyond ASCII. Equal ranges give one object."""

    __slots__ = ("__weakref__", "ranges")

    def __init__(self, ranges: Charset) -> None:
        self.ranges = ranges


_known: WeakValueDictionary[Charset, NonAscii] = WeakValueDictionary()


def _non_ascii(ranges: Charset) -> NonAscii:
    return _known.setdefault(ranges, NonAscii(ranges))


_NOTHING_BEYOND = _non_ascii(())


class CharClass(NamedTuple):
    """A set of Unicode scalar values."""

    ascii: int
    beyond: NonAscii = _NOTHING_BEYOND

    @staticmethod
    def from_ranges(ranges: Charset) -> CharClass:
        return _from_ranges(ranges)

    @staticmethod
    def of(characters: Iterable[str]) -> CharClass:
        return _from_ranges(charset.of(characters))

    @property
    def ranges(self) -> Charset:
        return _ranges(self)

    @property
    def lowest(self) -> int:
        """The first code point of a set that is not empty."""
        bits = self.ascii
        return (bits & -bits).bit_length() - 1 if bits else self.beyond.ranges[0][0]

    @property
    def width(self) -> int:
        """The fewest bytes that one of these characters takes."""
        return 1 if self.ascii else len(chr(self.lowest).encode())

    def has(self, character: str) -> bool:
        code = ord(character)
        if code < _ASCII_SIZE:
            return bool(self.ascii >> code & 1)
        return charset.contains(self.beyond.ranges, code)

    def meets(self, other: CharClass) -> bool:
        """Whether they have a character in common."""
        if self.ascii & other.ascii:
            return True
        return _common(self.beyond, other.beyond) is not _NOTHING_BEYOND

    def __bool__(self) -> bool:
        return self.ascii != 0 or self.beyond is not _NOTHING_BEYOND

    def __contains__(self, _: object) -> NoReturn:
        raise TypeError("use `has`")  # As a tuple, it would quietly look among its two fields.

    def __and__(self, other: CharClass) -> CharClass:
        return CharClass(self.ascii & other.ascii, _common(self.beyond, other.beyond))

    def __or__(self, other: CharClass) -> CharClass:
        return CharClass(self.ascii | other.ascii, _joined(self.beyond, other.beyond))

    def __invert__(self) -> CharClass:
        return CharClass(self.ascii ^ _ALL_ASCII, _others(self.beyond))

    def __sub__(self, other: CharClass) -> CharClass:
        return self & ~other


@lru_cache(maxsize=4096)
def _from_ranges(ranges: Charset) -> CharClass:
    last = _ASCII_SIZE - 1
    bits = sum((2 << min(high, last)) - (1 << low) for low, high in ranges if low <= last)
    beyond = tuple((max(low, _ASCII_SIZE), high) for low, high in ranges if high > last)
    return CharClass(bits, _non_ascii(beyond))


@lru_cache(maxsize=4096)
def _ranges(chars: CharClass) -> Charset:
    codes = ((code, code) for code in range(chars.ascii.bit_length()) if chars.ascii >> code & 1)
    return charset.charset([*codes, *chars.beyond.ranges])


@lru_cache(maxsize=4096)
def _common(first: NonAscii, second: NonAscii) -> NonAscii:
    return _others(_joined(_others(first), _others(second)))


@lru_cache(maxsize=4096)
def _joined(first: NonAscii, second: NonAscii) -> NonAscii:
    return _non_ascii(charset.charset(first.ranges + second.ranges))


@lru_cache(maxsize=4096)
def _others(beyond: NonAscii) -> NonAscii:
    return _non_ascii(charset.complement(((0, _ASCII_SIZE - 1), *beyond.ranges)))


NO_CHARACTER = CharClass(0)
ANY_CHARACTER = ~NO_CHARACTER


def merged(labelled: Iterable[tuple[CharClass, Label]]) -> dict[Label, CharClass]:
    """All the characters that have each label."""
    found: dict[Label, CharClass] = {}
    for chars, label in labelled:
        found[label] = found[label] | chars if label in found else chars
    return found


def split(labels: Mapping[CharClass, list[Label]]) -> list[tuple[CharClass, list[Label]]]:
    """Overlapping sets as disjoint ones, in order, each with the labels of those that hold it."""
    if len(labels) == 1:
        return [(chars, found) for chars, found in labels.items() if chars]
    return [
        (chars, [label for holder in holders for label in labels[holder]])
        for chars, holders in _partition(frozenset(labels))
    ]


# Every count of a repetition is a new state that reads the same sets.
@lru_cache(maxsize=4096)
def _partition(sets: frozenset[CharClass]) -> list[tuple[CharClass, frozenset[CharClass]]]:
    parts: list[tuple[int, tuple[CharClass, ...]]] = [(_ALL_ASCII, ())]
    sharing = defaultdict(list)
    for chars in sets:
        sharing[chars.beyond].append(chars)
        for index in range(len(parts) if chars.ascii else 0):
            bits, holders = parts[index]
            if common := bits & chars.ascii:
                parts[index] = common, (*holders, chars)
                if common != bits:
                    parts.append((bits ^ common, holders))
    classes = {frozenset(holders): CharClass(bits) for bits, holders in parts if holders}
    for beyond, wholes in _partition_beyond(frozenset(sharing)):
        held = frozenset(chars for whole in wholes for chars in sharing[whole])
        classes[held] = CharClass(classes.get(held, NO_CHARACTER).ascii, beyond)
    return sorted(((chars, held) for held, chars in classes.items()), key=lambda c: c[0].lowest)


@lru_cache(maxsize=1024)
def _partition_beyond(sets: frozenset[NonAscii]) -> list[tuple[NonAscii, list[NonAscii]]]:
    wholes = list(sets)
    return [
        (_non_ascii(ranges), [wholes[index] for index in indexes])
        for ranges, indexes in charset.classes([whole.ranges for whole in wholes])
    ]

"""Sets of Unicode scalar values, as sorted, disjoint, inclusive ranges. Never a surrogate."""

import re
import sys
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from gramdec.fuel import burn

Charset = tuple[tuple[int, int], ...]

LAST = 0x10FFFF
ANY: Charset = ((0, 0xD7FF), (0xE000, LAST))
# `regex` would read any other name as the characters that spell it.
_WELL_NAMED = re.compile(r"\[\[:\w+:\]\]|\\p\{[\w &.-]+(?:[=:][\w &./-]+)?\}", re.ASCII)


def charset(ranges: Iterable[tuple[int, int]]) -> Charset:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    clipped = ((max(low, a), min(high, b)) for low, high in merged for a, b in ANY)
    return tuple((low, high) for low, high in clipped if low <= high)


def of(characters: Iterable[str]) -> Charset:
    return charset((ord(c), ord(c)) for c in characters)


def contains(ranges: Charset, code: int) -> bool:
    index = bisect_right(ranges, (code, LAST))
    return index > 0 and code <= ranges[index - 1][1]


def complement(ranges: Charset) -> Charset:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), LAST]
    return charset((a, b) for a, b in zip(starts, ends, strict=True) if a <= b)


def intersection(first: Charset, second: Charset) -> Charset:
    return complement(charset(complement(first) + complement(second)))


def classes(sets: Sequence[Charset]) -> list[tuple[Charset, tuple[int, ...]]]:
    """Split overlapping sets into classes, each with the indexes of the sets that hold it."""
    toggles: dict[int, set[int]] = defaultdict(set)
    for index, ranges in enumerate(sets):
        for low, high in ranges:
            toggles[low] ^= {index}
            toggles[high + 1] ^= {index}
    members: dict[frozenset[int], list[tuple[int, int]]] = defaultdict(list)
    holders = frozenset[int]()
    for low, stop in pairwise(sorted(toggles)):
        if holders := holders ^ toggles[low]:
            members[holders].append((low, stop - 1))
    return [(tuple(ranges), tuple(sorted(holders))) for holders, ranges in members.items()]


@cache
def _all_characters(ascii_only: bool) -> str:
    """Every code point, each at its own index."""
    codes = array("I", range(128 if ascii_only else LAST + 1))
    return codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")


@cache
def matching(pattern: str, ascii_only: bool) -> Charset:
    """The characters that a one-character pattern such as `\\w` matches in Python."""
    runs = re.finditer(f"{pattern}+", _all_characters(ascii_only), re.ASCII if ascii_only else 0)
    return charset((run.start(), run.end() - 1) for run in runs)


@lru_cache(maxsize=1024)
def named(pattern: str, ascii_only: bool, ignore_case: bool) -> Charset:
    """Likewise for a Unicode property or a POSIX class. Raises `LookupError` for an unknown one."""
    import regex  # Slow to import, and few grammars need it.

    burn(20_000)
    flags = (regex.ASCII if ascii_only else 0) | (regex.IGNORECASE if ignore_case else 0)
    try:
        if not _WELL_NAMED.fullmatch(pattern):
            raise LookupError(pattern)
        runs = regex.finditer(f"{pattern}+", _all_characters(ascii_only), flags)
    except (regex.error, ValueError, OverflowError):
        raise LookupError(pattern) from None
    return charset((run.start(), run.end() - 1) for run in runs)


@cache
def _cased() -> str:
    last_cased_plane = 0x20000
    return "".join(c for c in map(chr, range(last_cased_plane)) if not c.lower() == c == c.upper())


@lru_cache(maxsize=1024)
def ignoring_case(ranges: Charset, ascii_only: bool) -> Charset:
    """Asks `re` itself, whose case folding has exceptions of its own."""
    if not ranges:
        return ranges
    flags = re.IGNORECASE | (re.ASCII if ascii_only else 0)
    burn(200 + 20 * len(ranges))
    spelled = "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges)
    return charset(ranges + of(re.findall(f"[{spelled}]", _cased(), flags)))

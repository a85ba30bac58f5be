"""Rules for JSON strings. All schemas share the states, and so the token tables."""

from __future__ import annotations

import re
import string
from collections import defaultdict
from functools import lru_cache

from gramdec.cache import SHARED
from gramdec.fuel import burn
from gramdec.pda import utf8
from gramdec.pda.rule import Likeness, Moves, Rule, State
from gramdec.pda.utf8 import Decoder
from gramdec.regular import lengths
from gramdec.regular.alphabet import CharClass
from gramdec.regular.counters import WORTH_RELAXING
from gramdec.regular.languages import ALL, NONE, Language
from gramdec.schema.rules.scalars import spelling
from gramdec.schema.shapes import StringSpec

QUOTE = ord('"')
_UNESCAPED_RUN = re.compile(rb'[^"\\\x00-\x1f]{1,1024}')
_LONGEST_SURVEY = 500
# Strings that must be this long are padded at once, with characters that need no escape.
_LONG_PADDING = 200
_FILLERS = string.ascii_letters + string.digits + " " + re.sub(r'["\\]', "", string.punctuation)

# What is left of the string: its language, and the fewest and most characters.
Rest = tuple[Language, int, int | None]
# Between characters a `Rest`; inside one, each way that it may go on; after the quote, None.
Key = Rest | frozenset[tuple[Decoder, Rest]] | None


class _Contents(Rule[Key]):
    """From after the opening quote to after the closing one."""

    lexical = True

    def __init__(self, is_canonical: bool) -> None:
        super().__init__(None, SHARED, "string")
        self._is_canonical = is_canonical

    def expand(self, key: Key) -> Moves:
        if key is None:
            return Moves({}, final=True)
        edges: dict[int, State] = {}
        if isinstance(key, frozenset):
            ways = list(key)
        else:
            language, least, most = key
            if language.final and not least:
                edges[QUOTE] = self.state(None)
            bounds = _bounds_after(least, most, 1)
            ways = [
                (spelling.character(chars.ranges, self._is_canonical), (rest, *bounds))
                for chars, rest in language.branches
                if lengths.fitting(rest, *bounds) is not None
            ]
        reads: dict[int, list[tuple[Decoder | None, Rest]]] = defaultdict(list)
        for decoder, rest in ways:
            for bits, following in decoder.edges:
                reads[bits].append((following, rest))
        for group, found in utf8.partition(reads):
            unfinished = frozenset((decoder, rest) for decoder, rest in found if decoder)
            edges.update(dict.fromkeys(group, self.state(unfinished or found[0][1])))
        return Moves(edges)

    def is_final(self, state: State) -> bool:
        return state.key is None

    def distance(self, key: Key) -> int:
        if isinstance(key, frozenset):
            return min(decoder.distance + self.distance(rest) for decoder, rest in key)
        if key is None:
            return 0
        language, length = key[0], lengths.fitting(*key) or 0
        if language is ALL or not length:
            return 1 + length
        padding = length - (lengths.fitting(language, 0, None) or 0)
        narrowest = min(_width(chars) for chars, _ in language.branches)
        return 1 + _shortest_spelling(language) + padding * narrowest

    def skim(self, key: Key, data: bytes, start: int) -> tuple[State, int] | None:
        if not isinstance(key, tuple) or key[1:] == (0, None):
            return None
        language, least, most = key
        run = _UNESCAPED_RUN.match(data, start)
        text = _valid_start(run[0])[:most] if run else ""
        for character in text if language is not ALL else ():
            language = next((rest for on, rest in language.branches if on.has(character)), NONE)
        rest = language, *_bounds_after(least, most, len(text))
        if not text or lengths.fitting(*rest) is None:
            return None
        return self.state(rest), start + len(text.encode())

    def padding(self, key: Key) -> bytes:
        if not isinstance(key, tuple) or key[1] < _LONG_PADDING:
            return b""
        language, least, most = key
        if (length := lengths.fitting(*key)) is None:
            return b""
        text = bytearray()
        while len(text) < least:
            ways = [(byte, rest) for on, rest in language.branches if (byte := _filler_in(on))]
            bounds, left = _bounds_after(least, most, len(text) + 1), length - len(text) - 1
            way = next((way for way in ways if lengths.fitting(way[1], *bounds) == left), None)
            if way is None:
                break
            text.append(way[0])
            language = way[1]
        burn(3 * len(text))
        return bytes(text)

    def likeness(self, key: Key, horizon: int) -> Likeness | None:
        if not isinstance(key, tuple):
            return None
        language, least, most = key
        if most is None:
            if language is ALL and least > horizon + 1:
                return Likeness(self.state((ALL, horizon + 1, None)))
            relaxed = None if least else language.relaxed(horizon)
            return relaxed and Likeness(self.state((relaxed[0], 0, None)), relaxed[1])
        try:
            slack = lengths.slack(language)
        except lengths.TooManyStatesError:
            return None
        if slack is None or most - least < slack or most - slack < WORTH_RELAXING:
            return None
        depth = most - slack
        return Likeness(self.state((language, least, None)), depth if depth < horizon else None)


def _bounds_after(least: int, most: int | None, count: int) -> tuple[int, int | None]:
    return max(least - count, 0), None if most is None else most - count


@lru_cache(maxsize=1024)
def _filler_in(chars: CharClass) -> int | None:
    return next((ord(character) for character in _FILLERS if chars.has(character)), None)


def _valid_start(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        return data[: error.start].decode()


def _width(chars: CharClass) -> int:
    return spelling.character(chars.ranges, True).distance


def _shortest_spelling(start: Language) -> int:
    """In bytes, along one shortest string. Past a long stretch, a character counts as one byte."""
    path: list[tuple[Language, int]] = []
    language, left = start, lengths.fitting(start, 0, None) or 0
    while left and "bytes" not in language.findings and len(path) < _LONGEST_SURVEY:
        ways = [
            (_width(c), r)
            for c, r in language.branches
            if lengths.fitting(r, 0, left - 1) is not None
        ]
        if not ways:
            break
        width, rest = min(ways, key=lambda way: way[0])
        path.append((language, width))
        language, left = rest, left - 1
    size = language.findings.get("bytes") or left
    for language, width in reversed(path):
        size = language.findings["bytes"] = size + width
    return size


_CONTENTS = {is_canonical: _Contents(is_canonical) for is_canonical in (False, True)}


def string_contents(spec: StringSpec, is_canonical: bool) -> State:
    """The state after the opening quote. The spec must have a string."""
    return _CONTENTS[is_canonical].state((spec.language, spec.least, spec.most))


class StringRule(Rule[None]):
    lexical = True
    nullable = False

    def __init__(self, spec: StringSpec, is_canonical: bool) -> None:
        super().__init__(None, SHARED, "string")
        self._spec, self._is_canonical = spec, is_canonical

    def expand(self, key: None) -> Moves:
        return Moves({QUOTE: string_contents(self._spec, self._is_canonical)})

    def distance(self, key: None) -> int:
        return 1 + string_contents(self._spec, self._is_canonical).distance


string_rule = lru_cache(maxsize=4096)(StringRule)

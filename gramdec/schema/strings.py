"""Rules for JSON strings. All schemas share the states, and so the token tables."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from gramdec.pda import items, utf8
from gramdec.pda.cache import SHARED
from gramdec.pda.rule import Likeness, Moves, Rule, State
from gramdec.pda.utf8 import Decoder
from gramdec.schema import lengths, spelling
from gramdec.schema.languages import ALL, Language
from gramdec.schema.shapes import StringSpec

QUOTE = ord('"')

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
            bounds = max(least - 1, 0), None if most is None else most - 1
            ways = [
                (spelling.character(chars, self._is_canonical), (rest, *bounds))
                for chars, rest in language.branches
                if lengths.fitting(rest, *bounds) is not None
            ]
        reads: dict[int, list[tuple[Decoder | None, Rest]]] = defaultdict(list)
        for decoder, rest in ways:
            for bits, following in decoder.edges:
                reads[bits].append((following, rest))
        byte_sets = tuple(sorted(reads))
        for group, indexes in utf8.partition(byte_sets):
            found = [way for index in indexes for way in reads[byte_sets[index]]]
            unfinished = frozenset((decoder, rest) for decoder, rest in found if decoder)
            edges.update(dict.fromkeys(group, self.state(unfinished or found[0][1])))
        return Moves(edges)

    def distance(self, key: Key) -> int:
        """Counts a byte for each character still to come."""
        if isinstance(key, frozenset):
            return min(decoder.distance + self.distance(rest) for decoder, rest in key)
        return 0 if key is None else 1 + (lengths.fitting(*key) or 0)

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
        if slack is None or most - least < slack or most - slack < items.WORTH_RELAXING:
            return None
        depth = most - slack
        return Likeness(self.state((language, least, None)), depth if depth < horizon else None)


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

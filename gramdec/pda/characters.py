"""Lexical rules that think in characters and read bytes: the regex engine's way into a parser."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from gramdec.cache import SHARED
from gramdec.pda import utf8
from gramdec.pda.rule import Likeness, Moves, Rule, State
from gramdec.regular import lengths
from gramdec.regular.alphabet import CharClass, NonAscii, merged
from gramdec.regular.languages import Language
from gramdec.regular.matches import whole_matches
from gramdec.syntax.tree import Expr


class _Partway(frozenset[tuple[utf8.Decoder, Any]]):
    """Inside a character: for each place that it may lead to, the bytes still to come."""


class CharacterRule(Rule[Hashable]):
    """A subclass says what its places are between two characters, and this spells their steps."""

    lexical = True

    def __init__(self, start: Hashable, name: str | None = None) -> None:
        # Only shared rules' token tables are kept, and so can be borrowed.
        super().__init__(start, SHARED, name)

    def steps(self, place: Any) -> Iterable[tuple[CharClass, Hashable]]:
        """Disjoint classes of characters, each with the place that it leads to."""
        raise NotImplementedError

    def ending(self, place: Any) -> tuple[bool, State | None]:
        """Whether the rule can return here, and under which guard."""
        raise NotImplementedError

    def bytes_left(self, place: Any) -> int:
        raise NotImplementedError

    def expand(self, key: Hashable) -> Moves:
        if isinstance(key, _Partway):
            return Moves(self._edges(key))
        targets = merged(self.steps(key)).items()
        edges = self._edges((_decoder(c.beyond), to) for to, c in targets if c.beyond.ranges)
        for target, chars in targets:
            if chars.ascii:
                edges.update(dict.fromkeys(utf8.members(chars.ascii), self.state(target)))
        return Moves(edges, (), *self.ending(key))

    def _edges(self, ways: Iterable[tuple[utf8.Decoder, Hashable]]) -> dict[int, State]:
        edges: dict[int, State] = {}
        longer: dict[int, list[tuple[utf8.Decoder, Hashable]]] = defaultdict(list)
        for decoder, target in ways:
            for bits, rest in decoder.edges:
                if rest is None:
                    edges.update(dict.fromkeys(utf8.members(bits), self.state(target)))
                else:
                    longer[bits].append((rest, target))
        for group, found in utf8.partition(longer) if longer else ():
            edges.update(dict.fromkeys(group, self.state(_Partway(found))))
        return edges

    def distance(self, key: Hashable) -> int:
        if isinstance(key, _Partway):
            return min(rest.distance + self.bytes_left(target) for rest, target in key)
        return self.bytes_left(key)


@lru_cache(maxsize=4096)
def _decoder(chars: NonAscii) -> utf8.Decoder:
    return utf8.decoder(chars.ranges)


class _LanguageRule(CharacterRule):
    """The strings of a closed language. A place is what is left of it."""

    def steps(self, place: Language) -> Iterable[tuple[CharClass, Hashable]]:
        return lengths.live_branches(place)

    def ending(self, place: Language) -> tuple[bool, State | None]:
        return place.final, None

    def bytes_left(self, place: Language) -> int:
        return lengths.fewest_bytes(place) or 0

    def likeness(self, key: Hashable, horizon: int) -> Likeness | None:
        found = key.relaxed(horizon) if isinstance(key, Language) else None
        return found and Likeness(self.state(found[0]), found[1])


_rules: WeakValueDictionary[tuple[Language, str | None], Rule[Any]] = WeakValueDictionary()


def regular_rule(expr: Expr, name: str | None = None) -> Rule[Any] | None:
    """The rule for a tree without references, or None if it matches no text.

    Its anchors and lookarounds see only its own text. Equal trees get one rule.
    """
    language = whole_matches(expr)
    if lengths.is_empty(language):
        return None
    return _rules.setdefault((language, name), _LanguageRule(language, name))

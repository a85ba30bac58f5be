"""Lexical rules that think in characters and read bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from gramdec.pda import utf8
from gramdec.pda.cache import SHARED
from gramdec.pda.lark.alphabet import Symbols
from gramdec.pda.lark.dfa import Dfa, Dfas
from gramdec.pda.rule import Moves, Rule, State


class _Partway(frozenset[tuple[utf8.Decoder, Any]]):
    """Inside a character: for each place that it may lead to, the bytes still to come."""


class CharacterRule(Rule[Hashable]):
    """As it stands, the rule for a Dfa. Subclasses may have other places than a Dfa's states."""

    lexical = True

    def __init__(self, dfas: Dfas, start: Hashable, name: str | None = None) -> None:
        # Only shared rules' token tables are kept, and so can be borrowed.
        super().__init__(start, SHARED, name)
        self.dfas = dfas

    def steps(self, place: Any) -> Iterable[tuple[Symbols, Hashable]]:
        dfa: Dfa = place
        return dfa.edges

    def ending(self, place: Any) -> tuple[bool, State | None]:
        """Whether the rule can return here, and under which guard."""
        return place.follow is not None, None

    def bytes_left(self, place: Any) -> int:
        return int(place.distance)

    def expand(self, key: Hashable) -> Moves:
        if isinstance(key, _Partway):
            return Moves(self._edges(key))
        targets: dict[Hashable, Symbols] = defaultdict(int)
        for symbols, target in self.steps(key):
            targets[target] |= symbols
        decoder = self.dfas.alphabet.decoder
        edges = self._edges((decoder(symbols), target) for target, symbols in targets.items())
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
        for group, found in utf8.partition(longer):
            edges.update(dict.fromkeys(group, self.state(_Partway(found))))
        return edges

    def distance(self, key: Hashable) -> int:
        if isinstance(key, _Partway):
            return min(rest.distance + self.bytes_left(target) for rest, target in key)
        return self.bytes_left(key)


class GuardRule(CharacterRule):
    """The guards of one grammar. Each fires when the text leaves the language that may follow."""

    def __init__(self, dfas: Dfas) -> None:
        super().__init__(dfas, dfas.nothing)

    def guard(self, allowed: Dfa) -> State | None:
        return None if self.dfas.is_anything(allowed) else self.state(allowed)

    def steps(self, place: Dfa) -> Iterable[tuple[Symbols, Hashable]]:
        if place is self.dfas.nothing:
            return []
        steps = [edge for edge in place.edges if not self.dfas.is_anything(edge[1])]
        refused = self.dfas.alphabet.all & ~place.first
        return [*steps, (refused, self.dfas.nothing)] if refused else steps

    def ending(self, place: Dfa) -> tuple[bool, State | None]:
        return place is self.dfas.nothing, None

    def awaits_text(self, key: Hashable) -> bool:
        return isinstance(key, Dfa) and key.follow is None

"""Minimal automata over characters. Equal languages are built into the very same object."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.pda.lark.alphabet import Alphabet, Symbols, split

Key = TypeVar("Key", bound=Hashable)
# For each state, the symbols that lead to it from each other state.
_Arrivals = Sequence[dict[int, Symbols]]


class Dfa:
    """A state, and with it all that it reaches. Every state leads to a match.

    Where a match can end, `follow` is the language that the rest of the text must belong to.
    """

    __slots__ = ("distance", "edges", "follow")

    def __init__(self, follow: Dfa | None = None, distance: int = 0) -> None:
        self.edges: list[tuple[Symbols, Dfa]] = []
        self.follow = follow
        self.distance = distance

    @property
    def first(self) -> Symbols:
        return sum(symbols for symbols, _ in self.edges)

    def states(self) -> list[Dfa]:
        found, seen = [self], {self}
        for state in found:
            found += (fresh := [target for _, target in state.edges if target not in seen])
            seen.update(fresh)
        return found


class Dfas:
    """Builds and combines the automata over one alphabet."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.nothing = Dfa()
        self.anything = anything = Dfa()
        anything.edges, anything.follow = [(alphabet.all, anything)], anything
        self._built: dict[Hashable, Dfa] = {((anything, ((alphabet.all, 0),)),): anything}
        self.restrict = cache(self._restrict)
        self.starting_with = cache(self._starting_with)
        self.unextended = cache(self._unextended)

    def build(
        self,
        start: Key,
        moves: Callable[[Key], Iterable[tuple[Symbols, Key]]],
        follow: Callable[[Key], Dfa | None],
    ) -> Dfa:
        keys, numbers = [start], {start: 0}
        arrivals: list[dict[int, Symbols]] = [defaultdict(int)]
        for origin, key in enumerate(keys):
            for symbols, target in moves(key):
                if numbers.setdefault(target, len(keys)) == len(keys):
                    keys.append(target)
                    arrivals.append(defaultdict(int))
                arrivals[numbers[target]][origin] |= symbols
            if len(keys) > limits.TERMINAL_STATES:
                message = f"it needs over {limits.TERMINAL_STATES:,} states (limit TERMINAL_STATES)"
                raise LimitError(message)
        follows = [None if (f := follow(key)) is self.nothing else f for key in keys]
        distances = self._distances(arrivals, follows)
        return self._minimal(arrivals, follows, distances) if 0 in distances else self.nothing

    def accepting(self, condition: object) -> Dfa | None:
        return self.anything if condition else None

    def is_anything(self, state: Dfa) -> bool:
        return state.follow is self.anything and state.edges == [(self.alphabet.all, state)]

    def repeated(self, pieces: Iterable[Dfa]) -> Dfa:
        """One or more of the pieces, none of which may look at what follows it."""
        starts = frozenset(pieces)

        def ends(states: frozenset[Dfa]) -> Dfa | None:
            return self.accepting(any(state.follow for state in states))

        def moves(states: frozenset[Dfa]) -> Iterable[tuple[Symbols, frozenset[Dfa]]]:
            live = states | starts if ends(states) else states
            parts = split(edge for state in live for edge in state.edges)
            return [(symbols, frozenset(targets)) for symbols, targets in parts]

        return self.build(starts, moves, ends)

    def _restrict(self, dfa: Dfa, language: Dfa) -> Dfa:
        """The matches that are also in the language."""
        return self.build(
            (dfa, language),
            lambda key: [
                (s & t, (a, b)) for s, a in key[0].edges for t, b in key[1].edges if s & t
            ],
            lambda key: key[1].follow and key[0].follow,
        )

    def _starting_with(self, dfa: Dfa, first: Symbols) -> Dfa:
        """Only the start is new, so that what is known about the other states still serves."""
        if not dfa.first & ~first:
            return dfa
        narrowed = Dfa(dfa.follow, dfa.distance)
        narrowed.edges = [(symbols & first, to) for symbols, to in dfa.edges if symbols & first]
        return narrowed

    def _unextended(self, dfa: Dfa) -> Dfa:
        """The texts that do not take this state on to a longer match."""

        # Beside the state, the lookaheads of the longer matches that are still in doubt.
        def moves(
            key: tuple[Dfa, frozenset[Dfa]],
        ) -> Iterable[tuple[Symbols, tuple[Dfa, frozenset[Dfa]]]]:
            edges = [(symbols, (False, to)) for state in key[1] for symbols, to in state.edges]
            edges += [(symbols, (True, to)) for symbols, to in key[0].edges]
            for symbols, targets in split([*edges, (self.alphabet.all, (True, self.nothing))]):
                state = next((to for own, to in targets if own and to is not self.nothing), None)
                doubts = {to for own, to in targets if not own}
                if state and state.follow:
                    doubts.add(state.follow)
                if not any(map(self.is_anything, doubts)):
                    yield symbols, (state or self.nothing, frozenset(doubts))

        start: tuple[Dfa, frozenset[Dfa]] = dfa, frozenset()
        return self.build(
            start, moves, lambda key: self.accepting(not any(d.follow for d in key[1]))
        )

    def _distances(self, arrivals: _Arrivals, follows: list[Dfa | None]) -> dict[int, int]:
        """The fewest bytes to a match, from each state that has one ahead."""
        distances: dict[int, int] = {}
        frontier = [(0, state) for state, follow in enumerate(follows) if follow]
        while frontier:
            distance, state = heapq.heappop(frontier)
            if state not in distances:
                distances[state] = distance
                for origin, symbols in arrivals[state].items():
                    heapq.heappush(frontier, (distance + self.alphabet.width(symbols), origin))
        return distances

    def _minimal(
        self, arrivals: _Arrivals, follows: list[Dfa | None], distances: dict[int, int]
    ) -> Dfa:
        block = _equivalents(arrivals, {state: follows[state] for state in distances})
        member = {number: state for state, number in block.items()}
        rows: dict[int, dict[int, Symbols]] = {number: defaultdict(int) for number in member}
        for state in distances:
            for origin, symbols in arrivals[state].items():
                rows[block[origin]][block[state]] |= symbols
        order, places, table = [block[0]], {block[0]: 0}, []
        for number in order:
            row = sorted((symbols, target) for target, symbols in rows[number].items())
            for _, target in row:
                if places.setdefault(target, len(order)) == len(order):
                    order.append(target)
            edges = tuple((symbols, places[target]) for symbols, target in row)
            table.append((follows[member[number]], edges))
        states = [Dfa(follows[member[number]], distances[member[number]]) for number in order]
        for dfa, (_, edges) in zip(states, table, strict=True):
            dfa.edges = [(symbols, states[target]) for symbols, target in edges]
        return self._built.setdefault(tuple(table), states[0])


def _equivalents(arrivals: _Arrivals, labels: dict[int, Dfa | None]) -> dict[int, int]:
    """A number for each state, the same for those that no text tells apart (Hopcroft)."""
    by_label = defaultdict(set)
    for state, label in labels.items():
        by_label[label].add(state)
    blocks = list(by_label.values())
    block = {state: number for number, states in enumerate(blocks) for state in states}
    todo = list(range(len(blocks)))
    while todo:
        entering: dict[int, Symbols] = defaultdict(int)
        for state in blocks[todo.pop()]:
            for origin, symbols in arrivals[state].items():
                entering[origin] |= symbols
        alike = defaultdict(set)
        for origin, symbols in entering.items():
            alike[block[origin], symbols].add(origin)
        for states in alike.values():
            number = block[next(iter(states))]
            if len(states) < len(blocks[number]):
                blocks[number] -= states
                if len(states) > len(blocks[number]):
                    states, blocks[number] = blocks[number], states
                block.update(dict.fromkeys(states, len(blocks)))
                todo.append(len(blocks))
                blocks.append(states)
    return block

"""Texts to try: each rule's shortest, then those that depart from it once, twice, and so on."""

import heapq
import string
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, product, zip_longest

from gramdec.doctor.ambiguity.network import LONGEST_TRIED, Budget, Edge, Network, State, Symbols
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

_TEXTS_A_STATE = 24
_LONGEST_SENTENCE = 2_000
_PREFERRED = [*map(ord, string.ascii_lowercase + "1234567890" + string.ascii_uppercase + " ")]
_PREFERRED += map(ord, string.punctuation + "\n")


class Texts:
    """A departure is any edge or character but the one on the shortest way."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._network, self._budget = network, budget
        self._members = _telling_members(network, budget)
        # The shortest way from each state to its rule's end. Each comes after those that it uses.
        self.shortest: dict[State, Symbols] = {}
        self._first_edges: dict[State, Edge | None] = {}
        self._find_shortest()
        self._by_departures = [{state: [text] for state, text in self.shortest.items()}]

    def with_one_more_departure(self) -> list[tuple[str, Symbols]]:
        """Rules and texts of theirs, the shortest first."""
        self._by_departures.append(found := {})
        for state in self.shortest:
            ways = [texts for edge in state.edges for texts in self._by_way_of(state, edge)]
            found[state] = [*dict.fromkeys(islice(_in_turn(ways), _TEXTS_A_STATE))]
            self._budget.spend(2 * len(ways) + len(found[state]) // 2)
        entries = self._network.entries.items()
        pairs = [(name, text) for name, state in entries for text in found.get(state, ())]
        return sorted((p for p in pairs if len(p[1]) <= LONGEST_TRIED), key=lambda p: len(p[1]))

    def surroundings(self) -> dict[str, tuple[Symbols, Symbols]]:
        """For each rule, the least that a sentence has before and after its text."""
        entries, serials = self._network.entries, count()
        found: dict[State, tuple[Symbols, Symbols]] = {}
        todo: list[tuple[int, int, State, Symbols, Symbols]] = []

        def reach(state: State, before: Symbols, after: Symbols) -> None:
            if (length := len(before) + len(after)) <= _LONGEST_SENTENCE:
                heapq.heappush(todo, (length, next(serials), state, before, after))

        reach(entries[self._network.start], (), ())
        while todo:
            _, _, state, before, after = heapq.heappop(todo)
            if state not in found:
                found[state] = before, after
                for edge in state.edges:
                    if (read := self._least_read(edge)) is not None:
                        reach(edge.target, before + read, after)
                    if edge.rule is not None and edge.target in self.shortest:
                        reach(entries[edge.rule], before, self.shortest[edge.target] + after)
        return {name: found[state] for name, state in entries.items() if state in found}

    def _find_shortest(self) -> None:
        """Dijkstra's algorithm, as Knuth extended it to grammars."""
        waiting, serials = self._network.edges_waiting_for(), count()
        todo: list[tuple[int, int, State, Edge | None, Symbols]] = [
            (0, next(serials), state, None, ()) for state in self._network.states if not state.edges
        ]
        while todo:
            _, _, state, first, text = heapq.heappop(todo)
            self._budget.spend(3 + len(text) // 50)
            if state not in self.shortest:
                self.shortest[state], self._first_edges[state] = text, first
                for origin, edge in waiting.get(state, ()):
                    read, rest = self._least_read(edge), self.shortest.get(edge.target)
                    if read is None or rest is None or len(read + rest) > _LONGEST_SENTENCE:
                        continue
                    heapq.heappush(
                        todo, (len(read + rest), next(serials), origin, edge, read + rest)
                    )

    def _least_read(self, edge: Edge) -> Symbols | None:
        if edge.rule is not None:
            return self.shortest.get(self._network.entries[edge.rule])
        return self._members_of(edge.symbols)[:1] if edge.symbols else ()

    def _members_of(self, symbols: Charset) -> Symbols:
        return self._members.get(symbols) or (symbols[0][0],)

    def _by_way_of(self, state: State, edge: Edge) -> Iterator[Iterable[Symbols]]:
        """For each way to share the departures between the edge and what follows it, its texts."""
        levels = self._by_departures
        left = len(levels) - 1 - (edge is not self._first_edges[state])
        for own in range(left + 1):
            if edge.rule is not None:
                reads = levels[own].get(self._network.entries[edge.rule], [])
            elif own == 0:
                reads = [self._members_of(edge.symbols)[:1] if edge.symbols else ()]
            elif own == 1 and edge.symbols:
                reads = [(code,) for code in self._members_of(edge.symbols)[1:]]
            else:
                break
            if reads and (rests := levels[left - own].get(edge.target)):
                yield (read + rest for read, rest in product(reads, rests))


def _in_turn(ways: list[Iterable[Symbols]]) -> Iterable[Symbols]:
    if len(ways) == 1:
        return ways[0]
    return (text for text in chain.from_iterable(zip_longest(*ways)) if text is not None)


def _telling_members(network: Network, budget: Budget) -> dict[Charset, Symbols]:
    """For each class, a character from each of its overlaps with the others."""
    used = (edge.symbols for state in network.states for edge in state.edges if edge.symbols)
    classes = [ranges for ranges in dict.fromkeys(used) if ranges[0][0] != ranges[-1][1]]
    budget.spend(sum(map(len, classes)) * (1 + len(classes) // 20))
    members: dict[Charset, list[tuple[int, int]]] = {ranges: [] for ranges in classes}
    for overlap, holders in charset.classes(classes):
        ranked = (pair for pair in enumerate(_PREFERRED) if charset.contains(overlap, pair[1]))
        nicest = next(ranked, (len(_PREFERRED), overlap[-1][0]))
        for index in holders:
            members[classes[index]].append(nicest)
    return {ranges: tuple(code for _, code in sorted(found)) for ranges, found in members.items()}

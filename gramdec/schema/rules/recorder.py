"""Reads one scalar and remembers its text, for unique items and for keys that must not repeat."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, KeysView, Mapping
from itertools import count

from gramdec.pda.cache import Cache
from gramdec.pda.excluding import ExcludingRule
from gramdec.pda.rule import TAIL, Moves, Rule, StandIn, State

Key = tuple[State, bytes]


class Recorder(Rule[Key]):
    """Tail-called. It reads a text of `start` and then goes on in the state `then(text)`.

    That state may only call. `then(None)` is the same state but for having recorded nothing.
    """

    nullable = False

    def __init__(
        self, start: State, then: Callable[[bytes | None], State], is_plentiful: bool, cache: Cache
    ) -> None:
        super().__init__((start, b""), cache)
        self._then = then
        self._is_plentiful = is_plentiful

    def expand(self, key: Key) -> Moves:
        inner, text = key
        edges, _, final, _ = inner.moves or inner.expand()
        self.cache.charge(self, len(text))
        after = self._then(text) if final else None
        calls = (after.moves or after.expand()).calls if after else ()
        return Moves(_RecordedEdges(self, edges, text), calls)

    def distance(self, key: Key) -> int:
        return key[0].distance + self._then(None).distance

    def names(self, key: Key) -> tuple[str, ...]:
        return key[0].rule.names(key[0].key)

    def stand_in(self, key: Key) -> StandIn | None:
        # A second string begins only at a second quote, and then this one's text can matter.
        return StandIn(key[0], self._then(None), b'"') if self._is_plentiful else None


class _RecordedEdges(Mapping[int, State]):
    """Each byte leads to a state of its own, so each is made only when it is taken."""

    def __init__(self, rule: Recorder, edges: Mapping[int, State], text: bytes) -> None:
        self._rule, self._edges, self._text = rule, edges, text

    def __getitem__(self, byte: int) -> State:
        return self._rule.state((self._edges[byte], self._text + bytes([byte])))

    def __iter__(self) -> Iterator[int]:
        return iter(self._edges)

    def __len__(self) -> int:
        return len(self._edges)

    def keys(self) -> KeysView[int]:
        return self._edges.keys()


def recorded_call(
    start: State,
    taken: frozenset[bytes],
    then: Callable[[bytes | None], State],
    is_string: bool,
    cache: Cache,
) -> list[tuple[Rule[Key], State]]:
    """The call that reads a text of `start` beyond those taken, if there is such a text."""
    fresh = ExcludingRule(start, taken, cache)
    spare = len(shortest_texts(fresh.start, 3)) if not fresh.is_empty else 0
    return [(Recorder(fresh.start, then, is_string and spare == 3, cache), TAIL)] if spare else []


def shortest_texts(start: State, most: int) -> list[bytes]:
    """Up to `most` of the texts that a state without calls accepts."""
    texts: list[bytes] = []
    serials = count()
    frontier = [(start.distance, 0, next(serials), b"", start)]
    while frontier and len(texts) < most:
        *_, text, state = heapq.heappop(frontier)
        edges, _, final, _ = state.moves or state.expand()
        texts += [text] * final
        alike: dict[State, int] = defaultdict(int)
        for byte, target in edges.items():
            alike[target] += 1
            if alike[target] > most:  # Each of the others gives a text as short.
                continue
            length = len(text) + 1
            entry = (length + target.distance, -length, next(serials), text + bytes([byte]), target)
            heapq.heappush(frontier, entry)
    return texts

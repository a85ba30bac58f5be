"""The rule for an array. Its states carry counters, so bounds cost nothing."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from gramdec import limits
from gramdec.pda.rule import END, Moves, State
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.rules.context import (
    NEVER,
    Calls,
    Container,
    Context,
    NextMember,
    Slot,
    Value,
    always,
)
from gramdec.schema.rules.recording.leaves import NOTHING_SEEN, Seen
from gramdec.schema.shapes import ANYTHING, IMPOSSIBLE, ArraySpec, Term, conjoin

# A state's key is one of these and the progress.
_BRACKET, _BETWEEN, _ITEM = range(3)


class Progress(NamedTuple):
    """Counts go only as far as the schema can tell them apart."""

    size: int
    counts: tuple[int, ...]
    # For unique items: those so far and, as bits, the examples among them.
    taken: Seen = NOTHING_SEEN
    used: int = 0


class _Bounds(NamedTuple):
    least: int
    most: int | None


Key = tuple[int, Progress]


class ArrayRule(Container):
    key_size = 60

    def __init__(self, spec: ArraySpec, context: Context) -> None:
        super().__init__((_BRACKET, Progress(0, (0,) * len(spec.counts))), context.cache)
        self._context, self._marks = context, context.marks
        self._least, self._most = spec.least, spec.most
        self._counts = tuple(_Bounds(count.least, count.most) for count in spec.counts)
        # From this index on, all items are alike.
        self._alike = max([len(spec.prefix), *(count.start for count in spec.counts)])
        demands = [count.least for count in spec.counts]
        if (demands or spec.unique) and max([spec.least, *demands]) > limits.COUNTED_MEMBERS:
            raise ExplosionError(f"over {limits.COUNTED_MEMBERS} items (limit COUNTED_MEMBERS)")
        if 2 ** len(demands) > limits.KEY_CLASSES:
            raise ExplosionError("too many kinds of item (limit KEY_CLASSES)")
        kinds = self._alike + 1 if spec.most is None else min(self._alike + 1, spec.most)
        self._kinds = [self._item_kinds(spec, index) for index in range(kinds)]

    def _item_kinds(self, spec: ArraySpec, index: int) -> list[tuple[Value, tuple[bool, ...]]]:
        """The item's value, for each choice of the counts that it counts toward."""
        choices: list[list[tuple[bool, Term]]] = [
            [(False, ANYTHING)]
            if index < count.start
            else [(False, ANYTHING if count.most is None else count.failing), (True, count.passing)]
            for count in spec.counts
        ]
        kinds = []
        for choice in product(*choices):
            term = spec.item(index)
            for _, more in choice:
                term = conjoin(term, more)
            if term != IMPOSSIBLE:
                kinds.append(
                    (
                        self._context.compiler.value(term),
                        tuple(is_counted for is_counted, _ in choice),
                    )
                )
        return kinds

    def inner_values(self) -> list[Value]:
        return [value for kinds in self._kinds for value, _ in kinds]

    def measure(self) -> int:
        return self.length_with(self.cost(self.first_progress))

    @property
    def first_progress(self) -> Progress:
        return Progress(0, (0,) * len(self._counts))

    def length_with(self, cost: int) -> int:
        return 2 + cost - (self._marks.next_item.min_length if cost else 0)

    def _next_items(self, progress: Progress) -> list[tuple[Value, Progress]]:
        index = progress.size
        if index == self._most:
            return []
        following = index + 1
        if self._most is None:
            following = min(following, max(self._alike, self._least, 1))
        found = []
        for value, counted in self._kinds[min(index, self._alike)]:
            triples = list(zip(progress.counts, counted, self._counts, strict=True))
            if value.exists and all(t.most is None or n + one <= t.most for n, one, t in triples):
                counts = tuple(min(n + one, t.most or t.least) for n, one, t in triples)
                found.append((value, Progress(following, counts, *progress[2:])))
        return found

    def may_close(self, progress: Progress) -> bool:
        pairs = zip(progress.counts, self._counts, strict=True)
        return progress.size >= self._least and all(n >= count.least for n, count in pairs)

    def cost(self, progress: Progress) -> int:
        """The bytes of the items still needed, each with the comma before it."""
        if self.may_close(progress):
            return 0
        comma, least = self._marks.next_item.min_length, self._least
        if self._most is not None and least > self._most:
            return NEVER
        if not self._counts:
            costs = [comma + min([NEVER, *(v.length for v, _ in kinds)]) for kinds in self._kinds]
            alike = max(least - max(progress.size, self._alike), 0)
            return sum(costs[progress.size : min(least, self._alike)]) + alike * costs[-1]
        frontier, seen = [(0, progress)], set()
        while frontier:
            cost, progress = heapq.heappop(frontier)
            if self.may_close(progress):
                return cost
            # Once all is alike, reaching the same counts later is no use.
            signature = min(progress.size, max(self._alike, least)), progress.counts
            if signature not in seen:
                seen.add(signature)
                for value, after in self._next_items(progress):
                    heapq.heappush(frontier, (cost + comma + value.length, after))
        return NEVER

    def next_members(self, progress: Progress, most: int) -> Iterator[NextMember]:
        for value, after in self._next_items(progress):
            comma = self._marks.next_item.min_length
            yield NextMember(None, comma, value, self.cost(after), always(after))

    def expand(self, key: Key) -> Moves:
        kind, progress = key
        if kind == _BRACKET:
            return Moves({ord("["): self._between(progress)})
        if kind == _ITEM:
            return Moves({}, self._item_calls(progress))
        calls: Calls = []
        before_item = self.state((_ITEM, progress))
        if (before_item.moves or before_item.expand()).calls:
            mark = self._marks.next_item if progress.size else self._marks.first_item
            calls.append((mark, before_item))
        if self.may_close(progress):
            calls.append((self._marks.close, END))
        return Moves({}, calls)

    def moves_and_slots(self, key: Key) -> tuple[Moves, Sequence[Slot]]:
        return (Moves({}), self._slots(key[1])) if key[0] == _ITEM else (self.expand(key), ())

    def _between(self, progress: Progress) -> State:
        return self.state((_BETWEEN, progress))

    def _viable_items(self, progress: Progress) -> list[tuple[Value, Progress]]:
        items = self._next_items(progress)
        return [item for item in items if not progress.counts or self.cost(item[1]) < NEVER]

    def _slots(self, progress: Progress) -> list[Slot]:
        return [self._slot(progress, *item) for item in self._viable_items(progress)]

    def _slot(self, progress: Progress, value: Value, after: Progress) -> Slot:
        return Slot(value, always(self._between(after)))

    def _item_calls(self, progress: Progress) -> Calls:
        items = self._viable_items(progress)
        return [(rule, self._between(after)) for value, after in items for rule in value.rules]

    def distance(self, key: Key) -> int:
        kind, progress = key
        if kind != _ITEM:
            cost = self.cost(progress)
            return cost + 1 if progress.size else self.length_with(cost) - (kind == _BETWEEN)
        state = self.state(key)
        calls = (state.moves or state.expand()).calls
        return min(rule.min_length + after.distance for rule, after in calls)

    def names(self, key: Key) -> tuple[str, ...]:
        return ("[]",)

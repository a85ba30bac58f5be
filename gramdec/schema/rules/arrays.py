"""The rules for JSON arrays. Their states carry counters, so bounds cost nothing."""

from __future__ import annotations

import heapq
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

from gramdec import limits
from gramdec.pda.rule import END, Moves, Rule, State
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.keywords import refusal
from gramdec.schema.rules.context import NEVER, Container, Context, Value
from gramdec.schema.rules.recorder import recorded_call, shortest_texts
from gramdec.schema.shapes import ANYTHING, IMPOSSIBLE, ArraySpec, Term, conjoin
from gramdec.schema.strings import StringRule

# A state's key is one of these and the progress.
_BRACKET, _BETWEEN, _ITEM = range(3)


class Progress(NamedTuple):
    """Counts go only as far as the schema can tell them apart."""

    size: int
    tallies: tuple[int, ...]
    taken: frozenset[bytes] = frozenset()


Key = tuple[int, Progress]
Calls = list[tuple[Rule[Any], State]]


class ArrayRule(Container):
    def __init__(self, spec: ArraySpec, context: Context) -> None:
        super().__init__((_BRACKET, Progress(0, (0,) * len(spec.tallies))), context.cache)
        self._spec, self._context, self._marks = spec, context, context.marks
        # From this index on, all items are alike.
        self._alike = max([len(spec.prefix), *(tally.start for tally in spec.tallies)])
        demands = [tally.least for tally in spec.tallies]
        if (demands or spec.unique) and max([spec.least, *demands]) > limits.COUNTED_MEMBERS:
            raise ExplosionError(f"over {limits.COUNTED_MEMBERS} items (limit COUNTED_MEMBERS)")
        if 2 ** len(demands) > limits.KEY_CLASSES:
            raise ExplosionError("too many kinds of item (limit KEY_CLASSES)")
        kinds = self._alike + 1 if spec.most is None else min(self._alike + 1, spec.most)
        self._kinds = [self._item_kinds(index) for index in range(kinds)]

    def _item_kinds(self, index: int) -> list[tuple[Value, tuple[bool, ...]]]:
        """The item's value, for each choice of the tallies that it counts toward."""
        choices: list[list[tuple[bool, Term]]] = [
            [(False, ANYTHING)]
            if index < tally.start
            else [(False, ANYTHING if tally.most is None else tally.failing), (True, tally.passing)]
            for tally in self._spec.tallies
        ]
        kinds = []
        for choice in product(*choices):
            term = self._spec.item(index)
            for _, more in choice:
                term = conjoin(term, more)
            if term != IMPOSSIBLE:
                kinds.append((self._context.value(term), tuple(counts for counts, _ in choice)))
        return kinds

    def inner_values(self) -> list[Value]:
        return [value for kinds in self._kinds for value, _ in kinds]

    def measure(self) -> int:
        return 1 + self._to_close(self.start.key[1])

    def _next_items(self, progress: Progress) -> list[tuple[Value, Progress]]:
        spec, index = self._spec, progress.size
        if index == spec.most:
            return []
        following = index + 1
        if spec.most is None:
            following = min(following, max(self._alike, spec.least, 1))
        found = []
        for value, counted in self._kinds[min(index, self._alike)]:
            triples = list(zip(progress.tallies, counted, spec.tallies, strict=True))
            if value.exists and all(t.most is None or n + one <= t.most for n, one, t in triples):
                tallies = tuple(min(n + one, t.most or t.least) for n, one, t in triples)
                found.append((value, Progress(following, tallies, progress.taken)))
        return found

    def _may_close(self, progress: Progress) -> bool:
        pairs = zip(progress.tallies, self._spec.tallies, strict=True)
        return progress.size >= self._spec.least and all(n >= tally.least for n, tally in pairs)

    def _cost(self, progress: Progress) -> int:
        """The bytes of the items still needed, each with the comma before it."""
        if self._may_close(progress):
            return 0
        comma, least = self._marks.next_item.min_length, self._spec.least
        if self._spec.most is not None and least > self._spec.most:
            return NEVER
        if not self._spec.tallies:
            costs = [comma + min([NEVER, *(v.length for v, _ in kinds)]) for kinds in self._kinds]
            alike = max(least - max(progress.size, self._alike), 0)
            return sum(costs[progress.size : min(least, self._alike)]) + alike * costs[-1]
        frontier, seen = [(0, progress)], set()
        while frontier:
            cost, progress = heapq.heappop(frontier)
            if self._may_close(progress):
                return cost
            # Once all is alike, reaching the same tallies later is no use.
            signature = min(progress.size, max(self._alike, least)), progress.tallies
            if signature not in seen:
                seen.add(signature)
                for value, after in self._next_items(progress):
                    heapq.heappush(frontier, (cost + comma + value.length, after))
        return NEVER

    def _to_close(self, progress: Progress) -> int:
        cost = self._cost(progress)
        return cost + 1 - (self._marks.next_item.min_length if cost and not progress.size else 0)

    def expand(self, key: Key) -> Moves:
        kind, progress = key
        if kind == _BRACKET:
            return Moves({ord("["): self.state((_BETWEEN, progress))})
        if kind == _ITEM:
            return Moves({}, self._item_calls(progress))
        calls: Calls = []
        before_item = self.state((_ITEM, progress))
        if (before_item.moves or before_item.expand()).calls:
            mark = self._marks.next_item if progress.size else self._marks.first_item
            calls.append((mark, before_item))
        if self._may_close(progress):
            calls.append((self._marks.close_array, END))
        return Moves({}, calls)

    def _item_calls(self, progress: Progress) -> Calls:
        return [
            (rule, self.state((_BETWEEN, after)))
            for value, after in self._next_items(progress)
            if not after.tallies or self._cost(after) < NEVER
            for rule in value.rules
        ]

    def distance(self, key: Key) -> int:
        kind, progress = key
        if kind != _ITEM:
            return (kind == _BRACKET) + self._to_close(progress)
        state = self.state(key)
        calls = (state.moves or state.expand()).calls
        return min(rule.min_length + after.distance for rule, after in calls)

    def names(self, key: Key) -> tuple[str, ...]:
        return ("[]",)


class UniqueArrayRule(ArrayRule):
    """Scalars only: in their canonical spelling, different values are different texts."""

    def __init__(self, spec: ArraySpec, context: Context) -> None:
        super().__init__(spec, context)
        assert spec.unique
        if spec.tallies:
            raise refusal(spec.unique, "uniqueItems", "together with 'contains'")
        for value in self.inner_values():
            if {"array", "object"} & context.shape(value.term).keys():
                raise refusal(spec.unique, "uniqueItems", "on items that may be arrays or objects")
        if spec.prefix and any(len(texts) < spec.least for texts in self._examples):
            raise refusal(
                spec.unique, "uniqueItems", "on a tuple with so few values to choose from"
            )

    @cached_property
    def _examples(self) -> list[list[bytes]]:
        """For each kind of item, enough of its shortest texts to fill the array."""
        return [
            sorted(
                {
                    text
                    for value, _ in kinds
                    for rule in self._context.canonical_rules(value.term)
                    for text in shortest_texts(rule.start, self._spec.least)
                },
                key=lambda text: (len(text), text),
            )
            for kinds in self._kinds[: self._spec.least]
        ]

    def _cost(self, progress: Progress) -> int:
        taken, cost = set(progress.taken), 0
        for index in range(progress.size, self._spec.least):
            examples = self._examples[min(index, self._alike)] if index != self._spec.most else []
            text = next((text for text in examples if text not in taken), None)
            if text is None:
                return NEVER
            taken.add(text)
            cost += self._marks.next_item.min_length + len(text)
        return cost

    def _item_calls(self, progress: Progress) -> Calls:
        calls: Calls = []
        for value, after in self._next_items(progress):
            then = partial(self._after_item, after)
            for rule in self._context.canonical_rules(value.term):
                is_string = isinstance(rule, StringRule)
                calls += recorded_call(rule.start, progress.taken, then, is_string, self.cache)
        return calls

    def _after_item(self, after: Progress, text: bytes | None) -> State:
        taken = after.taken if text is None else after.taken | {text}
        self.cache.charge(self, 50 * len(taken))
        return self.state((_BETWEEN, after._replace(taken=taken)))

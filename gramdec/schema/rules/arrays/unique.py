"""The rule for an array of unique items."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from gramdec.pda.rule import State
from gramdec.schema.logic.keywords import refusal
from gramdec.schema.rules.arrays.rule import ArrayRule, Progress
from gramdec.schema.rules.bitsets import CostBuckets, lowest_bit
from gramdec.schema.rules.context import NEVER, Calls, Context, NextMember, Slot, Value
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.recording.containers import value_calls
from gramdec.schema.rules.recording.examples import shortest_values
from gramdec.schema.rules.recording.leaves import UNKNOWN
from gramdec.schema.rules.recording.liveness import Continuation
from gramdec.schema.shapes import ArraySpec


class UniqueArrayRule(ArrayRule):
    """To reach `minItems` it keeps *examples*: for each kind of item, that many shortest values."""

    def __init__(self, spec: ArraySpec, context: Context) -> None:
        super().__init__(spec, context)
        self._spec = spec
        assert spec.unique
        # One wanted item is always still free. Of several, earlier items could take the last.
        for count in spec.counts:
            if count.least > 1 or spec.prefix or self._alike or (count.most and spec.least > 1):
                reason = "together with 'contains' and a count or a tuple"
                raise refusal(spec.unique, "uniqueItems", reason)
        self.looks_deeper = spec.least > 0
        self._bits: dict[bytes, int] = {}
        self._examples: list[CostBuckets] = []

    def measure(self) -> int:
        bits: dict[bytes, int] = defaultdict(lambda: 1 << len(bits))
        self._examples = [
            CostBuckets(
                (example.length, bits[example.leaves])
                for value, _ in kinds
                for example in shortest_values(value, self._spec.least, self._context)
            )
            for kinds in self._kinds[: self._spec.least]
        ]
        self._bits = dict(bits)
        return super().measure()

    def check_choices(self) -> None:
        """Refuses a tuple where one item could take the last value that a later one needs."""
        spec = self._spec
        if not spec.prefix or self.length == NEVER:
            return
        assert spec.unique
        earlier: Counter[frozenset[str]] = Counter()
        for index, examples in enumerate(self._examples):
            kinds = frozenset(self._context.compiler.shape(spec.item(index)))
            competing = sum(number for others, number in earlier.items() if others & kinds)
            wanted = spec.least - index if index == self._alike else 1
            if examples.members.bit_count() < competing + wanted:
                reason = "on a tuple with so few values to choose from"
                raise refusal(spec.unique, "uniqueItems", reason)
            earlier[kinds] += 1

    def cost(self, progress: Progress) -> int:
        cost = self._cost_of_least(progress)
        return max(cost, super().cost(progress)) if self._spec.counts else cost

    def _cost_of_least(self, progress: Progress) -> int:
        spec = self._spec
        if progress.size >= spec.least:
            return 0
        if spec.most is not None and spec.least > spec.most:
            return NEVER
        free, comma = ~progress.used, self._marks.next_item.min_length
        cost = sum(
            buckets.cheapest(free, 1) for buckets in self._examples[progress.size : self._alike]
        )
        if (alike := spec.least - max(progress.size, self._alike)) > 0:
            cost += self._examples[-1].cheapest(free, alike)
        return cost + comma * (spec.least - progress.size)

    def next_members(self, progress: Progress, most: int) -> Iterator[NextMember]:
        comma = self._marks.next_item.min_length
        for value, after in self._next_items(progress):
            then = partial(self._taking, progress, after)
            yield NextMember(None, comma, value, self.cost(then(UNKNOWN) or after), then)

    def _slot(self, progress: Progress, value: Value, after: Progress) -> Slot:
        def then(item: bytes) -> State | None:
            taking = self._taking(progress, after, item)
            return taking and self._between(taking)

        return Slot(value, then, progress.taken.candidates)

    def _item_calls(self, progress: Progress) -> Calls:
        calls: Calls = []
        for index, slot in enumerate(self._slots(progress)):
            place = self, min(progress.size, self._alike), index
            continuation = Continuation(slot.then, (), place, ("[]",))
            calls += value_calls(slot.value, slot.taken, continuation, self._context)
        return self._context.liveness.live_calls(calls)

    def _taking(self, before: Progress, after: Progress, item: bytes) -> Progress | None:
        taken = before.taken.adding(item, self.cache)
        if taken is None:
            return None
        if after.size >= self._spec.least:
            return after._replace(taken=taken, used=0)
        if UNKNOWN in item:  # The distance is then that by way of the shortest item.
            examples = self._examples[min(before.size, self._alike)]
            bit = 0 if self._spec.prefix else lowest_bit(examples.cheapest_bucket(~before.used))
        else:
            bit = self._bits.get(leaves.in_order(item), 0)
        return after._replace(taken=taken, used=before.used | bit)

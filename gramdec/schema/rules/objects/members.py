"""Which members an object may still take, and the cheapest way to finish it.

Sets of keys are bits: first the named keys, then *examples* of the others, enough for any count.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from gramdec import limits
from gramdec.fuel import burn
from gramdec.pda.excluding import ExcludingRule
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.key_classes import KeyClass, key_classes
from gramdec.schema.rules.bitsets import CostBuckets, indexes, lowest_bit, lowest_index
from gramdec.schema.rules.context import NEVER, Context, Value
from gramdec.schema.rules.objects.syntax import ObjectSyntax
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.recording.leaves import NOTHING_SEEN, UNKNOWN, Seen
from gramdec.schema.rules.scalars.shortest import shortest_texts
from gramdec.schema.shapes import IMPOSSIBLE, Needs, ObjectSpec, Term


class Progress(NamedTuple):
    passed: int = 0  # The keys that were taken or can no longer come.
    owed: int = 0  # Those that must still come.
    size: int = 0  # Only as far as the bounds need it.
    unwitnessed: int = 0
    taken: Seen | None = None  # Unnamed keys, where a repeat would be unsound.


class Named(NamedTuple):
    name: str
    text: bytes  # After the opening quote.
    value: Value


class Unnamed(NamedTuple):
    rule: ExcludingRule
    value: Value
    witnessed: int
    is_declared: bool


class Members:
    """An object's keys and values. All but `values` is valid only after `measure`."""

    _buckets = CostBuckets(())

    def __init__(
        self,
        spec: ObjectSpec,
        syntax: ObjectSyntax,
        value_of: Callable[[Term], Value],
        context: Context,
    ) -> None:
        if spec.least > limits.COUNTED_MEMBERS:
            raise ExplosionError(f"over {limits.COUNTED_MEMBERS} keys (limit COUNTED_MEMBERS)")
        self._syntax, self._context = syntax, context
        self._least, self._most, self._witnesses = spec.least, spec.most, len(spec.witnesses)
        names = dict.fromkeys([*(spec.declared or ()), *spec.properties])
        texts = {name: text for name in names if (text := syntax.spelled(name))}
        kept = [name for name in texts if spec.properties[name] != IMPOSSIBLE]
        self.named = [Named(n, texts[n], value_of(spec.properties[n])) for n in kept]
        self._required = sum(1 << i for i, name in enumerate(kept) if name in spec.required)
        self._is_spellable = self._required.bit_count() == len(spec.required)
        in_order = set(spec.declared or ()) if context.options.key_order == "schema" else set()
        self._ordered = (1 << sum(name in in_order for name in kept)) - 1
        self._all_named = (1 << len(kept)) - 1
        self._is_shut = not (
            context.options.extra_keys or spec.rules_on_others or spec.declared is None
        )
        excluded = tuple(texts.values())
        found = (self._unnamed(kind, excluded, value_of) for kind in key_classes(spec))
        self.unnamed = self._all_unnamed = [one for one in found if one]
        self._is_counted = bool(spec.least or spec.most is not None or spec.witnesses)
        self._read_needs(spec.needs, kept)
        self.examples_needed = spec.least + len(spec.witnesses)
        self._example_bits: dict[bytes, int] = {}
        self._examples: dict[ExcludingRule, CostBuckets] = {}
        if self.examples_needed:
            self._read_examples(self.examples_needed)
        self.start = Progress()

    def _unnamed(
        self, kind: KeyClass, named: tuple[bytes, ...], value_of: Callable[[Term], Value]
    ) -> Unnamed | None:
        start = self._context.compiler.key_contents(kind.key, self._syntax)
        if start is None or (rule := ExcludingRule(start, named, self._context.cache)).is_empty:
            return None
        return Unnamed(rule, value_of(kind.term), kind.witnessed, kind.is_declared)

    def _read_needs(self, needs: Needs, kept: list[str]) -> None:
        """For each key that needs others, all of them; and the keys that need an impossible one."""
        self._needs: dict[int, int] = {}
        self._unsatisfied = 0
        if needs:
            index_of = {name: index for index, name in enumerate(kept)}
            for name in needs.keys() & index_of.keys():
                needed = needs.closure([name]) - {name}
                self._context.compiler.spend(len(needed))
                if needed <= index_of.keys():
                    self._needs[index_of[name]] = sum(1 << index_of[other] for other in needed)
                else:
                    self._unsatisfied |= 1 << index_of[name]

    def _read_examples(self, most: int) -> None:
        bits: dict[bytes, int] = defaultdict(lambda: 1 << len(self.named) + len(bits))
        for one in self._all_unnamed:
            texts = shortest_texts(one.rule.start, most)
            self._examples[one.rule] = CostBuckets((len(text), bits[text]) for text in texts)
        self._example_bits = dict(bits)

    def values(self) -> list[Value]:
        return [one.value for group in (self.named, self._all_unnamed) for one in group]

    def measure(self) -> int:
        """The cost of the whole. Undeclared keys that nobody asked for are used only if needed."""
        if not self._is_spellable:
            return NEVER
        missing = sum(1 << i for i, one in enumerate(self.named) if not one.value.exists)
        passed = missing | self._unsatisfied | self._needing(missing)
        if passed & self._required:
            return NEVER
        witnesses = self._witnesses
        # A repeated key would be counted twice, or would overwrite a witness.
        taken = NOTHING_SEEN if self._least > 1 or witnesses else None
        self.start = Progress(passed, self._required, 0, (1 << witnesses) - 1, taken)
        if self._is_shut:
            declared = [one for one in self._all_unnamed if one.is_declared]
            if (cost := self._cost_with(declared)) < NEVER:
                return cost
        return self._cost_with(self._all_unnamed)

    def _cost_with(self, unnamed: list[Unnamed]) -> int:
        self.unnamed = [one for one in unnamed if one.value.exists]
        marks = self._syntax.overhead
        costs = [(len(one.text) + one.value.length, 1 << i) for i, one in enumerate(self.named)]
        for one in self.unnamed if self._examples else ():
            costs += [
                (length + one.value.length, bits) for length, bits in self._examples[one.rule]
            ]
        self._buckets = CostBuckets((marks + cost, bits) for cost, bits in costs)
        return self.cost(self.start)

    def writable(self) -> set[str]:
        """The named keys that some object has."""
        start = self.start
        is_full = self._most == start.owed.bit_count()
        bits = start.owed if is_full else self._all_named & ~start.passed
        return {one.name for index, one in enumerate(self.named) if bits >> index & 1}

    def allowed(self, progress: Progress) -> int:
        """The named keys that may come next."""
        owed, free = progress.owed, self._all_named & ~progress.passed
        ordered, unordered = free & self._ordered, free & ~self._ordered
        if first_owed := lowest_bit(owed & self._ordered):
            ordered &= 2 * first_owed - 1
        if self._needs:
            return self._allowed_by_needs(progress, ordered | unordered)
        if not self._is_counted:
            return ordered | unordered
        # The keys of each group fare alike, since only their number matters.
        groups = filter(None, (ordered & owed, unordered & owed, unordered & ~owed))
        allowed = sum(group for group in groups if self._may_take(progress, lowest_index(group)))
        if optional := ordered & ~owed:  # The later it comes, the fewer keys are left.
            stop = bisect_left(
                range(optional.bit_length()),
                True,
                lo=lowest_index(optional),
                key=lambda index: not self._may_take(progress, index),
            )
            allowed |= optional & (1 << stop) - 1
        return allowed

    def _allowed_by_needs(self, progress: Progress, allowed: int) -> int:
        for index in indexes(allowed) if self._is_counted else self._needs:
            if allowed >> index & 1 and not self._may_take(progress, index):
                allowed &= ~(1 << index)
        return allowed

    def _may_take(self, progress: Progress, index: int) -> bool:
        after = self.after_named(progress, index)
        return not after.owed & after.passed and self.can_finish(after)

    def _needing(self, keys: int) -> int:
        if not (keys and self._needs):
            return 0
        burn(len(self._needs))
        return sum(1 << index for index, needed in self._needs.items() if needed & keys)

    def inevitable(self, progress: Progress) -> int | None:
        """A key that must come, and that rules out no other by coming next."""
        owed = progress.owed & ~self._ordered
        return lowest_index(owed) if owed else None

    def nearest(self, progress: Progress, among: int) -> int:
        """The one of these named keys that leads to the shortest object."""
        return lowest_index(among & progress.owed or self._buckets.cheapest_bucket(among))

    def after_named(self, progress: Progress, index: int) -> Progress:
        passed, owed, size, unwitnessed, taken = progress
        bit = 1 << index
        skipped = (bit - 1) & ~passed if bit & self._ordered else 0
        owed = (owed | self._needs.get(index, 0) & ~passed) & ~bit
        passed |= bit | skipped | self._needing(skipped)
        return Progress(passed, owed, self._counted(size), unwitnessed, taken)

    def after_unnamed(self, progress: Progress, one: Unnamed, text: bytes) -> Progress | None:
        """None for a key that is taken."""
        passed, owed, size, unwitnessed, taken = progress
        if taken is not None:
            taken = taken.adding(leaves.of_scalar(text), self._context.cache)
            if taken is None:
                return None
        if text != UNKNOWN:
            passed |= self._example_bits.get(text, 0)
        elif taken is not None and not unwitnessed and size < self._least:
            # The distance is then that by way of the shortest key.
            passed |= lowest_bit(self._examples[one.rule].cheapest_bucket(~passed))
        return Progress(passed, owed, self._counted(size), unwitnessed & ~one.witnessed, taken)

    def allowed_unnamed(self, progress: Progress) -> list[Unnamed]:
        if not self._is_counted:
            return self.unnamed
        ways = ((one, self.after_unnamed(progress, one, UNKNOWN)) for one in self.unnamed)
        return [one for one, after in ways if after and self.can_finish(after)]

    def may_close(self, progress: Progress) -> bool:
        return not (progress.owed or progress.unwitnessed) and progress.size >= self._least

    def can_finish(self, progress: Progress) -> bool:
        return not self._is_counted or self.cost(progress) < NEVER

    def cost(self, progress: Progress) -> int:
        """The bytes of the members still needed, each with the comma before it."""
        cost = self._buckets.total(progress.owed)
        if not self._is_counted:
            return cost
        free, size = ~(progress.passed | progress.owed), progress.size + progress.owed.bit_count()
        unwitnessed = progress.unwitnessed
        while unwitnessed:
            ways = [
                (-(one.witnessed & unwitnessed).bit_count(), length + one.value.length, index)
                for index, one in enumerate(self.unnamed)
                if one.witnessed & unwitnessed
                and (length := self._examples[one.rule].cheapest(free, 1)) < NEVER
            ]
            if not ways:
                return NEVER
            _, length, index = min(ways)
            cost, size = cost + self._syntax.overhead + length, size + 1
            free &= ~lowest_bit(self._examples[self.unnamed[index].rule].cheapest_bucket(free))
            unwitnessed &= ~self.unnamed[index].witnessed
        if size < self._least:
            cost += self._buckets.cheapest(free, self._least - size)
        most = self._most
        return NEVER if most is not None and max(size, self._least) > most else cost

    def _counted(self, size: int) -> int:
        return size + 1 if self._most is not None else min(size + 1, self._least)

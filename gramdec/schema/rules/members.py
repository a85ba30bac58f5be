"""Which members an object may still take, and the cheapest way to finish it."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from gramdec import limits
from gramdec.pda.excluding import ExcludingRule
from gramdec.schema import spelling
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.key_classes import KeyClass, key_classes
from gramdec.schema.rules.context import NEVER, Context, Value
from gramdec.schema.rules.recorder import shortest_texts
from gramdec.schema.shapes import IMPOSSIBLE, ObjectSpec


class Progress(NamedTuple):
    passed: int = 0  # As bits, the named keys that were taken or can no longer come.
    size: int = 0  # Only as far as the bounds need it.
    unwitnessed: int = 0
    taken: frozenset[bytes] = frozenset()  # Unnamed keys, where a repeat would be unsound.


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
    def __init__(self, spec: ObjectSpec, context: Context) -> None:
        if spec.least > limits.COUNTED_MEMBERS:
            raise ExplosionError(f"over {limits.COUNTED_MEMBERS} keys (limit COUNTED_MEMBERS)")
        self._spec, self._context = spec, context
        names = dict.fromkeys([*(spec.declared or ()), *spec.properties])
        texts = {name: text[1:] for name in names if (text := spelling.canonical(name))}
        self._is_spellable = spec.required <= texts.keys()
        kept = [name for name in texts if spec.properties[name] != IMPOSSIBLE]
        self.named = [Named(n, texts[n], context.value(spec.properties[n])) for n in kept]
        self._required = sum(1 << i for i, name in enumerate(kept) if name in spec.required)
        in_order = set(spec.declared or ()) if context.options.key_order == "schema" else set()
        self._ordered = sum(name in in_order for name in kept)
        self._texts = tuple(texts.values())
        self._is_shut = not (
            context.options.extra_keys or spec.rules_on_others or spec.declared is None
        )
        self._all_unnamed = [one for kind in key_classes(spec) if (one := self._unnamed(kind))]
        self.unnamed = self._all_unnamed
        self.is_counted = bool(spec.least or spec.most is not None or spec.witnesses)
        # A repeated key would be counted twice, or would overwrite a witness.
        self.records_keys = spec.least > 1 or bool(spec.witnesses)
        self.start = Progress(unwitnessed=(1 << len(spec.witnesses)) - 1)

    def _unnamed(self, kind: KeyClass) -> Unnamed | None:
        contents = self._context.key_contents(kind.key)
        if contents is None:
            return None
        rule = ExcludingRule(contents, self._texts, self._context.cache)
        if rule.is_empty:
            return None
        return Unnamed(rule, self._context.value(kind.term), kind.witnessed, kind.is_declared)

    def values(self) -> list[Value]:
        return [one.value for group in (self.named, self._all_unnamed) for one in group]

    def measure(self) -> int:
        """The cost of the whole. Undeclared keys that nobody asked for are used only if needed."""
        if not self._is_spellable:
            return NEVER
        if self._is_shut:
            self.unnamed = [one for one in self._all_unnamed if one.is_declared]
            if (cost := self.cost(self.start)) < NEVER:
                return cost
        self.unnamed = self._all_unnamed
        return self.cost(self.start)

    def named_options(self, progress: Progress) -> list[tuple[int, Progress]]:
        """Each named key that may come next, by its index, and the progress after it."""
        passed, count, unwitnessed, taken = progress
        count = self._counted(count)
        # In the declared order, no key may come before an earlier one that is required.
        owed = self._required & ~passed & ((1 << self._ordered) - 1)
        stop = (owed & -owed).bit_length() or self._ordered
        first = (passed & ((1 << self._ordered) - 1)).bit_length()
        options = [
            (i, Progress(passed | (2 << i) - 1, count, unwitnessed, taken))
            for i in range(first, stop)
        ]
        options += [
            (i, Progress(passed | 1 << i, count, unwitnessed, taken))
            for i in range(self._ordered, len(self.named))
            if not passed >> i & 1
        ]
        return [(i, p) for i, p in options if self.named[i].value.exists and self.can_finish(p)]

    def after_unnamed(self, progress: Progress, one: Unnamed, text: bytes | None) -> Progress:
        passed, count, unwitnessed, taken = progress
        taken = taken if text is None else taken | {text}
        return Progress(passed, self._counted(count), unwitnessed & ~one.witnessed, taken)

    def may_close(self, progress: Progress) -> bool:
        is_owed = self._required & ~progress.passed or progress.unwitnessed
        return not is_owed and progress.size >= self._spec.least

    def can_finish(self, progress: Progress) -> bool:
        return not self.is_counted or self.cost(progress) < NEVER

    def cost(self, progress: Progress) -> int:
        """The bytes of the members still needed, each with the comma before it."""
        owed = self._required & ~progress.passed
        costs = [self._named_cost(i) for i in range(owed.bit_length()) if owed >> i & 1]
        if not self.is_counted:
            return sum(costs)
        spare = self._spare_keys(progress.taken)
        unwitnessed = progress.unwitnessed
        while unwitnessed:
            useful = [one for one in spare if one[2] & unwitnessed]
            if not useful:
                return NEVER
            cost, text, witnessed = max(useful, key=lambda one: (one[2] & unwitnessed).bit_count())
            costs.append(cost)
            spare = [one for one in spare if one[1] != text]
            unwitnessed &= ~witnessed
        if (missing := self._spec.least - progress.size - len(costs)) > 0:
            closed = progress.passed | self._required
            optional = [self._named_cost(i) for i in range(len(self.named)) if not closed >> i & 1]
            optional += {text: cost for cost, text, _ in reversed(spare)}.values()
            costs += sorted([*optional, *[NEVER] * missing])[:missing]
        most = self._spec.most
        return NEVER if most is not None and progress.size + len(costs) > most else sum(costs)

    def _counted(self, count: int) -> int:
        return count + 1 if self._spec.most is not None else min(count + 1, self._spec.least)

    def _named_cost(self, index: int) -> int:
        return self._marks_length + len(self.named[index].text) + self.named[index].value.length

    def _spare_keys(self, taken: frozenset[bytes]) -> list[tuple[int, bytes, int]]:
        """Enough unnamed keys for any count, cheapest first: cost, text and what each witnesses."""
        return sorted(
            (self._marks_length + len(text) + one.value.length, text, one.witnessed)
            for one in self.unnamed
            if one.value.exists
            for text in self._examples[one.rule]
            if text not in taken
        )

    @cached_property
    def _examples(self) -> dict[ExcludingRule, list[bytes]]:
        most = self._spec.least + len(self._spec.witnesses)
        return {one.rule: shortest_texts(one.rule.start, most) for one in self._all_unnamed}

    @cached_property
    def _marks_length(self) -> int:
        return self._context.marks.next_key.min_length + self._context.marks.colon.min_length

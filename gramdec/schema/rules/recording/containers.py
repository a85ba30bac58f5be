"""Reads an array or an object by its own rule, and remembers its value."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

from gramdec.pda.rule import END, TAIL, Moves, State
from gramdec.schema.rules.context import Calls, Container, Context, KeySlot, Slot, Value
from gramdec.schema.rules.recording import facts
from gramdec.schema.rules.recording.facts import UNKNOWN, Rivals
from gramdec.schema.rules.recording.rivalled import RivalledRule, Sequel
from gramdec.schema.rules.recording.texts import scalar_calls


def value_calls(value: Value, taken: Rivals, sequel: Sequel, context: Context) -> Calls:
    """They read any value but the `taken`, and hand its facts to the sequel.

    Some may lead into a corner; `Verdicts` tells which.
    """
    of_text = sequel._replace(then=lambda text: sequel.then(facts.scalar_facts(text)))
    calls: Calls = []
    for scalar in context.canonical_scalars(value.term):
        calls += scalar_calls(scalar, taken, of_text, context)
    whole = sequel._replace(rivals=sequel.rivals + taken)
    return calls + [(_Recording(one, whole, context), TAIL) for one in value.possible_containers]


class _Key(NamedTuple):
    inner: State
    rivals: Rivals
    written: bytes = b""  # As facts.
    size: int = 0
    key: bytes | None = None  # That of the member to come, if the schema does not name it.


class _Recording(RivalledRule[_Key]):
    def __init__(self, container: Container, sequel: Sequel, context: Context) -> None:
        start = _Key(container.start_without_repeats, sequel.rivals)
        super().__init__(start, context.verdicts, context.cache)
        self._container, self._sequel, self._context = container, sequel, context
        # Worked out now, from the outside in: later it would recurse as deep as the value is.
        afterwards = sequel.then(facts.scalar_facts(UNKNOWN))
        self._distance_after = afterwards.distance if afterwards else 0
        self.cache.charge(self, 1200 + 8 * len(sequel.names))

    def tentative_moves(self, key: _Key) -> Moves:
        moves, slots = self._container.outline(key.inner.key)
        edges = {byte: self._moved(key, target) for byte, target in moves.edges.items()}
        calls: Calls = []
        for mark, resume in moves.calls:
            if after := self._closed(key) if resume is END else self._moved(key, resume):
                calls.append((mark, after))
        for index, slot in enumerate(slots):
            place = self._sequel.place, key.inner, key.size, index
            place_token = self._verdicts.place(place) if key.rivals or slot.taken else None
            calls += self._slot_calls(key, slot, place_token)
        return Moves(edges, calls)

    def ways_to_search(self, key: _Key) -> list[State]:
        if inevitable := self._container.inevitable_member(key.inner.key):
            return [self._moved(key, inevitable)]
        return super().ways_to_search(key)

    def signature(self, key: _Key) -> Hashable | None:
        return (
            (self._sequel.place, key.inner, key.rivals, key.size, key.key) if key.rivals else None
        )

    def distance(self, key: _Key) -> int:
        return key.inner.distance + self._distance_after

    def names(self, key: _Key) -> tuple[str, ...]:
        return self._sequel.names + self._container.names(key.inner.key)

    def likely_byte(self, key: _Key) -> int | None:
        return self._container.likely_byte(key.inner.key)

    def _moved(self, key: _Key, inner: State) -> State:
        return self.state(key._replace(inner=inner))

    def _closed(self, key: _Key) -> State | None:
        size = facts.size_facts(self._container.is_object, key.size)
        return self._sequel.then(key.written + size)

    def _slot_calls(self, key: _Key, slot: Slot | KeySlot, place: Hashable) -> Calls:
        if isinstance(slot, KeySlot):
            rivals = facts.after(key.rivals, b"{")
            sequel = Sequel(partial(self._after_key, key, slot), rivals, place, self.names(key))
            return scalar_calls(slot.scalar, slot.taken, sequel, self._context)
        step = facts.step_to(slot.key or key.key, key.size)
        then = partial(self._after_member, key, slot, step)
        sequel = Sequel(then, facts.after(key.rivals, step), place, self.names(key))
        return value_calls(slot.value, slot.taken, sequel, self._context)

    def _after_key(self, key: _Key, slot: KeySlot, text: bytes) -> State | None:
        rivals = facts.holding(key.rivals, facts.step_to(text, key.size))
        inner = slot.then(text)
        return inner and self.state(key._replace(inner=inner, rivals=rivals, key=text))

    def _after_member(self, key: _Key, slot: Slot, step: bytes, member: bytes) -> State | None:
        inner = slot.then(member)
        if inner is None:
            return None
        new = facts.under(step, member)
        self.cache.charge(self, len(key.written) + len(new))
        rivals = facts.agreeing(key.rivals, new)
        return self.state(_Key(inner, rivals, key.written + new, key.size + 1))

"""Reads an array or an object by its own rule, and remembers its value."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

from gramdec.pda.rule import END, TAIL, Moves, State
from gramdec.schema.rules.context import Calls, Container, Context, KeySlot, Slot, Value
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.recording.leaves import UNKNOWN, Candidates
from gramdec.schema.rules.recording.liveness import Continuation, PrunedRule
from gramdec.schema.rules.recording.texts import scalar_calls


def value_calls(
    value: Value, taken: Candidates, continuation: Continuation, context: Context
) -> Calls:
    """They read any value but the `taken`, and hand its leaves to the continuation.

    Some may lead into a dead end; `Liveness` tells which.
    """
    of_text = continuation._replace(then=lambda text: continuation.then(leaves.of_scalar(text)))
    calls: Calls = []
    for scalar in context.compiler.canonical_scalars(value.term):
        calls += scalar_calls(scalar, taken, of_text, context)
    whole = continuation._replace(candidates=continuation.candidates + taken)
    return calls + [(_Recording(one, whole, context), TAIL) for one in value.possible_containers]


class _Key(NamedTuple):
    inner: State
    candidates: Candidates
    written: bytes = b""  # As leaves.
    size: int = 0
    key: bytes | None = None  # That of the member to come, if the schema does not name it.


class _Recording(PrunedRule[_Key]):
    def __init__(self, container: Container, continuation: Continuation, context: Context) -> None:
        start = _Key(container.start_without_repeats, continuation.candidates)
        super().__init__(start, context.liveness, context.cache)
        self._container, self._continuation, self._context = container, continuation, context
        # Worked out now, from the outside in: later it would recurse as deep as the value is.
        afterwards = continuation.then(leaves.of_scalar(UNKNOWN))
        self._distance_after = afterwards.distance if afterwards else 0
        self.cache.charge(self, 1200 + 8 * len(continuation.names))

    def tentative_moves(self, key: _Key) -> Moves:
        moves, slots = self._container.moves_and_slots(key.inner.key)
        edges = {byte: self._moved(key, target) for byte, target in moves.edges.items()}
        calls: Calls = []
        for mark, resume in moves.calls:
            if after := self._closed(key) if resume is END else self._moved(key, resume):
                calls.append((mark, after))
        for index, slot in enumerate(slots):
            place = self._continuation.place, key.inner, key.size, index
            place_token = self._liveness.place(place) if key.candidates or slot.taken else None
            calls += self._slot_calls(key, slot, place_token)
        return Moves(edges, calls)

    def ways_to_search(self, key: _Key) -> list[State]:
        if inevitable := self._container.inevitable_member(key.inner.key):
            return [self._moved(key, inevitable)]
        return super().ways_to_search(key)

    def signature(self, key: _Key) -> Hashable | None:
        return (
            (self._continuation.place, key.inner, key.candidates, key.size, key.key)
            if key.candidates
            else None
        )

    def distance(self, key: _Key) -> int:
        return key.inner.distance + self._distance_after

    def names(self, key: _Key) -> tuple[str, ...]:
        return self._continuation.names + self._container.names(key.inner.key)

    def likely_byte(self, key: _Key) -> int | None:
        return self._container.likely_byte(key.inner.key)

    def _moved(self, key: _Key, inner: State) -> State:
        return self.state(key._replace(inner=inner))

    def _closed(self, key: _Key) -> State | None:
        size = leaves.of_size(self._container.is_object, key.size)
        return self._continuation.then(key.written + size)

    def _slot_calls(self, key: _Key, slot: Slot | KeySlot, place: Hashable) -> Calls:
        if isinstance(slot, KeySlot):
            candidates = leaves.after(key.candidates, b"{")
            continuation = Continuation(
                partial(self._after_key, key, slot), candidates, place, self.names(key)
            )
            return scalar_calls(slot.scalar, slot.taken, continuation, self._context)
        step = leaves.step_to(slot.key or key.key, key.size)
        then = partial(self._after_member, key, slot, step)
        continuation = Continuation(
            then, leaves.after(key.candidates, step), place, self.names(key)
        )
        return value_calls(slot.value, slot.taken, continuation, self._context)

    def _after_key(self, key: _Key, slot: KeySlot, text: bytes) -> State | None:
        candidates = leaves.holding(key.candidates, leaves.step_to(text, key.size))
        inner = slot.then(text)
        return inner and self.state(key._replace(inner=inner, candidates=candidates, key=text))

    def _after_member(self, key: _Key, slot: Slot, step: bytes, member: bytes) -> State | None:
        inner = slot.then(member)
        if inner is None:
            return None
        new = leaves.under(step, member)
        self.cache.charge(self, len(key.written) + len(new))
        candidates = leaves.agreeing(key.candidates, new)
        return self.state(_Key(inner, candidates, key.written + new, key.size + 1))

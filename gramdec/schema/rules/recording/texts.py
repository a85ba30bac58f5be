"""Reads one scalar or key and remembers its text.

A text is either unseen, and then nothing depends on it until the next is read, or it repeats a
candidate's. The two are separate rules, so that the first keeps the scalar's token tables.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, KeysView, Mapping
from functools import cached_property

from gramdec.cache import Cache
from gramdec.pda.rule import TAIL, Moves, Rule, StandIn, State
from gramdec.schema.rules.context import Calls, Context, Scalar
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.recording.leaves import STOP, UNKNOWN, Candidates
from gramdec.schema.rules.recording.liveness import Continuation, PrunedRule
from gramdec.schema.rules.recording.unseen import UnseenRule
from gramdec.schema.rules.scalars.numbers import trailing_zeros
from gramdec.schema.rules.scalars.shortest import has_texts, plainest_text

Key = tuple[State, bytes]
_RepeatKey = tuple[State, bytes, Candidates]


def scalar_calls(
    scalar: Scalar, taken: Candidates, continuation: Continuation, context: Context
) -> Calls:
    """They read any text but the `taken`. Some may lead into a dead end if there are candidates."""
    calls: Calls = []
    if unseen := context.unseen.without(scalar.start, taken + continuation.candidates):
        calls.append((_Recorder(scalar._replace(start=unseen), continuation, context.cache), TAIL))
    if continuation.candidates:
        calls.append((_RepeatedText(scalar, continuation, context), TAIL))
    return calls


def _after_any_text(continuation: Continuation) -> State:
    after = continuation.then(UNKNOWN)
    assert after
    return after


def _calls_after(text: bytes, scalar: Scalar, after: State | None) -> Calls:
    if after is None:
        return []
    zeros = trailing_zeros(text) if scalar.takes_zeros else None
    return [*(after.moves or after.expand()).calls, *([(zeros, after)] if zeros else [])]


class _Recorder(Rule[Key]):
    nullable = False

    def __init__(self, scalar: Scalar, continuation: Continuation, cache: Cache) -> None:
        super().__init__((scalar.start, b""), cache)
        self._scalar, self._continuation = scalar, continuation
        cache.charge(self, 1200)

    def expand(self, key: Key) -> Moves:
        inner, text = key
        edges, _, final, _ = inner.moves or inner.expand()
        self.cache.charge(self, len(text))
        calls = _calls_after(text, self._scalar, self._continuation.then(text)) if final else ()
        return Moves(_RecordedEdges(self, edges, text), calls)

    def distance(self, key: Key) -> int:
        return key[0].distance + self._afterwards.distance

    def names(self, key: Key) -> tuple[str, ...]:
        return self._continuation.names + key[0].rule.names(key[0].key)

    def padding(self, key: Key) -> bytes:
        """Among many earlier texts, a search would make a state for each of their first bytes."""
        inner = key[0]
        is_crowded = isinstance(inner.rule, UnseenRule) and inner.rule.is_crowded(inner.key)
        return plainest_text(inner) if is_crowded else b""

    def stand_in(self, key: Key) -> StandIn | None:
        # A second string begins only at a second quote, and then this one's text can matter.
        if self._scalar.closing and self._is_plentiful:
            return StandIn(key[0], self._afterwards, self._scalar.closing)
        return None

    @cached_property
    def _afterwards(self) -> State:
        return _after_any_text(self._continuation)

    @cached_property
    def _is_plentiful(self) -> bool:
        """Otherwise what may follow depends on which text is taken."""
        return has_texts(self._scalar.start, 3)


class _RecordedEdges(Mapping[int, State]):
    """Each byte leads to a state of its own, so each is made only when it is taken."""

    def __init__(self, rule: _Recorder, edges: Mapping[int, State], text: bytes) -> None:
        self._rule, self._edges, self._text = rule, edges, text

    def __getitem__(self, byte: int) -> State:
        return self._rule.state((self._edges[byte], self._text + bytes([byte])))

    def __iter__(self) -> Iterator[int]:
        return iter(self._edges)

    def __len__(self) -> int:
        return len(self._edges)

    def keys(self) -> KeysView[int]:
        return self._edges.keys()


class _RepeatedText(PrunedRule[_RepeatKey]):
    def __init__(self, scalar: Scalar, continuation: Continuation, context: Context) -> None:
        super().__init__(
            (scalar.start, b"", continuation.candidates), context.liveness, context.cache
        )
        self._scalar, self._continuation = scalar, continuation
        self.cache.charge(self, 1000)

    def tentative_moves(self, key: _RepeatKey) -> Moves:
        return Moves(self._edges(key), _calls_after(key[1], self._scalar, self._ending(key)))

    def ways_to_search(self, key: _RepeatKey) -> list[State]:
        ending = self._ending(key)
        return [*self._edges(key).values(), *([ending] if ending else [])]

    def signature(self, key: _RepeatKey) -> Hashable:
        return self._continuation.place, key[0], key[2]

    def distance(self, key: _RepeatKey) -> int:
        return key[0].distance + _after_any_text(self._continuation).distance

    def names(self, key: _RepeatKey) -> tuple[str, ...]:
        return self._continuation.names + key[0].rule.names(key[0].key)

    def _edges(self, key: _RepeatKey) -> dict[int, State]:
        inner, text, candidates = key
        edges = (inner.moves or inner.expand()).edges
        found = {
            byte: self.state((target, text + bytes([byte]), after))
            for byte, after in leaves.by_next_byte(candidates).items()
            if (target := edges.get(byte))
        }
        self.cache.charge(self, (400 + len(text)) * len(found))
        return found

    def _ending(self, key: _RepeatKey) -> State | None:
        inner, text, candidates = key
        is_whole = (inner.moves or inner.expand()).final and leaves.after(candidates, STOP)
        return self._continuation.then(text) if is_whole else None

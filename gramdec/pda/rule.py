"""A rule: a deterministic byte automaton whose states are built on first visit.

A state is named by any hashable key, so it can carry a counter, a set of keys or a column.
Every state that a rule hands out must be able to finish: that is why parsing has no dead ends.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from sys import getsizeof
from typing import Any, Generic, NamedTuple, TypeVar

from gramdec.cache import SHARED, Cache

Key = TypeVar("Key", bound=Hashable)


class Moves(NamedTuple):
    """What a state can do: read a byte, call a rule and resume in a state, or return.

    Only a lexical rule's return can carry a `guard`, and not from its start. The return is void if
    the text after it ever takes the guard, itself a lexical state, to a final state.
    """

    edges: Mapping[int, State]
    calls: Sequence[tuple[Rule[Any], State]] = ()
    final: bool = False
    guard: State | None = None


class Likeness(NamedTuple):
    """A lexical state's claim to act like `twin`, so that it can borrow twin's token table.

    The state allows no token that the twin refuses, and differs from it only on tokens that are
    longer than `depth` bytes, that begin with one of `without` (all refused), or, if
    `returns_differ`, that run past the twin's return. Or else it differs, in any way, only on
    tokens that begin with one of `openings`.
    """

    twin: State
    depth: int | None = None
    without: Sequence[bytes] = ()
    returns_differ: bool = False
    openings: Sequence[bytes] = ()


class StandIn(NamedTuple):
    """For a state that records what it reads: it acts like calling `inner` and resuming in `then`.

    That allows every token that the state does, and is exact unless a token holds `mark` twice.
    """

    inner: State
    then: State
    mark: bytes


class Literals(NamedTuple):
    """A state's moves, if it is not final and its edges only spell a few texts."""

    texts: list[bytes]
    calls: Sequence[tuple[Rule[Any], State]] = ()


class State:
    """A place in a rule. Read its moves as `state.moves or state.expand()`."""

    __slots__ = ("_distance", "key", "moves", "rule")

    def __init__(self, rule: Rule[Any], key: Any) -> None:
        self.rule = rule
        self.key = key
        self.moves: Moves | None = None
        self._distance: int | None = None

    def expand(self) -> Moves:
        rule = self.rule
        self.moves = moves = rule.expand(self.key)
        rule.cache.charge(rule, 200 + getsizeof(moves.edges) + 70 * len(moves.calls))
        return moves

    @property
    def is_final(self) -> bool:
        return self.moves.final if self.moves else self.rule.is_final(self)

    @property
    def distance(self) -> int:
        if self._distance is None:
            self._distance = self.rule.distance(self.key)
        return self._distance


def _size_of(key: Hashable) -> int:
    """In bytes. Containers inside it may be shared, so the rule that makes them must count them."""
    size = getsizeof(key)
    if isinstance(key, tuple) and len(key) < 8:
        for part in key:
            if type(part) in (int, bytes, str):
                size += getsizeof(part)
    return size


class Rule(Generic[Key]):
    """Subclasses give `expand` and `distance`; the other methods are optional refinements."""

    # A lexical rule never calls another, so whole vocabularies can be swept through it.
    lexical = False
    # A contextual rule is lexical and starts in `entry(...)`, which sees what else is expected.
    contextual = False
    # Whether a state's moves already include those that follow its calls to nullable rules.
    passes_nullable_calls = False
    # It reads text that may stand anywhere and means nothing, so samples hold little of it.
    ignored = False
    # Its bytes need not be UTF-8, so it could mistake a token's label for text.
    reads_any_byte = False
    # In bytes, if its keys are all of about one size. Otherwise each is measured.
    key_size = 0

    def __init__(self, start: Key, cache: Cache, name: str | None = None) -> None:
        """`cache` is SHARED for a rule that outlives its grammar, else that grammar's own."""
        self.name = name
        self.cache = cache
        self.start = State(self, start)
        self._states: dict[Key, State] = {start: self.start}
        cache.used += 600  # Rules too are made on demand.

    def state(self, key: Key) -> State:
        state = self._states.get(key)
        if state is None:
            state = self._states[key] = State(self, key)
            self.cache.charge(self, 130 + (self.key_size or _size_of(key)))
        return state

    def expand(self, key: Key) -> Moves:
        raise NotImplementedError

    def distance(self, key: Key) -> int:
        """The fewest bytes from this state to the rule's return. Too low is slow, never wrong."""
        raise NotImplementedError

    @cached_property
    def min_length(self) -> int:
        return self.start.distance

    @cached_property
    def nullable(self) -> bool:
        """Whether the rule matches the empty text. Asked at its first call, so keep it cheap."""
        return self.min_length == 0

    @cached_property
    def top_down(self) -> bool:
        """Whether recursive descent may follow it: no left recursion, and no context to see."""
        return self.lexical and not self.contextual

    def is_final(self, state: State) -> bool:
        """Worth overriding where that is known without expanding the state."""
        return state.expand().final

    def literals(self, key: Key) -> Literals | None:
        """For masks, which then follow whole texts and need no state for each byte."""
        return None

    def names(self, key: Key) -> tuple[str, ...]:
        """What this state adds to the parse stack that users see."""
        return (self.name,) if self.name else ()

    def skim(self, key: Key, data: bytes, start: int) -> tuple[State | None, int] | None:
        """The state and offset after a run of edges that pass no call and no final state.

        A shortcut: it spares a state for each byte of a counted or a literal text. With None
        for the state, the run is refused somewhere.
        """
        return None

    def padding(self, key: Key) -> bytes:
        """The start of a shortest way to the return, if it is a long run that can be skimmed."""
        return b""

    def likely_byte(self, key: Key) -> int | None:
        """A guess at what comes next where there is a choice, for drafts."""
        return None

    def likeness(self, key: Key, horizon: int) -> Likeness | None:
        """No token is longer than `horizon` bytes."""
        return None

    def awaits_text(self, key: Key) -> bool:
        """As a guard, whether this state voids the return if the text ends here."""
        return False

    def stand_in(self, key: Key) -> StandIn | None:
        return None

    def entry(self, expected: Collection[Rule[Any]]) -> State:
        return self.start

    def first_bytes(self) -> Collection[int]:
        """What any of its entries can read."""
        return (self.start.moves or self.start.expand()).edges

    def forget(self) -> None:
        states, self._states = self._states, {self.start.key: self.start}
        for state in list(states.values()):
            state.moves = None


class _Finished(Rule[str]):
    top_down = True

    def expand(self, key: str) -> Moves:
        return Moves({}, final=True)

    def distance(self, key: str) -> int:
        return 0


# Resuming in TAIL makes a tail call: the callee takes over the caller's place on the stack.
TAIL = _Finished("tail", SHARED).start
# What the start rule returns to.
END = _Finished("end", SHARED).start

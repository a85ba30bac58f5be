"""What the rules of one schema have in common: its values, and what is asked of a container."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from gramdec.cache import Cache
from gramdec.pda.rule import Moves, Rule, State
from gramdec.schema.rules.objects.syntax import ObjectSyntax
from gramdec.schema.rules.punctuation import array_marks
from gramdec.schema.rules.recording.leaves import Candidates
from gramdec.schema.rules.recording.liveness import Liveness
from gramdec.schema.rules.recording.unseen import UnseenRule
from gramdec.schema.shapes import Shape, StringSpec, Term
from gramdec.schema_options import SchemaOptions

# The length of what has no text at all. Sums that reach it stay at or above it.
NEVER = 1 << 400

T = TypeVar("T")
Calls = list[tuple[Rule[Any], State]]


class Scalar(NamedTuple):
    """Where a scalar or a key starts and, for a string of many texts, the byte that closes it."""

    start: State
    closing: bytes | None = None
    takes_zeros: bool = False  # Whether a number among its texts may be written as 1.0 or 1.50.


class Slot(NamedTuple):
    """A place for a member's value. `then` takes its leaves, and refuses one of the `taken`."""

    value: Value
    then: Callable[[bytes], State | None]
    taken: Candidates = ()
    key: bytes | None = None  # If the schema names it.


class KeySlot(NamedTuple):
    """A place for a key that the schema does not name. `then` takes its text."""

    scalar: Scalar
    then: Callable[[bytes], State | None]
    taken: Candidates


class NextMember(NamedTuple):
    """A member that may come next. `then` takes its leaves and gives the progress after it."""

    key: bytes | None
    overhead: int  # The bytes before its value, with a comma.
    value: Value
    cost_after: int
    then: Callable[[bytes], Any]


def always(result: T) -> Callable[[bytes], T]:
    """A `then` that does not depend on what was read."""
    return lambda _: result


class Measured(Rule[Any]):
    """A rule whose own length depends on that of the values inside."""

    nullable = False
    top_down = True
    length = NEVER
    # Whether its length depends on more of the inner values than their own lengths.
    looks_deeper = False

    def measure(self) -> int:
        """From the inner values' lengths so far. It is asked again until they stop falling."""
        raise NotImplementedError

    def inner_values(self) -> list[Value]:
        raise NotImplementedError


class Container(Measured):
    """An array or an object. Its *progress* is what it must know of the members so far."""

    is_object = False

    @property
    def first_progress(self) -> Any:
        raise NotImplementedError

    def cost(self, progress: Any) -> int:
        """The bytes of the members still needed, each with the comma before it."""
        raise NotImplementedError

    def length_with(self, cost: int) -> int:
        """That of the whole, if this is the cost of all its members."""
        raise NotImplementedError

    def may_close(self, progress: Any) -> bool:
        raise NotImplementedError

    def next_members(self, progress: Any, most: int) -> Iterator[NextMember]:
        """Enough of the next members to reach `most` distinct values, if there are so many."""
        raise NotImplementedError

    @property
    def start_without_repeats(self) -> State:
        """From where no key can come twice."""
        return self.start

    def moves_and_slots(self, key: Any) -> tuple[Moves, Sequence[Slot | KeySlot]]:
        """A state's moves through marks and named keys, and apart from them, what else it reads."""
        raise NotImplementedError

    def inevitable_member(self, key: Any) -> State | None:
        """The state after a key that must come, and may as well come next."""
        return None


class Value:
    """A term's alternatives, which of them can be satisfied, and how short each can be."""

    def __init__(self, term: Term) -> None:
        self.term = term
        self.scalars: list[Rule[Any]] = []
        self.containers: list[Measured] = []
        self.length = NEVER

    def add_scalars(self, rules: list[Rule[Any]]) -> None:
        self.scalars += rules
        self.length = min([self.length, *(rule.min_length for rule in rules)])

    @property
    def exists(self) -> bool:
        return self.length < NEVER

    @property
    def possible_containers(self) -> list[Container]:
        return [one for one in self.containers if isinstance(one, Container) and one.length < NEVER]

    @property
    def rules(self) -> list[Rule[Any]]:
        return [*self.scalars, *(rule for rule in self.containers if rule.length < NEVER)]


class Compiler(NamedTuple):
    """What rules ask of the builder. Only unique items do so after they have been measured."""

    value: Callable[[Term], Value]
    shape: Callable[[Term], Shape]
    # A term's scalars, in the spelling where equal values have equal text.
    canonical_scalars: Callable[[Term], list[Scalar]]
    # The state after a key's opening, if there is such a key.
    key_contents: Callable[[StringSpec, ObjectSyntax], State | None]
    # Counts work against the limit on compiling.
    spend: Callable[[int], None]


class Context:
    """What the rules of one schema share."""

    def __init__(self, options: SchemaOptions, cache: Cache, compiler: Compiler) -> None:
        self.options, self.cache, self.compiler = options, cache, compiler
        self.marks = array_marks(options.whitespace)

    @cached_property
    def unseen(self) -> UnseenRule:
        return UnseenRule(self.cache)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.cache)

"""A term's values: its alternatives, which of them can be satisfied, and how short each can be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gramdec.pda.cache import Cache
from gramdec.pda.rule import Rule, State
from gramdec.schema.rules.punctuation import Punctuation
from gramdec.schema.shapes import Shape, StringSpec, Term
from gramdec.schema_options import SchemaOptions

# The length of what has no text at all. Sums that reach it stay at or above it.
NEVER = 1 << 400


class Container(Rule[Any]):
    """An array or an object, whose own length depends on that of the values inside."""

    nullable = False
    length = NEVER

    def measure(self) -> int:
        """From the inner values' lengths so far. It is asked again until they stop falling."""
        raise NotImplementedError

    def inner_values(self) -> list[Value]:
        raise NotImplementedError


class Value:
    def __init__(self, term: Term) -> None:
        self.term = term
        self.scalars: list[Rule[Any]] = []
        self.containers: list[Container] = []
        self.length = NEVER

    @property
    def exists(self) -> bool:
        return self.length < NEVER

    @property
    def rules(self) -> list[Rule[Any]]:
        return [*self.scalars, *(rule for rule in self.containers if rule.length < NEVER)]


@dataclass(frozen=True)
class Context:
    """What the rules of one schema have in common."""

    options: SchemaOptions
    marks: Punctuation
    cache: Cache
    value: Callable[[Term], Value]
    shape: Callable[[Term], Shape]
    # The scalar rules of a term, in the spelling where equal values have equal text.
    canonical_rules: Callable[[Term], list[Rule[Any]]]
    # The state after a key's opening quote, if there is such a key.
    key_contents: Callable[[StringSpec], State | None]

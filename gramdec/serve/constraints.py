"""A request's constraints as plain values, under which their compiled grammars are cached."""

from dataclasses import dataclass
from functools import lru_cache

from gramdec.grammar import Grammar, compile_inline
from gramdec.serve.errors import blaming

CACHED_GRAMMARS = 32


@dataclass(frozen=True)
class Constraint:
    kind: str
    text: str
    param: str  # Where it stood in the request.
    is_worth_showing: bool = False


ANY_TEXT = Constraint("regex", "(?s).*", "messages")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str | None
    parameters: Constraint


@dataclass(frozen=True)
class Toolbox:
    tools: tuple[Tool, ...]
    is_required: bool
    in_parallel: bool


def compile_constraint(constraint: Constraint) -> Grammar:
    with blaming(constraint.param):
        return Grammar(compile_inline(constraint.kind, constraint.text))


cached_constraint = lru_cache(CACHED_GRAMMARS)(compile_constraint)

"""What callers give as a constraint, made into a `Grammar`. Recent ones are compiled only once."""

import json
import time
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of, warned
from gramdec.pda.patterns import compile_choices
from gramdec.schema.quotes.binding import is_awaiting_source, no_source, with_source
from gramdec.schema.types.compile import compile_schema_or_type, is_type, string_members
from gramdec.schema_options import SchemaOptions
from gramdec.values.bare import Bare

_KEPT_GRAMMARS = 64
_KEPT_SOURCES = 16
# A type is compiled anew after this long, as `PastDate` and its like depend on the clock.
_TYPE_SECONDS = 15 * 60


def grammar_for(constraint: Any, source: str | None = None) -> Grammar:
    """For a `Grammar`, a schema as a dict, or a Python type. Quotes are taken from `source`.

    A `Literal` or `Enum` of strings is answered bare. A grammar that has a source keeps it.
    """
    grammar = without_source(constraint)
    if not needs_source(grammar):
        return grammar
    if not isinstance(source, str):
        raise no_source()
    return _with_source(grammar, source)


def needs_source(constraint: Any) -> bool:
    """Whether the constraint has quotes, and no source of its own for them."""
    return is_awaiting_source(automaton_of(without_source(constraint)))


@lru_cache(maxsize=_KEPT_SOURCES)
def _with_source(grammar: Grammar, source: str) -> Grammar:
    return Grammar(with_source(automaton_of(grammar), source))


@dataclass(frozen=True)
class _Keyed:
    """A constraint that is cached under another value."""

    key: Hashable
    constraint: Any = field(compare=False)


def without_source(constraint: Any) -> Grammar:
    """Its grammar, whose quotes may yet need a source."""
    if isinstance(constraint, Grammar):
        return constraint
    if not (isinstance(constraint, dict) or is_type(constraint)):
        raise GramdecError(
            "a constraint is a Grammar, a schema as a dict, or a Python type,"
            f" not {type(constraint).__name__}; see Grammar.load"
        )
    try:
        key = _type_key(constraint) if is_type(constraint) else json.dumps(constraint)
        hash(key)
    except (TypeError, ValueError, RecursionError):
        return _compile(constraint)
    return _compile_once(_Keyed(key, constraint))


def _type_key(kind: Any) -> Hashable:
    # Unions that differ only in their order are equal, but are not described alike.
    return kind, repr(kind), time.time() // _TYPE_SECONDS


@lru_cache(maxsize=_KEPT_GRAMMARS)
def _compile_once(keyed: _Keyed) -> Grammar:
    return _compile(keyed.constraint)


def _compile(constraint: Any) -> Grammar:
    if is_type(constraint) and (members := string_members(constraint)):
        return Grammar(
            replace(compile_choices(members), parse_value=Bare(members), format="choices")
        )
    automaton = compile_schema_or_type(constraint, SchemaOptions())
    return warned(replace(automaton, format="schema"))

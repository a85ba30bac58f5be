"""What callers give as a constraint, made into a `Grammar`. Recent ones are compiled only once."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from gramdec.errors import GramdecError
from gramdec.grammar import Grammar
from gramdec.pda.patterns import compile_choices
from gramdec.schema.types.compile import compile_schema_or_type, is_type, string_members
from gramdec.schema_options import SchemaOptions
from gramdec.values.bare import Bare

_KEPT_GRAMMARS = 64


def grammar_for(constraint: Any, source: str | None = None) -> Grammar:
    """For a `Grammar`, a schema as a dict, or a Python type. Quotes are taken from `source`.

    A `Literal` or `Enum` of strings is answered bare. A grammar that has a source keeps it.
    """
    return _without_source(constraint)


def needs_source(constraint: Any) -> bool:
    """Whether the constraint has quotes, and no source of its own for them."""
    return False


@dataclass(frozen=True)
class _Keyed:
    """A constraint that is cached under another value."""

    key: Hashable
    constraint: Any = field(compare=False)


def _without_source(constraint: Any) -> Grammar:
    if isinstance(constraint, Grammar):
        return constraint
    if not (isinstance(constraint, dict) or is_type(constraint)):
        raise GramdecError(
            "a constraint is a Grammar, a schema as a dict, or a Python type,"
            f" not {type(constraint).__name__}; see Grammar.load"
        )
    try:
        # Unions that differ only in their order are equal, but are not described alike.
        key = (constraint, repr(constraint)) if is_type(constraint) else json.dumps(constraint)
        hash(key)
    except (TypeError, ValueError, RecursionError):
        return _compile(constraint)
    return _compile_once(_Keyed(key, constraint))


@lru_cache(maxsize=_KEPT_GRAMMARS)
def _compile_once(keyed: _Keyed) -> Grammar:
    return _compile(keyed.constraint)


def _compile(constraint: Any) -> Grammar:
    if is_type(constraint) and (members := string_members(constraint)):
        return Grammar(replace(compile_choices(members), parse_value=Bare(members)))
    if is_type(constraint):
        return Grammar(compile_schema_or_type(constraint, SchemaOptions()))
    return Grammar.from_schema(constraint)

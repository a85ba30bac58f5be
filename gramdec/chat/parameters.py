"""A tool's schema compiled. Unless the tool is strict, a wrong keyword is dropped and named."""

import copy
from functools import reduce
from typing import Any, NamedTuple

from gramdec import limits
from gramdec.errors import GrammarError
from gramdec.pda.automaton import Automaton
from gramdec.schema.compile import compile_schema
from gramdec.schema.read.pointer import extended, steps
from gramdec.schema_options import SchemaOptions


class Enforced(NamedTuple):
    """`schema` is without the wrong keywords. `dropped` points to those and to unsupported ones."""

    schema: dict[str, Any]
    automaton: Automaton
    dropped: tuple[str, ...]


def enforce(schema: dict[str, Any], options: SchemaOptions) -> Enforced:
    wrong: list[str] = []
    while True:
        try:
            automaton = compile_schema(schema, options)
        except GrammarError as error:
            may_drop = options.lenient and len(wrong) < limits.DROPPED_KEYWORDS
            if not (may_drop and type(error) is GrammarError and error.pointer):
                raise
            schema = schema if wrong else copy.deepcopy(schema)
            if not (pointer := _drop(schema, error.pointer)) or pointer in wrong:
                raise
            wrong.append(pointer)
        else:
            return Enforced(schema, automaton, (*wrong, *(at for _, at in automaton.dropped)))


def _drop(schema: dict[str, Any], pointer: str) -> str:
    """The last key on the pointer's way is dropped, and its own pointer returned."""
    keys, value = steps(pointer), list[Any]([schema])
    try:
        for key in keys:
            value.append(value[-1][int(key) if isinstance(value[-1], list) else key])
    except (LookupError, TypeError, ValueError):
        return ""
    depth = max(index for index in range(len(keys)) if isinstance(value[index], dict))
    if depth and keys[depth - 1] == "properties":
        value[depth][keys[depth]] = {}  # An argument that is not declared could not be written.
    else:
        del value[depth][keys[depth]]
    return reduce(extended, keys[: depth + 1], "")

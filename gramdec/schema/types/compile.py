"""From a schema or a Python type to an automaton."""

import json
from dataclasses import replace
from typing import Any, ForwardRef

from gramdec.errors import GrammarError
from gramdec.pda.automaton import Automaton
from gramdec.schema.compile import compile_schema
from gramdec.schema_options import SchemaOptions


def is_type(value: Any) -> bool:
    """A class, or what `typing` and its like make of classes, such as `list[int] | None`."""
    if isinstance(value, str | ForwardRef):  # Pydantic would evaluate it.
        return False
    homes = ("typing", "typing_extensions")
    return isinstance(value, type | type(int | str) | type(list[int])) or (
        type(value).__module__ in homes
    )


def compile_schema_or_type(schema: Any, options: SchemaOptions) -> Automaton:
    """A type's sentences are those that it takes, and their value is an instance of it."""
    if not is_type(schema):
        return compile_schema(schema, options)
    adapter, described = _adapted(schema)
    return replace(
        compile_schema(described, options),
        describe_schema=lambda: json.dumps(described, ensure_ascii=False),
        parse_value=adapter.validate_json,
    )


def string_members(kind: Any) -> dict[str, Any] | None:
    """For a `Literal` or `Enum` of strings, what each of the strings stands for."""
    adapter, described = _adapted(kind)
    strings = []
    for branch in described.get("anyOf", [described]):
        if "$ref" in branch:
            branch = described["$defs"][branch["$ref"].rpartition("/")[2]]
        strings += branch.get("enum", [branch.get("const")])
    if not all(isinstance(string, str) for string in strings):
        return None
    try:
        return {string: adapter.validate_json(json.dumps(string)) for string in strings}
    except ValueError:  # A validator of the user's, which then speaks when the value is read.
        return None


def _adapted(kind: Any) -> tuple[Any, dict[str, Any]]:
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(kind)
        return adapter, adapter.json_schema()
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        reason = str(error).partition("\n")[0]
        name = kind.__name__ if isinstance(kind, type) else kind
        raise GrammarError(f"{name} has no JSON Schema: {reason}") from error

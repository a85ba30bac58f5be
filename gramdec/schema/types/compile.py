"""From a schema or a Python type to an automaton."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ForwardRef

from gramdec.errors import GrammarError, UnsupportedError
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


def compile_schema_or_type(
    schema: Any, options: SchemaOptions, *, only_warns: bool = False
) -> Automaton:
    """A type takes each of its sentences, and makes their value.

    The model is told Pydantic's own schema, which is far shorter than the one that is enforced.
    What no grammar can promise of a type is refused, unless this `only_warns`.
    """
    if not is_type(schema):
        return compile_schema(schema, options)
    from pydantic import TypeAdapter

    from gramdec.schema.types.exact import UNENFORCED, ExactSchema

    with _explained(schema):
        adapter = TypeAdapter(schema)
        exact = adapter.json_schema(schema_generator=ExactSchema)
        described = json.dumps(adapter.json_schema(), ensure_ascii=False)
    refusals = [
        UnsupportedError(f"{reason} cannot be enforced", pointer=pointer)
        for pointer, reason in _marked(exact, UNENFORCED)
    ]
    if refusals and not (options.lenient or only_warns):
        raise refusals[0]
    automaton = compile_schema(exact, options)
    doubts = (f"{refusal}; dropped, so the type may refuse an answer" for refusal in refusals)
    # The branches of the exact schema are ours, and mean nothing to the type's author.
    others = (warning for warning in automaton.warnings if "this branch can" not in warning)
    return replace(
        automaton,
        warnings=(*doubts, *others),
        describe_schema=lambda: described,
        parse_value=adapter.validate_json,
    )


def string_members(kind: Any) -> dict[str, Any] | None:
    """For a `Literal` or `Enum` of strings, or a union of such, what each string stands for."""
    from pydantic import TypeAdapter

    with _explained(kind):
        adapter = TypeAdapter(kind)
        described = adapter.json_schema()
    strings = []
    for branch in described.get("anyOf", [described]):
        if "$ref" in branch:
            branch = described.get("$defs", {}).get(branch["$ref"].rpartition("/")[2], {})
        strings += branch.get("enum", [branch.get("const")])
    if not all(isinstance(string, str) for string in strings):
        return None
    try:
        return {string: adapter.validate_json(json.dumps(string)) for string in strings}
    except ValueError:  # A validator of the user's, which then speaks when the value is read.
        return None


@contextmanager
def _explained(kind: Any) -> Iterator[None]:
    from pydantic import PydanticUndefinedAnnotation, PydanticUserError
    from pydantic_core import SchemaError

    try:
        yield
    except (PydanticUserError, PydanticUndefinedAnnotation, SchemaError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        name = kind.__name__ if isinstance(kind, type) else kind
        raise GrammarError(f"{name} has no JSON Schema: {reason}") from error


def _marked(schema: Any, keyword: str) -> Iterator[tuple[str, str]]:
    """The pointer and value of each use of a keyword."""
    todo = [("", schema)]
    for pointer, value in todo:
        if isinstance(value, dict) and isinstance(value.get(keyword), str):
            yield pointer, value[keyword]
        if isinstance(value, dict | list):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                todo.append((f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}", member))

"""Which columns a schema's answers fill. They must be known before the first row is written."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.schema.read.pointer import steps

# The keys that lead to a column's value. The whole answer's path is empty.
Path = tuple[str, ...]

_BRANCHES = ("allOf", "anyOf", "oneOf")
_OPEN_TO_MORE_KEYS = ("additionalProperties", "patternProperties", "unevaluatedProperties")


def field_paths(schema: Any) -> list[Path]:
    """An object with named keys is spread over columns. Any other value takes one."""
    paths = list(islice(_paths(schema, [schema], (), frozenset()), limits.TABLE_COLUMNS + 1))
    if len(paths) > limits.TABLE_COLUMNS:
        raise LimitError(
            f"the schema has over {limits.TABLE_COLUMNS:,} fields (limit TABLE_COLUMNS);"
            " write JSON Lines instead"
        )
    return paths


def _paths(root: Any, schemas: list[Any], path: Path, above: frozenset[int]) -> Iterator[Path]:
    parts = _parts(root, schemas)
    members: dict[str, list[Any]] = {}
    objects = [part for part in parts if isinstance(part.get("properties"), dict)]
    for part in objects:
        for key, member in part["properties"].items():
            members.setdefault(key, []).append(member)
    own = frozenset(map(id, objects))
    if not members or own <= above or not all(map(_is_only_named_keys, parts)):
        yield path
        return
    for key, alternatives in members.items():
        yield from _paths(root, alternatives, (*path, key), above | own)


def _parts(root: Any, schemas: list[Any]) -> list[dict[str, Any]]:
    """These schemas, and all that they bring to bear on the same value."""
    parts: dict[int, dict[str, Any]] = {}
    todo = schemas[::-1]
    while todo:
        part = todo.pop()
        if isinstance(part, dict) and id(part) not in parts:
            parts[id(part)] = part
            inner = [_target(root, part.get("$ref")), part.get("then"), part.get("else")]
            inner += [branch for key in _BRANCHES for branch in part.get(key, ())]
            todo += reversed(inner)
    return list(parts.values())


def _target(root: Any, reference: Any) -> Any:
    """Only by a pointer. What other references lead to comes out as JSON."""
    if not (isinstance(reference, str) and reference.partition("/")[0] == "#"):
        return None
    for key in steps(unquote(reference)):
        if isinstance(root, list):
            root = {str(index): item for index, item in enumerate(root)}
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _is_only_named_keys(part: dict[str, Any]) -> bool:
    stated = part.get("type", [])
    types = {str(name).lower() for name in ([stated] if isinstance(stated, str) else stated)}
    is_open = any(part.get(keyword, False) is not False for keyword in _OPEN_TO_MORE_KEYS)
    return types <= {"object", "null"} and not (is_open and "properties" not in part)

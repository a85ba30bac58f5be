"""What a set asks of its items and a dict of its keys, told from Pydantic's core schemas."""

from collections.abc import Iterator, Mapping
from typing import Any

CoreSchema = Mapping[str, Any]

_MAY_BE_UNHASHABLE = {"any", "list", "deque", "set", "dict", "ordered-dict", "typed-dict"}
# Different JSON values of these are different in Python too, unlike "1.0" and "1" as decimals.
_FAITHFUL = {"int", "float", "bool", "str", "date", "literal", "enum"}
_WRAPPERS = {"nullable", "tuple", "definition-ref"}
_REWRITES = ("to_lower", "to_upper", "strip_whitespace")


def are_hashable(items: CoreSchema, definitions: Mapping[str, CoreSchema]) -> bool:
    for part in _parts(items, definitions):
        kind = part.get("cls")
        if kind and kind.__hash__ is None:
            return False
        if part["type"] in _MAY_BE_UNHASHABLE and not _has_own_hash(items, definitions):
            return False
    return True


def stay_distinct(
    members: CoreSchema, definitions: Mapping[str, CoreSchema], config: Mapping[str, Any]
) -> bool:
    """Whether as many come out of validation as went in."""
    return all(
        part["type"] in _FAITHFUL | _WRAPPERS
        and not any(part.get(name, config.get(f"str_{name}")) for name in _REWRITES)
        for part in _parts(members, definitions)
    )


def _has_own_hash(items: CoreSchema, definitions: Mapping[str, CoreSchema]) -> bool:
    """A class that is not frozen has no hash of its fields, so any that it has is its author's."""
    outer = definitions.get(items.get("schema_ref", ""), items)
    is_frozen = outer.get("frozen") or getattr(outer.get("cls"), "model_config", {}).get("frozen")
    return "cls" in outer and not is_frozen


def _parts(schema: CoreSchema, definitions: Mapping[str, CoreSchema]) -> Iterator[CoreSchema]:
    """It and all the schemas within it."""
    todo: list[Any] = [schema]
    unseen = dict(definitions)
    for part in todo:
        if isinstance(part, list | tuple):
            todo += part
        elif isinstance(part, dict):
            yield part
            todo.append(unseen.pop(part.get("schema_ref", ""), None))
            for inner in map(part.get, ("fields", "choices")):
                todo.append(list(inner.values()) if isinstance(inner, dict) else inner)
            todo += [part.get("schema"), part.get("items_schema")]

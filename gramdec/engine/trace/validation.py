"""From a trace's JSON to its records, checked against the records' own type annotations."""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from gramdec.engine.options import Options, checked, known
from gramdec.errors import GramdecError

Record = TypeVar("Record")

_NAMES = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}
_LARGEST = 2**53


def read_record(kind: type[Record], value: Any, path: str = "") -> Record:
    """Unknown fields are skipped, so that a later release can add some within a version."""
    if not isinstance(value, dict):
        raise _wrong(path, "a JSON object")
    found = {}
    for name, annotation, is_required in _fields(cast(type, kind)):
        place = f"{path}.{name}" if path else name
        if name in value:
            found[name] = _read(annotation, value[name], place)
        elif is_required:
            raise GramdecError(f"'{place}' is missing")
    return kind(**found)


@cache
def _fields(kind: type) -> list[tuple[str, Any, bool]]:
    hints = get_type_hints(kind)
    return [
        (f.name, hints[f.name], f.default is f.default_factory is MISSING) for f in fields(kind)
    ]


def _read(kind: Any, value: Any, path: str) -> Any:
    if kind in _NAMES:
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise _wrong(path, _NAMES[kind])
        if kind in (int, float) and not 0 <= value <= _LARGEST:
            raise _wrong(path, f"{_NAMES[kind]} between 0 and 2^53")
        return value
    if kind is Options:
        if not isinstance(value, dict):
            raise _wrong(path, "a JSON object")
        return checked(known(value))
    if isinstance(kind, type) and is_dataclass(kind):
        return read_record(kind, value, path)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        assert arguments[1:] == (NoneType,)
        return None if value is None else _read(arguments[0], value, path)
    if origin is Literal:
        if value not in arguments:
            raise _wrong(path, f"one of {', '.join(arguments)}")
        return value
    if not isinstance(value, list):
        raise _wrong(path, "a list")
    return tuple(_read(arguments[0], item, f"{path}[{index}]") for index, item in enumerate(value))


def _wrong(path: str, wanted: str) -> GramdecError:
    return GramdecError(f"'{path}' must be {wanted}" if path else f"the line must be {wanted}")

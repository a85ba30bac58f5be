"""Takes a JSON object of a request apart, and refuses by name whatever is left over."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from gramdec.decode.options import check_number
from gramdec.serve.errors import ApiError, blaming

Kind = TypeVar("Kind")

_KIND_NAMES = {str: "a string", bool: "true or false", list: "an array", dict: "an object"}


class Fields:
    """A field that is null counts as left out."""

    def __init__(self, value: Any, path: str = "") -> None:
        if not isinstance(value, dict):
            raise ApiError(f"{path or 'the body'} must be an object", path or None)
        self._left = {name: item for name, item in value.items() if item is not None}
        self._path = path

    def path(self, name: str) -> str:
        return f"{self._path}.{name}" if self._path else name

    def error(self, name: str, problem: str, code: str | None = None) -> ApiError:
        return ApiError(f"{self.path(name)} {problem}", self.path(name), code=code)

    def take(self, name: str, default: Any = None) -> Any:
        return self._left.pop(name, default)

    def optional(self, name: str, kind: type[Kind]) -> Kind | None:
        value = self.take(name)
        if value is not None and not isinstance(value, kind):
            raise self.error(name, f"must be {_KIND_NAMES[kind]}")
        return value

    def required(self, name: str, kind: type[Kind]) -> Kind:
        value = self.optional(name, kind)
        if value is None:
            raise self.error(name, "is required")
        return value

    def one_of(self, name: str, known: tuple[str, ...], default: str | None = None) -> str:
        value = self.take(name, default)
        if value not in known:
            raise self.error(name, f"must be {' or '.join(map(repr, known))}, not {value!r:.80}")
        return str(value)

    def number(
        self, name: str, default: Any, least: float = 0, most: float = math.inf, whole: bool = False
    ) -> Any:
        if name in self._left:
            with blaming(self.path(name)):
                check_number(name, self._left[name], least=least, most=most, whole=whole)
        return self.take(name, default)

    def within(self, name: str) -> "Fields":
        return Fields(self.required(name, dict), self.path(name))

    def each(self, name: str) -> list["Fields"]:
        items = self.optional(name, list) or []
        return [Fields(item, f"{self.path(name)}[{index}]") for index, item in enumerate(items)]

    def finish(self, harmless: Iterable[str] = (), neutral: Mapping[str, Any] = {}) -> None:
        """`harmless` fields change no answer; `neutral` ones change none at the given value."""
        for name, value in self._left.items():
            if name not in harmless and (name not in neutral or value != neutral[name]):
                raise self.error(name, "is not supported", "unsupported_parameter")

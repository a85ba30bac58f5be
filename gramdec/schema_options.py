"""The choices that a schema leaves open."""

from dataclasses import dataclass
from typing import Literal, get_args

from gramdec.errors import GramdecError

KeyOrder = Literal["schema", "any"]
Whitespace = Literal["flexible", "spaced", "compact"]


@dataclass(frozen=True)
class SchemaOptions:
    key_order: KeyOrder = "schema"
    extra_keys: bool = False
    whitespace: Whitespace = "flexible"
    lenient: bool = False

    def __post_init__(self) -> None:
        for name, kind in (("key_order", KeyOrder), ("whitespace", Whitespace)):
            if (value := getattr(self, name)) not in get_args(kind):
                known = ", ".join(get_args(kind))
                raise GramdecError(f"unknown {name} {value!r}; choose from {known}")

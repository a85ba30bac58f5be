"""An annotated Python function as a tool's definition. The function is never called."""

import inspect
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from gramdec import limits
from gramdec.errors import GramdecError


class _Untitled(GenerateJsonSchema):
    """A title only repeats the argument's name, at the cost of tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def describe_function(function: Callable[..., Any]) -> dict[str, Any]:
    """Its docstring is the description. A Pydantic model or a dataclass serves as well."""
    describe = _describe if isinstance(function, Hashable) else _describe.__wrapped__
    return describe(function)


@lru_cache(maxsize=limits.TOOLS)
def _describe(function: Any) -> dict[str, Any]:
    name = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise GramdecError("a function needs a name of its own to be a tool")
    try:
        parameters = pydantic.TypeAdapter(function).json_schema(schema_generator=_Untitled)
    except (pydantic.PydanticUserError, NameError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise GramdecError(f"the arguments of {name} have no JSON Schema: {reason}") from error
    if parameters.get("type", "object") != "object":
        raise GramdecError(f"every argument of {name} must be one that can be given by name")
    for repeated in ("title", "description"):
        parameters.pop(repeated, None)
    description = inspect.cleandoc(function.__doc__ or "")
    return {"type": "function", "name": name, "description": description, "parameters": parameters}

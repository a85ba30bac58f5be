"""The base of the request models, and their failures as errors that name the field."""

from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, from_json

from gramdec.serve.errors import ApiError
from gramdec.text import encoding_of

Model = TypeVar("Model", bound=BaseModel)

BY_TYPE = Field(discriminator="type")

_PROBLEMS = {
    "extra_forbidden": "is not supported",
    "missing": "is required",
    "union_tag_not_found": "is required",
    "bool_type": "must be true or false",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
    "string_type": "must be a string",
    "list_type": "must be an array",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "too_short": "must hold at least one entry",
    "literal_error": "must be {expected}, not {input!r:.80}",
    "union_tag_invalid": "must be one of {expected_tags}, not {tag!r:.80}",
    "value_error": "{error}",
}


class Fields(BaseModel):
    """An object of a request. A null counts as left out, and an unknown field is refused."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # Fields that change no answer, and fields that change none at the given value.
    hints: ClassVar[frozenset[str]] = frozenset()
    neutral: ClassVar[dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _drop_what_changes_nothing(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {
            name: item
            for name, item in value.items()
            if item is not None and name not in cls.hints and item != cls.neutral.get(name)
        }


class Echoed(Fields):
    """Part of a history. Clients send replies back whole, so other fields are passed over."""

    model_config = ConfigDict(extra="ignore")


def text_as_part(kind: str) -> BeforeValidator:
    """For content that is a string or an array of parts."""

    def as_parts(value: Any) -> Any:
        if not isinstance(value, str | list):
            raise ValueError("must be a string or an array")
        return [{"type": kind, "text": value}] if isinstance(value, str) else value

    return BeforeValidator(as_parts)


def _schema(value: Any) -> Any:
    if not isinstance(value, dict | bool):
        raise ValueError("must be a JSON Schema")
    return value


Schema = Annotated[Any, BeforeValidator(_schema)]


def read_body(model: type[Model], body: bytes) -> Model:
    try:
        value = from_json(body.decode(encoding_of(body)), allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(f"the body is not JSON: {error}") from None
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise _refusal(error.errors(include_url=False)[0], value) from None


def _refusal(error: ErrorDetails, body: Any) -> ApiError:
    kind, facts = error["type"], error.get("ctx", {})
    param = _param(error["loc"], body)
    if kind.startswith("union_tag"):
        param += "." + facts["discriminator"].strip("'")
    if kind in _PROBLEMS:
        problem = _PROBLEMS[kind].format(input=error["input"], **facts)
    else:
        problem = f"is wrong: {error['msg']}"
    code = "unsupported_parameter" if kind == "extra_forbidden" else None
    return ApiError(f"{param or 'the body'} {problem}", param or None, code=code)


def _param(location: tuple[int | str, ...], value: Any) -> str:
    """Pydantic's location also names each union's member, which is no part of the request."""
    path, may_be_member = "", False
    for step in location:
        if isinstance(step, int):
            if isinstance(value, list):
                path, value = f"{path}[{step}]", value[step]
        elif not isinstance(value, dict):
            break
        elif may_be_member and step == value.get("type", "message"):
            may_be_member = False
            continue
        else:
            path, value = f"{path}.{step:.80}", value.get(step)
        may_be_member = True
    return path.removeprefix(".")

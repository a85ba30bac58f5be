"""What OpenAI's two APIs spell alike."""

from typing import Any, Literal

from pydantic import BeforeValidator, Field

from gramdec.serve.body import Fields, Schema
from gramdec.serve.query import Constraint, Json

OPENAI_HINTS = frozenset(
    {
        *("guided_decoding_backend", "prompt_cache_key", "prompt_cache_options"),
        *("prompt_cache_retention", "safety_identifier", "service_tier", "user"),
    }
)


def _mode_as_object(value: Any) -> Any:
    if not isinstance(value, dict) and value not in ("auto", "required", "none"):
        raise ValueError("must be 'auto', 'required', 'none' or an object")
    return {"type": value} if isinstance(value, str) else value


MODE_AS_OBJECT = BeforeValidator(_mode_as_object)


class ToolMode(Fields):
    """A `tool_choice` that is a string."""

    type: Literal["auto", "required", "none"] = "auto"


class Function(Fields):
    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool = False


class GrammarText(Fields):
    """The grammar of a custom tool's input."""

    syntax: Literal["lark", "regex"]
    definition: str


class AllowedTools(Fields):
    mode: Literal["auto", "required"]
    tools: list[Json]


class TextFormat(Fields):
    type: Literal["text"] = "text"

    def constraint(self, param: str) -> None:
        return None


class ObjectFormat(Fields):
    """llama.cpp adds the `schema`."""

    type: Literal["json_object"]
    schema_: Schema = Field(None, alias="schema")

    def constraint(self, param: str) -> Constraint:
        if self.schema_ is None or self.schema_ == {}:
            return Constraint.any_object(param)
        return Constraint.of_schema(self.schema_, param)


class NamedSchema(Fields):
    """The schema is enforced whatever `strict` says."""

    name: str = "answer"
    description: str | None = None
    schema_: Schema = Field(alias="schema")
    strict: bool = False

    def constraint(self, param: str) -> Constraint:
        return Constraint.of_schema(self.schema_, param, self.description)


def as_sent(fields: Fields) -> Json:
    return fields.model_dump(by_alias=True, exclude_none=True)


def choice_as_sent(choice: Fields) -> str | Json:
    return choice.type if isinstance(choice, ToolMode) else as_sent(choice)

"""What a request asks of the model, in no API's spelling. Nothing here is compiled or tokenised."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

Json = dict[str, Any]

_ANY_OBJECT = {"type": "object", "additionalProperties": True}


@dataclass(frozen=True)
class Constraint:
    """A constraint as plain values, under which its grammar is cached."""

    kind: str  # A grammar format, or "grammar" for any dialect of rules.
    text: str
    param: str  # Where it stood in the request.
    is_worth_showing: bool = False

    @classmethod
    def of_schema(cls, schema: Any, param: str, description: str | None = None) -> Self:
        """`schema` is a value, or its JSON text."""
        if description and isinstance(schema, dict):
            schema = {"description": description} | schema
        text = schema if isinstance(schema, str) else json.dumps(schema, ensure_ascii=False)
        return cls("schema", text, param, is_worth_showing=True)

    @classmethod
    def any_object(cls, param: str) -> Self:
        return cls("schema", json.dumps(_ANY_OBJECT), param)


@dataclass(frozen=True)
class Tools:
    """In OpenAI's spelling, which `gramdec.chat` reads."""

    definitions: Sequence[Json] = ()
    choice: str | Json = "auto"
    in_parallel: bool = True


@dataclass(frozen=True, kw_only=True)
class Query:
    """The one request that every API lowers to."""

    # Each is messages in the shape of Chat Completions or, with the option `raw`, text or ids.
    prompts: Sequence[list[Json] | str | list[int]]
    prompt_param: str
    options: Json  # The engine's.
    constraint: Constraint | None = None
    tools: Tools = field(default_factory=Tools)
    stop: Sequence[str] = ()
    samples: int = 1  # Of each prompt.
    wants_logprobs: bool = False
    may_shrink_budget: bool = False  # To what the context has room for, instead of a refusal.

    @property
    def answers(self) -> int:
        return len(self.prompts) * self.samples

"""The fields that every API takes: sampling, thinking, and each spelling of a constraint."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gramdec import limits
from gramdec.serve.body import Fields
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Constraint, Json

_MOST_STOPS = 16
_LONGEST_STOP = 256
# Chat templates know three efforts.
_NEAREST_EFFORT = {"minimal": "low", "xhigh": "high", "max": "high"}


def _stops(value: Any) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    if len(texts) > _MOST_STOPS or not all(
        isinstance(text, str) and 0 < len(text) <= _LONGEST_STOP for text in texts
    ):
        raise ValueError(f"must be up to {_MOST_STOPS} strings of 1 to {_LONGEST_STOP} characters")
    return texts


def _token_id(key: Any) -> int:
    if not (key.isascii() and key.isdigit() and len(key) < 10):
        raise ValueError("is no token id")
    return int(key)


def _few_tools(tools: list[Any]) -> list[Any]:
    if len(tools) > limits.TOOLS:
        raise ValueError(f"has more than {limits.TOOLS} entries (limit TOOLS)")
    return tools


FEW_TOOLS = AfterValidator(_few_tools)

Budget = Annotated[int, Field(ge=1)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Stops = Annotated[list[str], BeforeValidator(_stops)]
TopLogprobs = Annotated[int, Field(ge=0, le=20)]
_Bias = Annotated[float, Field(ge=-100, le=100)]
_TokenId = Annotated[int, BeforeValidator(_token_id)]


class StructuredOutputs(Fields):
    """vLLM's spelling of a constraint."""

    neutral: ClassVar[Json] = {
        "disable_any_whitespace": False,
        "disable_additional_properties": False,
    }

    json_: Any = Field(None, alias="json")
    json_object: bool = False
    regex: str | None = None
    choice: list[str] | None = None
    grammar: str | None = None


class Body(Fields):
    """A request for an answer."""

    model: str | None = None
    stream: bool = False

    temperature: float = Field(0.0, ge=0, le=100)
    top_p: float = Field(1.0, ge=0, le=1)
    top_k: int = Field(0, ge=-1)  # To vLLM, -1 is no limit.
    min_p: float = Field(0.0, ge=0, le=1)
    seed: int | None = None
    repetition_penalty: float | None = Field(None, ge=0, le=100)
    presence_penalty: float = Field(0.0, ge=-2, le=2)
    frequency_penalty: float = Field(0.0, ge=-2, le=2)
    logit_bias: dict[_TokenId, _Bias] | None = None

    grammar: str | None = None
    regex: str | None = None
    json_schema: Any = None
    structured_outputs: StructuredOutputs | None = None
    guided_json: Any = None
    guided_regex: str | None = None
    guided_choice: list[str] | None = None
    guided_grammar: str | None = None

    def sampling_options(self) -> Json:
        return {
            "temp": self.temperature,
            "top_p": self.top_p,
            # Here a top_p of 0 keeps the best token.
            "top_k": max(self.top_k, 0) if self.top_p else 1,
            "min_p": self.min_p,
            "seed": self.seed,
            "repetition_penalty": self.repetition_penalty,
            "presence_penalty": self.presence_penalty,
            "frequency_penalty": self.frequency_penalty,
            "logit_bias": self.logit_bias,
        }

    def one_constraint(self, *own: Constraint | None, stop_param: str = "") -> Constraint | None:
        """`own` come from the API's own fields. `stop_param` names stop strings, if any are set."""
        given = [*filter(None, own), *self._constraints()]
        if len(given) > 1:
            message = f"{given[1].param} cannot go with {given[0].param}: give one constraint"
            raise ApiError(message, given[1].param)
        if given and stop_param:
            message = f"{stop_param} cannot go with a constraint: it could cut the answer short"
            raise ApiError(message, stop_param)
        return given[0] if given else None

    def _constraints(self) -> Iterator[Constraint]:
        nested = self.structured_outputs or StructuredOutputs.model_validate({})
        for kind, param, value in (
            ("grammar", "grammar", self.grammar),
            ("regex", "regex", self.regex),
            ("schema", "json_schema", self.json_schema),
            ("schema", "guided_json", self.guided_json),
            ("regex", "guided_regex", self.guided_regex),
            ("choices", "guided_choice", self.guided_choice),
            ("grammar", "guided_grammar", self.guided_grammar),
            ("schema", "structured_outputs.json", nested.json_),
            ("regex", "structured_outputs.regex", nested.regex),
            ("choices", "structured_outputs.choice", nested.choice),
            ("grammar", "structured_outputs.grammar", nested.grammar),
        ):
            if value is None:
                continue
            if kind == "schema":
                yield Constraint.of_schema(value, param)
            else:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield Constraint(kind, text, param)
        if nested.json_object:
            yield Constraint.any_object("structured_outputs.json_object")


class ConversationBody(Body):
    """A request whose prompt goes through the chat template."""

    think_budget: int | None = Field(None, ge=0)
    chat_template_kwargs: Json = Field(default={})

    def template_options(
        self, effort: Effort | None, budget: int | None = None, *, think: bool = False
    ) -> Json:
        """Whether to think is decided by the effort, else `enable_thinking`, else a budget."""
        arguments = dict(self.chat_template_kwargs)
        is_enabled = arguments.pop("enable_thinking", None)
        if not isinstance(is_enabled, bool | None):
            param = "chat_template_kwargs.enable_thinking"
            raise ApiError(f"{param} must be true or false", param)
        budget = self.think_budget if budget is None else budget
        if effort is not None:
            think = effort != "none"
        elif not think:
            think = budget is not None if is_enabled is None else is_enabled
        if think and effort:
            arguments.setdefault("reasoning_effort", _NEAREST_EFFORT.get(effort, effort))
        return {
            "think": think,
            "think_budget": budget if think else None,
            "template_args": arguments,
        }

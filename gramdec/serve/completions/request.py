"""The bodies of `POST /v1/chat/completions` and `POST /v1/completions`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from gramdec import limits
from gramdec.serve.body import BY_TYPE, Echoed, Fields, text_as_part
from gramdec.serve.common_fields import (
    FEW_TOOLS,
    Body,
    Budget,
    ConversationBody,
    Effort,
    Stops,
    TopLogprobs,
)
from gramdec.serve.errors import ApiError
from gramdec.serve.openai_fields import (
    MODE_AS_OBJECT,
    OPENAI_HINTS,
    AllowedTools,
    Function,
    GrammarText,
    NamedSchema,
    ObjectFormat,
    TextFormat,
    ToolMode,
    as_sent,
    choice_as_sent,
)
from gramdec.serve.query import Constraint, Json, Query, Tools


class TextPart(Echoed):
    type: Literal["text"]
    text: str


class RefusalPart(Echoed):
    type: Literal["refusal"]
    text: str = Field(alias="refusal")


class CalledFunction(Echoed):
    name: str
    arguments: str = ""


class CalledCustom(Echoed):
    name: str
    input: str


class FunctionCall(Echoed):
    type: Literal["function"]
    id: str | None = None
    function: CalledFunction


class CustomCall(Echoed):
    type: Literal["custom"]
    id: str | None = None
    custom: CalledCustom


def _function_by_default(call: Any) -> Any:
    return call | {"type": call.get("type") or "function"} if isinstance(call, dict) else call


_Parts = Annotated[list[Annotated[TextPart | RefusalPart, BY_TYPE]], text_as_part("text")]
_Call = Annotated[FunctionCall | CustomCall, BY_TYPE, BeforeValidator(_function_by_default)]


class Message(Echoed):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: _Parts | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    name: str | None = None
    tool_call_id: str | None = None
    tool_calls: list[_Call] = Field(default=[])
    function_call: CalledFunction | None = None  # The spelling before `tool_calls`.

    def lowered(self, param: str) -> Json:
        if self.content is None and self.role != "assistant":
            raise ApiError(f"{param}.content is required", f"{param}.content")
        texts = [part.text for part in self.content or ()]
        extras = {
            "reasoning_content": self.reasoning_content or self.reasoning,
            "name": self.name,
            "tool_call_id": self.tool_call_id,
            "tool_calls": [as_sent(call) for call in self.tool_calls],
            "function_call": self.function_call and as_sent(self.function_call),
        }
        content = "\n".join(filter(None, [*texts, self.refusal]))
        return {"role": self.role, "content": content} | {k: v for k, v in extras.items() if v}


class FunctionTool(Fields):
    hints = frozenset({"cache_control"})

    type: Literal["function"]
    function: Function


class GrammarFormat(Fields):
    type: Literal["grammar"]
    grammar: GrammarText


class Custom(Fields):
    name: str
    description: str | None = None
    format: Annotated[TextFormat | GrammarFormat, BY_TYPE] = TextFormat()


class CustomTool(Fields):
    type: Literal["custom"]
    custom: Custom


class Named(Echoed):
    name: str


class FunctionChoice(Echoed):
    type: Literal["function"]
    function: Named


class CustomChoice(Echoed):
    type: Literal["custom"]
    custom: Named


class AllowedChoice(Fields):
    type: Literal["allowed_tools"]
    allowed_tools: AllowedTools


class SchemaFormat(Fields):
    type: Literal["json_schema"]
    json_schema: NamedSchema

    def constraint(self, param: str) -> Constraint:
        return self.json_schema.constraint(param)


class StreamOptions(Echoed):
    include_usage: bool = False


class CompletionsBody(Body):
    """What the two routes share."""

    hints = OPENAI_HINTS | {"cache_prompt", "metadata", "prediction", "store", "verbosity"}
    neutral: ClassVar[Json] = {"best_of": 1, "echo": False, "modalities": ["text"], "suffix": ""}

    max_tokens: Budget | None = None
    max_completion_tokens: Budget | None = None
    n: int = Field(1, ge=1, le=128)
    response_format: Annotated[TextFormat | ObjectFormat | SchemaFormat, BY_TYPE] = TextFormat()
    stop: Stops = Field(default=[])
    stream_options: StreamOptions = StreamOptions()
    top_logprobs: TopLogprobs = 0

    def _constraint(self) -> Constraint | None:
        own = self.response_format.constraint("response_format")
        return self.one_constraint(own, stop_param="stop" if self.stop else "")

    def _options(self) -> Json:
        budget = self.max_completion_tokens or self.max_tokens
        return self.sampling_options() | {"max_tokens": budget, "top_logprobs": self.top_logprobs}


class ChatBody(CompletionsBody, ConversationBody):
    messages: list[Message] = Field(min_length=1)
    logprobs: bool = False
    reasoning_effort: Effort | None = None
    tools: Annotated[list[Annotated[FunctionTool | CustomTool, BY_TYPE]], FEW_TOOLS] = Field(
        default=[]
    )
    tool_choice: Annotated[
        ToolMode | FunctionChoice | CustomChoice | AllowedChoice, BY_TYPE, MODE_AS_OBJECT
    ] = ToolMode()
    parallel_tool_calls: bool = True

    def query(self) -> Query:
        if self.top_logprobs and not self.logprobs:
            raise ApiError("top_logprobs needs logprobs to be true", "top_logprobs")
        effort, tools = self.reasoning_effort, [as_sent(tool) for tool in self.tools]
        return Query(
            prompts=[[turn.lowered(f"messages[{n}]") for n, turn in enumerate(self.messages)]],
            prompt_param="messages",
            options=self._options() | self.template_options(effort),
            constraint=self._constraint(),
            tools=Tools(tools, choice_as_sent(self.tool_choice), self.parallel_tool_calls),
            stop=self.stop,
            samples=self.n,
            wants_logprobs=self.logprobs,
        )


def _is_prompt(value: Any) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and all(type(token) is int for token in value)
    )


def _prompts(value: Any) -> Any:
    if _is_prompt(value):
        return [value]
    if not (isinstance(value, list) and all(map(_is_prompt, value))):
        raise ValueError("must be a string or an array of token ids, or an array of those")
    return value


class TextBody(CompletionsBody):
    """Here `logprobs` is the number of likeliest tokens to list."""

    prompt: Annotated[list[str | list[int]], BeforeValidator(_prompts)]
    logprobs: Annotated[
        TopLogprobs | None, BeforeValidator(lambda value: None if value is False else value)
    ] = None

    def query(self) -> Query:
        if self.top_logprobs:
            raise ApiError("top_logprobs is for chats; here logprobs is a number", "top_logprobs")
        if len(self.prompt) * self.n > limits.REQUESTS:
            message = f"prompt asks for over {limits.REQUESTS} answers (limit REQUESTS)"
            raise ApiError(message, "prompt")
        return Query(
            prompts=self.prompt,
            prompt_param="prompt",
            options=self._options() | {"raw": True, "top_logprobs": self.logprobs or 0},
            constraint=self._constraint(),
            stop=self.stop,
            samples=self.n,
            wants_logprobs=self.logprobs is not None,
        )

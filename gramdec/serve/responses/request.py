"""The body of `POST /v1/responses`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from gramdec.serve.body import BY_TYPE, Fields
from gramdec.serve.common_fields import FEW_TOOLS, Budget, ConversationBody, Effort, TopLogprobs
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
from gramdec.serve.query import Json, Query, Tools
from gramdec.serve.responses.items import Item, Reference, as_turns
from gramdec.serve.responses.store import ResponseStore


class _Tool(Fields):
    hints = frozenset({"defer_loading", "output_schema"})
    neutral: ClassVar[Json] = {"allowed_callers": ["direct"], "async": False}


class FunctionTool(_Tool, Function):
    type: Literal["function"]


class GrammarFormat(GrammarText):
    type: Literal["grammar"]


class CustomTool(_Tool):
    type: Literal["custom"]
    name: str
    description: str | None = None
    format: Annotated[TextFormat | GrammarFormat, BY_TYPE] = TextFormat()


class NamedChoice(Fields):
    type: Literal["function", "custom"]
    name: str


class AllowedChoice(AllowedTools):
    type: Literal["allowed_tools"]


class SchemaFormat(NamedSchema):
    type: Literal["json_schema"]


class TextConfig(Fields):
    hints = frozenset({"verbosity"})

    format: Annotated[TextFormat | ObjectFormat | SchemaFormat, BY_TYPE] = TextFormat()


class ReasoningConfig(Fields):
    """Thinking comes whole, so nothing is summarised."""

    hints = frozenset({"generate_summary", "summary"})
    neutral: ClassVar[Json] = {"context": "auto", "mode": "standard"}

    effort: Effort | None = None


def _text_as_item(value: Any) -> Any:
    if not isinstance(value, str | list):
        raise ValueError("must be a string or an array")
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


class ResponsesBody(ConversationBody):
    # `max_tool_calls` counts only hosted tools.
    hints = OPENAI_HINTS | {"client_metadata", "max_tool_calls", "stream_options"}
    neutral: ClassVar[Json] = {"background": False, "context_management": []}

    input: Annotated[list[Item], BeforeValidator(_text_as_item)] = Field(default=[])
    instructions: str | None = None
    previous_response_id: str | None = None
    store: bool = True
    # Either way a conversation that does not fit is refused.
    truncation: Literal["auto", "disabled"] = "disabled"
    metadata: dict[str, str] = Field(default={})
    include: list[str] = Field(default=[])
    max_output_tokens: Budget | None = None
    top_logprobs: TopLogprobs = 0
    text: TextConfig = TextConfig()
    reasoning: ReasoningConfig = ReasoningConfig()
    tools: Annotated[list[Annotated[FunctionTool | CustomTool, BY_TYPE]], FEW_TOOLS] = Field(
        default=[]
    )
    tool_choice: Annotated[ToolMode | NamedChoice | AllowedChoice, BY_TYPE, MODE_AS_OBJECT] = (
        ToolMode()
    )
    parallel_tool_calls: bool = True

    def history(self, store: ResponseStore) -> list[Json]:
        """The conversation as chat messages, without the instructions."""
        earlier = store.conversation(self.previous_response_id) if self.previous_response_id else []
        added = [
            store.message(item.id, f"input[{n}].id")
            if isinstance(item, Reference)
            else item.lowered()
            for n, item in enumerate(self.input)
        ]
        return as_turns(earlier + added)

    def query(self, history: list[Json]) -> Query:
        system = [{"role": "system", "content": self.instructions}] if self.instructions else []
        if not (system or history):
            raise ApiError("input must hold at least one item", "input")
        limits = {"max_tokens": self.max_output_tokens, "top_logprobs": self.top_logprobs}
        tools = [as_sent(tool) for tool in self.tools]
        return Query(
            prompts=[system + history],
            prompt_param="input",
            options=self.sampling_options() | limits | self.template_options(self.reasoning.effort),
            constraint=self.one_constraint(self.text.format.constraint("text.format")),
            tools=Tools(tools, choice_as_sent(self.tool_choice), self.parallel_tool_calls),
            wants_logprobs=self.top_logprobs > 0 or "message.output_text.logprobs" in self.include,
        )

    def echo(self) -> Json:
        """The fields that a response repeats."""
        plain = {
            *("instructions", "max_output_tokens", "metadata", "parallel_tool_calls"),
            *("previous_response_id", "reasoning", "store", "temperature", "top_logprobs", "top_p"),
        }
        return self.model_dump(include=plain) | {
            "truncation": "disabled",
            "text": as_sent(self.text),
            "tools": [as_sent(tool) for tool in self.tools],
            "tool_choice": choice_as_sent(self.tool_choice),
        }

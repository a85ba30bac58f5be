"""The bodies of `POST /v1/messages` and `POST /v1/messages/count_tokens`."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gramdec.serve.body import BY_TYPE, Echoed, Fields, Schema, text_as_part
from gramdec.serve.common_fields import FEW_TOOLS, Budget, ConversationBody, Effort, Stops
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Constraint, Json, Query, Tools


class TextBlock(Echoed):
    type: Literal["text"]
    text: str


class ThinkingBlock(Echoed):
    type: Literal["thinking"]
    thinking: str


class ToolUseBlock(Echoed):
    type: Literal["tool_use"]
    id: str
    name: str
    input: Json

    def lowered(self) -> Json:
        function = {"name": self.name, "arguments": json.dumps(self.input, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function}


_Texts = Annotated[list[TextBlock], text_as_part("text")]


class ToolResultBlock(Echoed):
    type: Literal["tool_result"]
    tool_use_id: str
    content: _Texts = Field(default=[])
    is_error: bool = False

    def lowered(self) -> Json:
        content = "Error: " * self.is_error + "\n".join(block.text for block in self.content)
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": content}


_Block = Annotated[TextBlock | ThinkingBlock | ToolUseBlock | ToolResultBlock, BY_TYPE]
_ROLE_OF_BLOCK = {"thinking": "assistant", "tool_use": "assistant", "tool_result": "user"}


class Message(Echoed):
    role: Literal["system", "user", "assistant"]
    content: Annotated[list[_Block], text_as_part("text")]

    def check_blocks(self, param: str) -> None:
        for index, block in enumerate(self.content):
            if (role := _ROLE_OF_BLOCK.get(block.type, self.role)) != self.role:
                place = f"{param}.content[{index}]"
                raise ApiError(f"{place} is a {block.type} block, which the {role} sends", place)


def _turn(role: str, blocks: list[_Block]) -> Iterator[Json]:
    """The chat messages of one turn: tools' results, then the rest."""
    results = [block.lowered() for block in blocks if isinstance(block, ToolResultBlock)]
    yield from results
    texts = [block.text for block in blocks if isinstance(block, TextBlock)]
    message: Json = {"role": role, "content": "\n".join(texts)}
    if thoughts := [block.thinking for block in blocks if isinstance(block, ThinkingBlock)]:
        message["reasoning_content"] = "\n".join(thoughts)
    if calls := [block.lowered() for block in blocks if isinstance(block, ToolUseBlock)]:
        message["tool_calls"] = calls
    if texts or not results:
        yield message


class Tool(Fields):
    hints = frozenset({"cache_control", "defer_loading", "eager_input_streaming"})
    neutral: ClassVar[Json] = {"allowed_callers": ["direct"]}

    type: Literal["custom"] = "custom"
    name: str
    description: str = ""
    input_schema: Json
    input_examples: list[Json] = Field(default=[])
    strict: bool = False

    def lowered(self) -> Json:
        examples = [f"Example: {json.dumps(e, ensure_ascii=False)}" for e in self.input_examples]
        about = "\n".join(filter(None, [self.description, *examples]))
        function = {"name": self.name, "parameters": self.input_schema, "strict": self.strict}
        return {"type": "function", **function, "description": about or None}


class ToolMode(Fields):
    type: Literal["auto", "any", "none"] = "auto"
    disable_parallel_tool_use: bool = False

    def lowered(self) -> str:
        return "required" if self.type == "any" else self.type


class NamedChoice(Fields):
    type: Literal["tool"]
    name: str
    disable_parallel_tool_use: bool = False

    def lowered(self) -> Json:
        return {"type": "function", "name": self.name}


class ThinkingConfig(Fields):
    type: Literal["enabled", "adaptive", "disabled"]
    budget_tokens: int | None = Field(None, ge=0)
    display: Literal["summarized", "omitted"] = "summarized"


class OutputFormat(Fields):
    type: Literal["json_schema"]
    schema_: Schema = Field(alias="schema")


class OutputConfig(Fields):
    effort: Effort | None = None
    format: OutputFormat | None = None


class MessagesBody(ConversationBody):
    hints = frozenset(
        {
            *("cache_control", "context_management", "diagnostics", "inference_geo", "metadata"),
            *("service_tier", "speed", "user_profile_id", "workspace_id"),
        }
    )

    messages: list[Message] = Field(min_length=1)
    system: _Texts = Field(default=[])
    max_tokens: Budget | None = None
    stop_sequences: Stops = Field(default=[])
    thinking: ThinkingConfig | None = None
    output_config: OutputConfig = OutputConfig()
    output_format: OutputFormat | None = None  # The beta's place for `output_config.format`.
    tools: Annotated[list[Tool], FEW_TOOLS] = Field(default=[])
    tool_choice: Annotated[ToolMode | NamedChoice, BY_TYPE] = ToolMode()

    @property
    def shows_thinking(self) -> bool:
        return self.thinking is None or self.thinking.display != "omitted"

    def query(self) -> Query:
        choice, tools = self.tool_choice, [tool.lowered() for tool in self.tools]
        return Query(
            prompts=[list(self._conversation())],
            prompt_param="messages",
            options=self.sampling_options() | self._thinking() | {"max_tokens": self.max_tokens},
            constraint=self._constraint(),
            tools=Tools(tools, choice.lowered(), not choice.disable_parallel_tool_use),
            stop=self.stop_sequences,
            # This API requires a budget, so clients send a huge one to mean none.
            may_shrink_budget=True,
        )

    def _conversation(self) -> Iterator[Json]:
        for index, message in enumerate(self.messages):
            message.check_blocks(f"messages[{index}]")
        if system := "\n".join(block.text for block in self.system):
            yield {"role": "system", "content": system}
        for role, run in groupby(self.messages, key=lambda message: message.role):
            yield from _turn(role, [block for message in run for block in message.content])

    def _thinking(self) -> Json:
        if self.thinking is None:
            return self.template_options(None)
        effort = "none" if self.thinking.type == "disabled" else self.output_config.effort
        return self.template_options(effort, self.thinking.budget_tokens, think=True)

    def _constraint(self) -> Constraint | None:
        formats = {"output_config.format": self.output_config.format}
        formats["output_format"] = self.output_format
        own = [Constraint.of_schema(f.schema_, param) for param, f in formats.items() if f]
        return self.one_constraint(*own, stop_param="stop_sequences" if self.stop_sequences else "")


class AnswerBody(MessagesBody):
    """Unlike a count, an answer cannot follow the assistant's own turn."""

    thread: Json | None = None

    def query(self) -> Query:
        if self.thread is not None:
            # On this code, Anthropic's tool runner sends the whole conversation instead.
            message = "thread is not supported; send the whole conversation"
            raise ApiError(message, "thread", code="thread_unsupported_request")
        if self.messages[-1].role == "assistant":
            param = f"messages[{len(self.messages) - 1}]"
            problem = "is the assistant's, and prefilling is not supported; use a constraint"
            raise ApiError(f"{param} {problem}", param)
        return super().query()

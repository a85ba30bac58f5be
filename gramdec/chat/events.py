"""What a reply is made of, in the order that it is written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolCall:
    """A call that the model finished. A custom tool's text is `arguments["input"]`."""

    id: str = field(compare=False)  # Random, whatever the seed.
    name: str
    arguments: dict[str, Any]
    is_custom: bool = False

    def as_openai(self) -> dict[str, Any]:
        """As an entry of a message's `tool_calls`."""
        if self.is_custom:
            custom = {"name": self.name, "input": self.arguments["input"]}
            return {"id": self.id, "type": "custom", "custom": custom}
        function = {"name": self.name, "arguments": json.dumps(self.arguments, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function}


@dataclass(frozen=True)
class Thinking:
    """More of the model's thinking."""

    text: str


@dataclass(frozen=True)
class Text:
    """More of the answer."""

    text: str


@dataclass(frozen=True)
class CallStart:
    """The model has named a tool. Unless a `CallEnd` follows, the call was cut and must not run."""

    index: int
    id: str
    name: str
    is_custom: bool = False


@dataclass(frozen=True)
class CallArguments:
    """More of a call's arguments as JSON, whatever the model's syntax, or of a custom tool's text.

    The JSON is not whole until the step that ends the call.
    """

    index: int
    text: str


@dataclass(frozen=True)
class CallEnd:
    """The model has finished a call."""

    index: int
    call: ToolCall


Event = Thinking | Text | CallStart | CallArguments | CallEnd


def assistant_message(text: str, thinking: str, calls: Sequence[ToolCall]) -> dict[str, Any]:
    """A reply as OpenAI's Chat Completions spell it."""
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if thinking:
        message["reasoning_content"] = thinking
    if calls:
        message["tool_calls"] = [call.as_openai() for call in calls]
    return message

"""The items of a conversation, and the chat messages that they amount to."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gramdec.serve.body import BY_TYPE, Echoed, text_as_part
from gramdec.serve.query import Json


class TextPart(Echoed):
    type: Literal["input_text", "output_text"]
    text: str


class RefusalPart(Echoed):
    type: Literal["refusal"]
    text: str = Field(alias="refusal")


class ReasoningPart(Echoed):
    text: str


_Parts = Annotated[list[Annotated[TextPart | RefusalPart, BY_TYPE]], text_as_part("input_text")]


def _joined(parts: Iterable[TextPart | RefusalPart | ReasoningPart]) -> str:
    return "\n".join(part.text for part in parts)


class Message(Echoed):
    type: Literal["message"]
    role: Literal["system", "developer", "user", "assistant"]
    content: _Parts

    def lowered(self) -> Json:
        return {"role": self.role, "content": _joined(self.content)}


class Reasoning(Echoed):
    type: Literal["reasoning"]
    content: list[ReasoningPart] = Field(default=[])
    summary: list[ReasoningPart] = Field(default=[])

    def lowered(self) -> Json:
        thought = _joined(self.content or self.summary)
        return {"role": "assistant", "content": "", "reasoning_content": thought}


class FunctionCall(Echoed):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    def lowered(self) -> Json:
        return _call(self.call_id, "function", {"name": self.name, "arguments": self.arguments})


class CustomCall(Echoed):
    type: Literal["custom_tool_call"]
    call_id: str
    name: str
    input: str

    def lowered(self) -> Json:
        return _call(self.call_id, "custom", {"name": self.name, "input": self.input})


def _call(call_id: str, kind: str, called: Json) -> Json:
    call = {"id": call_id, "type": kind, kind: called}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


class CallOutput(Echoed):
    type: Literal["function_call_output", "custom_tool_call_output"]
    call_id: str
    output: _Parts

    def lowered(self) -> Json:
        return {"role": "tool", "tool_call_id": self.call_id, "content": _joined(self.output)}


class Reference(Echoed):
    """Stands for an item of a stored response."""

    type: Literal["item_reference"]
    id: str


def _with_type(item: Any) -> Any:
    if not isinstance(item, dict) or item.get("type") is not None:
        return item
    return item | {"type": "item_reference" if item.keys() <= {"id", "type"} else "message"}


FullItem = Message | Reasoning | FunctionCall | CustomCall | CallOutput
Item = Annotated[FullItem | Reference, BY_TYPE, BeforeValidator(_with_type)]


def as_turns(messages: Iterable[Json]) -> list[Json]:
    """Joins the assistant's thinking, text and calls, which come as items of their own."""
    turns: list[Json] = []
    for message in messages:
        if not (turns and turns[-1]["role"] == message["role"] == "assistant"):
            turns.append(dict(message))
            continue
        turn = turns[-1]
        for name in ("reasoning_content", "content"):
            if message.get(name):
                turn[name] = "\n".join(filter(None, [turn.get(name), message[name]]))
        if "tool_calls" in message:
            turn["tool_calls"] = turn.get("tool_calls", []) + message["tool_calls"]
    return turns

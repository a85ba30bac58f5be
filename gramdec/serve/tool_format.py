"""How a model is told of tools and writes a call: in its own markers, or in a JSON envelope."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from mlx_lm.tool_parsers import json_tools

from gramdec.masks.vocabulary import Vocabulary
from gramdec.serve.constraints import Tool, Toolbox

Message = dict[str, Any]

# Never part of UTF-8, so a marker spelled with it cannot turn up inside a text.
_NOT_TEXT = b"\xff"
_CALL_HEAD = re.compile(r'\{"name": ?("(?:[^"\\]|\\.)*"), ?"arguments": ?')
# Only finds where a value ends, so its numbers need not fit.
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)


class ToolCall(NamedTuple):
    name: str
    arguments: str


@dataclass(frozen=True)
class ToolFormat:
    """A call is `opening {"name": ..., "arguments": ...} closing`."""

    opening: bytes
    closing: bytes
    vocabulary: Vocabulary
    is_native: bool

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        vocabulary = Vocabulary.from_tokenizer(tokenizer)
        if tokenizer.tool_parser is not json_tools.parse_tool_call:
            return cls(b'{"tool_call":', b"}", vocabulary, is_native=False)
        # A control token has no bytes, so no grammar can ask for it until it is given some.
        tokens = [vocabulary[token] for token in range(len(vocabulary))]
        markers, ids = [], tokenizer.get_vocab()
        for text in (tokenizer.tool_call_start, tokenizer.tool_call_end):
            marker, token = text.encode(), ids.get(text)
            if token is not None and not tokens[token]:
                marker = tokens[token] = _NOT_TEXT + marker
            markers.append(marker)
        return cls(markers[0], markers[1], Vocabulary(tokens, vocabulary.end_tokens), True)

    def conversation(
        self, messages: list[Message], toolbox: Toolbox | None
    ) -> tuple[list[Message], list[Message] | None]:
        """The messages and the tools for the chat template."""
        tools = [_description(tool) for tool in toolbox.tools] if toolbox else []
        if self.is_native:
            return messages, [{"type": "function", "function": tool} for tool in tools]
        told = list(_in_plain_turns(messages))
        if toolbox:
            # In the user's turn, since not every template has a place for a system prompt.
            first = next((message for message in told if message["role"] == "user"), told[0])
            first["content"] = f"{_instructions(tools, toolbox.is_required)}\n\n{first['content']}"
        return told, None


def read_calls(data: bytes) -> list[ToolCall]:
    """`data` must be a sentence of the grammar of calls."""
    text, calls, end = data.decode(errors="replace"), [], 0
    while head := _CALL_HEAD.search(text, end):
        _, end = _SKIPPER.raw_decode(text, head.end())
        calls.append(ToolCall(json.loads(head[1]), text[head.end() : end]))
    return calls


def _description(tool: Tool) -> Message:
    about = {"description": tool.description} if tool.description else {}
    return {"name": tool.name, **about, "parameters": json.loads(tool.parameters.text)}


def _instructions(tools: list[Message], is_required: bool) -> str:
    listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
    when = "Answer by calling one" if is_required else "If you need one, call it"
    form = '{"tool_call": {"name": NAME, "arguments": ARGUMENTS}}'
    return f"You have these tools:\n{listed}\n{when}, like this: {form}"


def _in_plain_turns(messages: list[Message]) -> Iterator[Message]:
    """Earlier calls and their results as text, for a template that knows of neither."""
    results: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            results.append(f"The tool returned: {message['content']}")
            continue
        if results:
            yield {"role": "user", "content": "\n".join(results)}
            results = []
        calls = [
            json.dumps({"tool_call": call["function"]}, ensure_ascii=False)
            for call in message.get("tool_calls", ())
        ]
        content = "\n".join(filter(None, [message["content"], *calls]))
        yield {k: v for k, v in message.items() if k != "tool_calls"} | {"content": content}
    if results:
        yield {"role": "user", "content": "\n".join(results)}

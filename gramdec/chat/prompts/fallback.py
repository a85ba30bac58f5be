"""Tools, calls and results as plain text, for a template that has no place for them."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from gramdec.chat.template import Message
from gramdec.chat.tools import Toolbox

PLAIN_EXAMPLE = '{"tool_call": {"name": "NAME", "arguments": {"KEY": "VALUE"}}}'


def tools_as_text(definitions: list[Message], toolbox: Toolbox, example: str) -> str:
    listed = "\n".join(_json(definition["function"]) for definition in definitions)
    when = "Answer by calling one" if toolbox.is_required else "If you need one, call it"
    return f"You have these tools:\n{listed}\n{when}, like this: {example}"


def in_plain_turns(messages: list[Message], toolbox: Toolbox) -> Iterator[Message]:
    """A model that may not call is shown no call to imitate."""
    runs = [list(run) for _, run in groupby(messages, lambda message: message["role"] == "tool")]
    for run in runs:
        if run[0]["role"] != "tool":
            yield from (_without_calls(message, bool(toolbox.allowed)) for message in run)
            continue
        lines = [f"The tool {result['name']} returned: {result['content']}" for result in run]
        if run is runs[-1] and not toolbox.is_required:
            lines.append(
                "Use this to answer me, unless you need another tool."
                if toolbox.allowed
                else "Use this to answer me."
            )
        yield {"role": "user", "content": "\n".join(lines)}


def _without_calls(message: Message, may_call: bool) -> Message:
    functions = [call["function"] for call in message.get("tool_calls", ())]
    lines = [
        _json({"tool_call": function})
        if may_call
        else f"I used {function['name']} with {_json(function['arguments'])}."
        for function in functions
    ]
    others = {key: value for key, value in message.items() if key != "tool_calls"}
    return others | {"content": "\n".join(filter(None, [message["content"], *lines]))}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)

"""Tools, calls and results as plain text, for a template that has no place for them."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from gramdec.chat.formats.samples import THOUGHT_KEYS
from gramdec.chat.template import Message
from gramdec.chat.tools import Toolbox

PLAIN_EXAMPLE = '{"tool_call": {"name": "NAME", "arguments": {"KEY": "VALUE"}}}'


def tools_as_text(definitions: list[Message], toolbox: Toolbox, example: str) -> str:
    listed = "\n".join(_json(definition["function"]) for definition in definitions)
    when = "Answer by calling one" if toolbox.is_required else "If you need one, call it"
    return f"You have these tools:\n{listed}\n{when}, like this: {example}"


def in_plain_turns(messages: list[Message], toolbox: Toolbox) -> list[Message]:
    """Calls and results are told in the user's turn.

    A small model imitates its own last turn: shown a call there, it makes the same call again.
    """
    turns: list[Message] = []
    for is_note, run in groupby(_turns_and_notes(messages), lambda item: isinstance(item, str)):
        items: list[Any] = list(run)
        if not is_note:
            turns += items
        elif turns and turns[-1]["role"] == "user":
            turns[-1] = _with_more(turns[-1], "\n\n" + "\n".join(items))
        else:
            turns.append({"role": "user", "content": "\n".join(items)})
    if messages[-1]["role"] == "tool" and not toolbox.is_required:
        unless = ", unless you need another tool" * bool(toolbox.allowed)
        turns[-1] = _with_more(turns[-1], f"\nUse this to answer me{unless}.")
    return turns


def _turns_and_notes(messages: list[Message]) -> Iterator[Message | str]:
    awaiting: list[Message] = []
    for message in messages:
        if message["role"] == "tool":
            ids = [call["id"] for call in awaiting]
            if (id := message["tool_call_id"]) in ids:
                called = _called(awaiting.pop(ids.index(id)))
                yield f"{called}, and it returned: {message['content']}"
            else:
                yield f"The tool {message['name']} returned: {message['content']}"
            continue
        yield from (f"{_called(call)}." for call in awaiting)
        awaiting = list(message.get("tool_calls", ()))
        if not awaiting or message["content"].strip() or message.keys() & THOUGHT_KEYS:
            yield {key: value for key, value in message.items() if key != "tool_calls"}
    yield from (f"{_called(call)}." for call in awaiting)


def _called(call: Message) -> str:
    return f"You called {call['function']['name']} with {_json(call['function']['arguments'])}"


def _with_more(message: Message, text: str) -> Message:
    return message | {"content": message["content"] + text}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)

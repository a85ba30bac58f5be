"""Recasts the turns that a template would refuse or drop, so that all their words reach it."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise, takewhile

from gramdec.chat.errors import ChatError
from gramdec.chat.formats.samples import THOUGHT_KEYS
from gramdec.chat.prompts.abilities import Abilities
from gramdec.chat.template import Message

_USUAL_ROLES = ("system", "user", "assistant", "tool")
# For a template that wants the assistant to speak between a tool's result and the user.
_ACKNOWLEDGEMENT: Message = {"role": "assistant", "content": "Noted."}
# For one that wants the user to speak first, or refuses a turn in which nothing was said.
_SILENCE = "..."


def check_roles(messages: list[Message], can: Abilities) -> None:
    known = set(_USUAL_ROLES)
    for index, message in enumerate(messages):
        if (role := message["role"]) not in known and not can.role(role):
            reason = f"message {index + 1} has the role {role!r}, which the chat template lacks"
            raise ChatError(reason, f"messages[{index}]")
        known.add(role)


def fitted(messages: list[Message], can: Abilities) -> list[Message]:
    """A history that the template shows whole is left as it is."""
    messages = _with_system_fitted(messages, can)
    roles = [message["role"] for message in messages if message["role"] != "system"]
    if roles[:1] == ["assistant"] and not can.assistant_first:
        first = [message["role"] for message in messages].index("assistant")
        messages.insert(first, {"role": "user", "content": _SILENCE})
    if any(map(_is_silent, messages)) and not can.empty_turns:
        messages = [m | {"content": _SILENCE} if _is_silent(m) else m for m in messages]
    if any(message.get("tool_calls") for message in messages):
        if not can.any_call_id:
            messages = list(map(_with_short_ids, messages))
        if not can.several_calls:
            messages = list(_one_call_a_turn(messages))
        if not can.text_beside_calls:
            messages = list(_text_apart(messages))
        if not can.user_after_result:
            messages = list(_acknowledged(messages))
    if any(_are_alike(*pair) for pair in pairwise(messages)) and not can.repeated_roles:
        messages = _merged(messages)
    return messages


def _with_system_fitted(messages: list[Message], can: Abilities) -> list[Message]:
    leading = list(takewhile(lambda message: message["role"] == "system", messages))
    rest = messages[len(leading) :]
    if len(leading) > 1 and not can.several_system_turns:
        leading = _merged(leading)
    if any(message["role"] == "system" for message in rest) and not can.later_system_turns:
        rest = [m | {"role": "user"} if m["role"] == "system" else m for m in rest]
    if leading and not can.system_turn:
        return _merged([*(m | {"role": "user"} for m in leading), *rest[:1]]) + rest[1:]
    return leading + rest


def _is_silent(message: Message) -> bool:
    """As a reply is whose only call was cut."""
    return message["role"] == "assistant" and not (message["content"] or "tool_calls" in message)


def _are_alike(first: Message, second: Message) -> bool:
    is_plain = first["role"] != "tool" and "tool_calls" not in first
    return is_plain and first["role"] == second["role"]


def _merged(messages: list[Message]) -> list[Message]:
    runs: list[list[Message]] = []
    for message in messages:
        if runs and _are_alike(runs[-1][-1], message):
            runs[-1].append(message)
        else:
            runs.append([message])
    return [
        run[-1]
        | {
            key: "\n\n".join(filter(None, (message.get(key) for message in run)))
            for key in ("content", *THOUGHT_KEYS)
            if any(key in message for message in run)
        }
        for run in runs
    ]


def _with_short_ids(message: Message) -> Message:
    def short(id: str) -> str:
        return hashlib.sha256(id.encode(errors="replace")).hexdigest()[:9]

    if "tool_calls" in message:
        return message | {"tool_calls": [c | {"id": short(c["id"])} for c in message["tool_calls"]]}
    if message["role"] == "tool":
        return message | {"tool_call_id": short(message["tool_call_id"])}
    return message


def _one_call_a_turn(messages: list[Message]) -> Iterator[Message]:
    """Each followed by its own result."""
    todo = messages[::-1]
    while todo:
        message = todo.pop()
        if len(message.get("tool_calls", ())) < 2:
            yield message
            continue
        results: dict[str, list[Message]] = {}
        while todo and todo[-1]["role"] == "tool":
            results.setdefault(todo[-1]["tool_call_id"], []).append(todo.pop())
        for index, call in enumerate(message["tool_calls"]):
            turn = {"role": "assistant", "content": ""} if index else message
            yield turn | {"tool_calls": [call]}
            yield from results.pop(call["id"], ())
        for others in results.values():
            yield from others


def _text_apart(messages: list[Message]) -> Iterator[Message]:
    for message in messages:
        if "tool_calls" in message and message["content"].strip():
            yield {"role": "assistant", "content": message["content"]}
            message = message | {"content": ""}
        yield message


def _acknowledged(messages: list[Message]) -> Iterator[Message]:
    for index, message in enumerate(messages):
        if index and message["role"] == "user" and messages[index - 1]["role"] == "tool":
            yield _ACKNOWLEDGEMENT
        yield message

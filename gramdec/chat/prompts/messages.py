"""Messages as OpenAI's clients send them, checked and put in one form.

In it `content` is a string, a call's arguments are a dict, and a tool's result names its tool.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from gramdec.chat.errors import ChatError
from gramdec.chat.events import ToolCall
from gramdec.chat.formats.samples import THOUGHT_KEYS
from gramdec.chat.template import Message
from gramdec.chat.tools import INPUT
from gramdec.errors import GramdecError

_ROLES = {"developer": "system", "function": "tool"}
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def read_messages(given: Sequence[Any]) -> list[Message]:
    messages = []
    names: dict[str, str] = {}
    unanswered: list[str] = []
    for index, entry in enumerate(given):
        try:
            message = _message(entry, index)
        except GramdecError as error:
            reason = f"message {index + 1} of the prompt {error}"
            raise ChatError(reason, f"messages[{index}]") from None
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["function"]["name"] for call in calls}
            unanswered = [call["id"] for call in calls]
        elif message["role"] == "tool":
            id = message["tool_call_id"] = str(message.get("tool_call_id") or [*unanswered, ""][0])
            unanswered = [other for other in unanswered if other != id]
            message.setdefault("name", names.get(id, "tool"))
        messages.append(message)
    return messages


def text_of(content: Any) -> str:
    """Of a string, or of a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise GramdecError(f"has a 'content' that must be text, not {type(content).__name__}")
    texts = []
    for part in content:
        kind = str(part.get("type")) if isinstance(part, Mapping) else type(part).__name__
        text = part.get(_TEXT_PARTS[kind]) if kind in _TEXT_PARTS else part
        if not isinstance(text, str):
            raise GramdecError(f"has a part of type {kind!r}, but 'content' must be text")
        texts.append(text)
    return "\n".join(texts)


def _message(entry: Any, index: int) -> Message:
    entry = entry.model_dump() if hasattr(entry, "model_dump") else entry
    if not (isinstance(entry, Mapping) and isinstance(entry.get("role"), str)):
        raise GramdecError("needs a 'role' and a 'content'")
    message = {key: value for key, value in entry.items() if value is not None}
    role = message["role"] = _ROLES.get(entry["role"], entry["role"])
    if "content" not in message and role not in ("assistant", "tool"):
        raise GramdecError("needs a 'content', which must be text")
    message["content"] = text_of(message.get("content") or message.pop("refusal", None))
    thoughts = [message.pop(key) for key in THOUGHT_KEYS if key in message]
    if thought := next(filter(None, thoughts), None):
        if not isinstance(thought, str):
            raise GramdecError("has past thinking that is not text")
        message |= dict.fromkeys(THOUGHT_KEYS, thought)
    older = [message.pop("function_call")] if "function_call" in message else []
    if calls := message.pop("tool_calls", None) or older:
        if role != "assistant" or not isinstance(calls, list | tuple):
            raise GramdecError("has 'tool_calls', which must be a list in an assistant's turn")
        message["tool_calls"] = [_call(call, f"call_{index}_{n}") for n, call in enumerate(calls)]
    return message


def _call(call: Any, default_id: str) -> Message:
    call = call.as_openai() if isinstance(call, ToolCall) else call
    fields = call.get("function") or call.get("custom") or call if isinstance(call, Mapping) else 0
    if not (isinstance(fields, Mapping) and isinstance(fields.get("name"), str)):
        raise GramdecError("has a call without the 'name' of its function")
    is_custom = call.get("type") == "custom"
    arguments = {INPUT: fields.get(INPUT, "")} if is_custom else _arguments(fields.get("arguments"))
    function = {"name": fields["name"], "arguments": arguments}
    return {"id": str(call.get("id") or default_id), "type": "function", "function": function}


def _arguments(given: Any) -> dict[str, Any]:
    """What is no object, such as another server's broken JSON, is kept as a single argument."""
    try:
        value = json.loads(given.strip() or "{}") if isinstance(given, str) else given or {}
        json.dumps(value)
    except (ValueError, RecursionError):
        value = str(given)
    except TypeError as error:
        raise GramdecError(f"has a call whose arguments are not JSON: {error}") from None
    return dict(value) if isinstance(value, Mapping) else {INPUT: value}

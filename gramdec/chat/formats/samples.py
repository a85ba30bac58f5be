"""Marked messages, and what a template makes of them: the replies that its model was trained on."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from gramdec.chat.formats.marks import common_start, trigger
from gramdec.chat.formats.shapes import Block
from gramdec.chat.template import Message, Template, TemplateError, label

# Words that no template holds, and that no filter of a template changes.
QUESTION, THOUGHT, TEXT, RESULT = "qzquestion", "qzthought", "qztext", "qzresult"
TOOL, OTHER_TOOL = "qztool", "qzother"
# Nine letters and digits, since Mistral's templates take no other id.
CALL_IDS = ("qzcallid1", "qzcallid2")
# Templates differ in where they look for a past thought.
THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")

Calls = Sequence[tuple[str, dict[str, Any]]]

_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}


def definition(name: str, example: dict[str, Any]) -> Message:
    """A tool that takes arguments like these."""

    def described(value: Any) -> dict[str, Any]:
        if isinstance(value, list):
            return {"type": "array", "items": described(value[0])}
        inner = {"properties": properties(value)} if isinstance(value, dict) else {}
        return {"type": _KINDS.get(type(value), "null"), "description": "A value.", **inner}

    def properties(values: dict[str, Any]) -> dict[str, Any]:
        return {key: described(value) for key, value in values.items()}

    parameters = {"type": "object", "properties": properties(example), "required": []}
    function = {"name": name, "description": "A tool.", "parameters": parameters}
    return {"type": "function", "function": function}


def definitions(calls: Calls) -> list[Message]:
    return [definition(name, arguments) for name, arguments in dict(calls).items()]


def assistant(text: str = "", calls: Calls = (), thought: str = "") -> Message:
    message: Message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, (name, arguments) in zip(CALL_IDS, calls, strict=False)
        ]
    return message | dict.fromkeys(THOUGHT_KEYS if thought else (), thought)


ASK: Message = {"role": "user", "content": QUESTION}


class Sampler:
    """Renders messages in the types that a template wants, and cuts replies out of the text."""

    def __init__(self, template: Template) -> None:
        self.template = template
        names = template.vocabulary.names
        self._ends = [label(names[end]) for end in template.vocabulary.end_tokens if end in names]

    @cached_property
    def wants_parts(self) -> bool:
        """Templates of models that also see take a message's content only as a list."""
        parts = [ASK | {"content": [{"type": "text", "text": QUESTION}]}]
        return QUESTION not in self._text([ASK]) and QUESTION in self._text(parts)

    @cached_property
    def wants_json_text(self) -> bool:
        """Whether a call's arguments must be JSON text instead of a dict."""
        calls = [(TOOL, {"qzkey": RESULT})]
        text = self._text([ASK, assistant(calls=calls)], definitions(calls))
        # A template that expects text prints a dict as Python does.
        return RESULT not in text or str(calls[0][1]) in text

    def typed(self, message: Message) -> Message:
        message = dict(message)
        if self.wants_parts:
            message["content"] = [{"type": "text", "text": message["content"]}]
        if message.get("tool_calls") and self.wants_json_text:
            message["tool_calls"] = list(map(_with_json_text, message["tool_calls"]))
        return message

    def render(
        self, messages: Sequence[Message], tools: Sequence[Message] = (), **options: Any
    ) -> str:
        """Empty if the template refuses."""
        return self._text(list(map(self.typed, messages)), tools, **options)

    def prompt_ending(self, tools: Sequence[Message] = ()) -> bytes:
        """What follows the user's words in a prompt that lets the model think."""
        return self._after_question(self.render([ASK], tools, is_prompt=True))

    def reply(self, message: Message, tools: Sequence[Message] = ()) -> tuple[bytes, bytes]:
        """What the model writes before its end token, after what the prompt has but it lacks."""
        prompt = self.prompt_ending(tools)
        whole = self._after_question(self.render([ASK, message], tools))
        shared = len(common_start(prompt, whole))
        reply = whole[shared:]
        for end in self._ends:
            reply = reply.partition(end)[0]
        return prompt[shared:], reply

    def answer(self, thought: Block, text: str = "", calls: Calls = ()) -> bytes:
        """A reply without a thought, not even the empty one that some templates write."""
        message = assistant(text, calls)
        reply = self.reply(message, definitions(calls))[1]
        if calls and not text:  # Some write an empty text unless there is none at all.
            bare = self.reply(message | {"content": None}, definitions(calls))[1]
            reply = bare if calls[0][0].encode() in bare and len(bare) < len(reply) else reply
        rest = reply.lstrip().removeprefix(thought.opening.strip()).lstrip()
        closing = thought.closing.strip()
        return rest.removeprefix(closing) if rest.startswith(trigger(closing)) else reply

    def _after_question(self, text: str) -> bytes:
        _, found, rest = text.rpartition(QUESTION)
        return self.template.labelled(rest) if found else b""

    def _text(self, messages: list[Message], tools: Sequence[Message] = (), **options: Any) -> str:
        try:
            return self.template.render(messages, tools, **options)
        except TemplateError:
            return ""


def _with_json_text(call: Message) -> Message:
    text = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return call | {"function": call["function"] | {"arguments": text}}

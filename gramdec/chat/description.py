"""What was learnt of a model's chat template, in words."""

from typing import Any

from gramdec.chat.formats.marks import shown
from gramdec.chat.formats.shapes import Block, ReplyFormat
from gramdec.chat.model import ChatModel
from gramdec.chat.template import has_chat_template


def describe(tokenizer: Any) -> dict[str, str]:
    """By topic. The example may have several lines."""
    if not has_chat_template(tokenizer):
        return {"chat": "the model has no chat template, so it takes plain text and no tools"}
    model = ChatModel.of(tokenizer)
    calling = model.calls
    several = calling.format.separator is not None
    origin = "in the model's own format" if calling.is_native else "as plain JSON"
    can = model.abilities
    is_listed = calling.is_native and (can.tools_without_system or can.tools_with_system)
    topics = {
        "thinking": _thinking(model.format),
        "answer": _around("TEXT", model.format.text),
        "tools": "listed by the chat template" if is_listed else "listed in the first user turn",
        "calls": f"{origin}, {'several' if several else 'one'} a turn",
    }
    if calling.obstacle:
        topics["because"] = calling.obstacle
    return topics | {"example": calling.example}


def _thinking(format: ReplyFormat) -> str:
    marks = _around("THOUGHT", format.thought)
    if not format.has_thoughts:
        return f"unknown to the chat template; if asked for, read as {marks}"
    return marks + " (the prompt can turn it off)" * format.has_thinking_switch


def _around(word: str, block: Block) -> str:
    return shown(block.opening.strip()) + word + shown(block.closing.strip())

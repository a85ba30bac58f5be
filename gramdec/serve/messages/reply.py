"""An answer as a message's content blocks, and as the events that build them.

Anthropic's clients make a usable input of half a call's JSON, so only a finished call is sent.
"""

import json
from collections.abc import Iterator
from typing import Any

from gramdec.chat.events import CallEnd, Thinking
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Json
from gramdec.serve.reply import Content, Event, Finish, Reply, Usage, unique_id

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
# Clients send a thought back only if it has a signature. Nothing checks this one.
_SIGNATURE = "unsigned"


class MessageReply(Reply):
    def __init__(self, model: str, shows_thinking: bool) -> None:
        self._head = {"id": unique_id("msg_"), "type": "message", "role": "assistant"}
        self._head["model"] = model
        self._shows_thinking = shows_thinking
        self._blocks: list[Json] = []
        self._open_type: str | None = None
        self._ending: Json = {"stop_reason": None, "stop_sequence": None}
        self._usage: Json = {}

    def start(self, usage: Usage) -> Iterator[Json]:
        message = self._head | self._ending | {"content": [], "usage": _usage(usage)}
        yield {"type": "message_start", "message": message}

    def add(self, answer: int, event: Event) -> Iterator[Json]:
        match event:
            case Thinking(text):
                if self._open_type != "thinking":
                    yield from self._open(type="thinking", thinking="", signature="")
                if self._shows_thinking:
                    yield self._extend("thinking", text)
            case Content(text):
                if self._open_type != "text":
                    yield from self._open(type="text", text="")
                yield self._extend("text", text)
            case CallEnd(call=call):
                yield from self._open(type="tool_use", id=call.id, name=call.name, input={})
                self._blocks[-1]["input"] = call.arguments
                spelled = json.dumps(call.arguments, ensure_ascii=False)
                yield self._delta(type="input_json_delta", partial_json=spelled)
                yield from self._close()
            case Finish(reason, stop, is_context_full):
                yield from self._close()
                why = "stop_sequence" if stop else _STOP_REASONS[reason]
                why = "model_context_window_exceeded" if is_context_full else why
                self._ending = {"stop_reason": why, "stop_sequence": stop}

    def end(self, usage: Usage) -> Iterator[Json]:
        self._usage = _usage(usage)
        yield {"type": "message_delta", "delta": self._ending, "usage": self._usage}
        yield {"type": "message_stop"}

    def fail(self, error: ApiError) -> Iterator[Json]:
        yield error.as_anthropic()

    def whole(self) -> Json:
        return self._head | self._ending | {"content": self._blocks, "usage": self._usage}

    def _open(self, **block: Any) -> Iterator[Json]:
        yield from self._close()
        yield {"type": "content_block_start", "index": len(self._blocks), "content_block": block}
        self._blocks.append(dict(block))
        self._open_type = block["type"]

    def _close(self) -> Iterator[Json]:
        if self._open_type == "thinking":
            yield self._extend("signature", _SIGNATURE)
        if self._open_type:
            yield {"type": "content_block_stop", "index": len(self._blocks) - 1}
        self._open_type = None

    def _extend(self, name: str, text: str) -> Json:
        self._blocks[-1][name] += text
        return self._delta(type=f"{name}_delta", **{name: text})

    def _delta(self, **delta: str) -> Json:
        return {"type": "content_block_delta", "index": len(self._blocks) - 1, "delta": delta}


def _usage(usage: Usage) -> Json:
    """Here `input_tokens` leaves out those that were cached."""
    return {
        "input_tokens": usage.prompt - usage.cached,
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.generated,
        "output_tokens_details": {"thinking_tokens": usage.thinking},
    }

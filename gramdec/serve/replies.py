"""Answers in the shapes of OpenAI's API, whole or as a stream of chunks."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

from gramdec.decode.records import Stats
from gramdec.serve.answer import Piece

Json = dict[str, Any]


class Reply:
    """Of a plain completion."""

    _PREFIX, _WHOLE, _CHUNK = "cmpl", "text_completion", "text_completion"

    def __init__(self, model: str) -> None:
        unique = f"{self._PREFIX}-{secrets.token_hex(12)}"
        self._head = {"id": unique, "created": int(time.time()), "model": model}

    def whole(self, pieces: list[Piece], stats: Stats) -> Json:
        content = "".join(piece.content for piece in pieces)
        reasoning = "".join(piece.reasoning for piece in pieces).strip()
        piece = Piece(content, reasoning, pieces[-1].calls, pieces[-1].finish_reason)
        body = self._with_choice(self._WHOLE, self._message(piece), piece.finish_reason)
        return body | {"usage": _usage(stats)}

    def opening_chunks(self) -> list[Json]:
        return []

    def chunks(self, piece: Piece) -> Iterator[Json]:
        if piece.content or piece.reasoning or piece.calls:
            yield self._with_choice(self._CHUNK, self._delta(piece))
        if piece.finish_reason:
            yield self._with_choice(self._CHUNK, self._delta(Piece()), piece.finish_reason)

    def usage_chunk(self, stats: Stats) -> Json:
        return self._head | {"object": self._CHUNK, "choices": [], "usage": _usage(stats)}

    def _with_choice(self, kind: str, choice: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, **choice, "logprobs": None, "finish_reason": finish_reason}
        return self._head | {"object": kind, "choices": [choice]}

    def _message(self, piece: Piece) -> Json:
        return {"text": piece.content}

    def _delta(self, piece: Piece) -> Json:
        return {"text": piece.content}


class ChatReply(Reply):
    _PREFIX, _WHOLE, _CHUNK = "chatcmpl", "chat.completion", "chat.completion.chunk"

    def opening_chunks(self) -> list[Json]:
        return [self._with_choice(self._CHUNK, {"delta": {"role": "assistant", "content": ""}})]

    def _message(self, piece: Piece) -> Json:
        content = (piece.content.strip() or None) if piece.calls else piece.content
        extras = _present(reasoning=piece.reasoning, tool_calls=_calls(piece))
        return {"message": {"role": "assistant", "content": content, **extras}}

    def _delta(self, piece: Piece) -> Json:
        calls = [{"index": index, **call} for index, call in enumerate(_calls(piece))]
        return {
            "delta": _present(content=piece.content, reasoning=piece.reasoning, tool_calls=calls)
        }


def _present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _calls(piece: Piece) -> list[Json]:
    return [
        {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": call._asdict()}
        for call in piece.calls
    ]


def _usage(stats: Stats) -> Json:
    return {
        "prompt_tokens": stats.prompt_tokens,
        "completion_tokens": stats.generated_tokens,
        "total_tokens": stats.prompt_tokens + stats.generated_tokens,
        "completion_tokens_details": {"reasoning_tokens": stats.thinking_tokens},
    }

"""An answer as a response's output items, and as the events that build them.

A function call streams as it is written, since its item can end as `incomplete`. It is then left
out of the response. A custom call's item has no status, so it is sent once it is finished.
"""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from gramdec.chat.events import CallArguments, CallEnd, CallStart, Thinking
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Json
from gramdec.serve.reply import Content, Event, Finish, Reply, Usage, unique_id
from gramdec.serve.responses.store import item_id


class ResponseReply(Reply):
    """`echo` is the request's fields to repeat, and `keep` is given the finished response."""

    def __init__(self, model: str, echo: Json, keep: Callable[[Json], None]) -> None:
        self._response: Json = echo | {
            "id": unique_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
        }
        self._keep = keep
        self._numbers = count()
        self._output: list[Json] = []  # The finished items.
        self._item: Json = {}  # The open one, as it was announced.
        self._text = ""  # Its text or arguments.
        self._logprobs: list[Json] = []
        self._is_cut = False

    def start(self, usage: Usage) -> Iterator[Json]:
        yield self._event("response.created", response=self._response)
        yield self._event("response.in_progress", response=self._response)

    def add(self, answer: int, event: Event) -> Iterator[Json]:
        match event:
            case Thinking(text):
                if self._item.get("type") != "reasoning":
                    yield from self._open("rs", "reasoning", summary=[], content=[])
                yield self._delta("reasoning_text", text, content_index=0)
            case Content(text, logprobs):
                if self._item.get("type") != "message":
                    yield from self._open("msg", "message", role="assistant", content=[])
                listed = [token.as_openai() for token in logprobs]
                self._logprobs += listed
                yield self._delta("output_text", text, content_index=0, logprobs=listed)
            case CallStart(is_custom=True):
                yield from self._close()
            case CallStart(id=id, name=name):
                yield from self._open("fc", "function_call", call_id=id, name=name, arguments="")
            case CallArguments(text=text) if self._item:
                yield self._delta("function_call_arguments", text)
            case CallEnd(call=call):
                if call.is_custom:
                    fields = {"call_id": call.id, "name": call.name, "input": ""}
                    yield from self._open("ctc", "custom_tool_call", **fields)
                    yield self._delta("custom_tool_call_input", call.arguments["input"])
                yield from self._close()
            case Finish(reason):
                self._is_cut = reason == "length"
                if not (self._item or self._output or self._is_cut):
                    yield from self._open("msg", "message", role="assistant", content=[])
                yield from self._close("incomplete" if self._is_cut else "completed")

    def end(self, usage: Usage) -> Iterator[Json]:
        status = "incomplete" if self._is_cut else "completed"
        self._response = self._response | {
            "status": status,
            "completed_at": None if self._is_cut else int(time.time()),
            "incomplete_details": {"reason": "max_output_tokens"} if self._is_cut else None,
            "output": self._output,
            "usage": {
                "input_tokens": usage.prompt,
                "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
                "output_tokens": usage.generated,
                "output_tokens_details": {"reasoning_tokens": usage.thinking},
                "total_tokens": usage.prompt + usage.generated,
            },
        }
        self._keep(self._response)
        yield self._event(f"response.{status}", response=self._response)

    def fail(self, error: ApiError) -> Iterator[Json]:
        # The type has these fields at the top, but OpenAI's client raises only on an `error`.
        fields = {"code": error.code, "message": str(error), "param": error.param}
        yield self._event("error", **fields, **error.as_openai())
        code = "server_error" if error.status >= 500 else "invalid_prompt"
        failure = {"status": "failed", "error": {"code": code, "message": str(error)}}
        yield self._event("response.failed", response=self._response | failure)

    def whole(self) -> Json:
        return self._response

    def _open(self, prefix: str, kind: str, **fields: Any) -> Iterator[Json]:
        yield from self._close()
        index = len(self._output)
        name = item_id(prefix, self._response["id"], index)
        self._item = {"id": name, "type": kind, "status": "in_progress", **fields}
        self._text, self._logprobs = "", []
        yield self._event("response.output_item.added", output_index=index, item=self._item)
        if "content" in fields:
            yield self._item_event("content_part.added", content_index=0, part=self._part())

    def _close(self, status: str = "completed") -> Iterator[Json]:
        if not self._item:
            return
        item, kind, text = self._item | {"status": status}, self._item["type"], self._text
        if kind == "function_call":
            item["arguments"] = text
            if status == "completed":
                name = item["name"]
                yield self._item_event("function_call_arguments.done", name=name, arguments=text)
        elif kind == "custom_tool_call":
            item["input"] = text
            yield self._item_event("custom_tool_call_input.done", input=text)
        else:
            part = self._part()
            item["content"] = [part]
            extra = {"logprobs": self._logprobs} if kind == "message" else {}
            yield self._item_event(f"{part['type']}.done", content_index=0, text=text, **extra)
            yield self._item_event("content_part.done", content_index=0, part=part)
        yield self._event("response.output_item.done", output_index=len(self._output), item=item)
        if status == "completed" or kind != "function_call":
            self._output.append(item)
        self._item = {}

    def _part(self) -> Json:
        if self._item["type"] == "reasoning":
            return {"type": "reasoning_text", "text": self._text}
        logprobs = list(self._logprobs)
        return {"type": "output_text", "text": self._text, "annotations": [], "logprobs": logprobs}

    def _delta(self, kind: str, text: str, **fields: Any) -> Json:
        self._text += text
        return self._item_event(f"{kind}.delta", delta=text, **fields)

    def _item_event(self, kind: str, **fields: Any) -> Json:
        place = {"item_id": self._item["id"], "output_index": len(self._output)}
        return self._event(f"response.{kind}", **place, **fields)

    def _event(self, kind: str, **fields: Any) -> Json:
        return {"type": kind, "sequence_number": next(self._numbers), **fields}

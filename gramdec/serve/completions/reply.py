"""Answers as choices of a completion.

A chunk cannot take back what an earlier one said, so a call is sent whole, once it is finished.
"""

import json
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gramdec.chat.events import CallEnd, Thinking
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Json, Query
from gramdec.serve.reply import Content, Event, Finish, Logprob, Reply, Usage, unique_id


@dataclass
class _Choice:
    content: str = ""
    reasoning: str = ""
    calls: list[Json] = field(default_factory=list)
    logprobs: list[Logprob] = field(default_factory=list)
    finish_reason: str | None = None


class _CompletionReply(Reply):
    """What chat and text completions share: their head, choices and usage."""

    _ID_PREFIX: str
    _WHOLE: str
    _CHUNK: str

    def __init__(self, model: str, query: Query, streams_usage: bool) -> None:
        self._head = {"id": unique_id(self._ID_PREFIX), "created": int(time.time()), "model": model}
        self._choices = [_Choice() for _ in range(query.answers)]
        self._wants_logprobs = query.wants_logprobs
        self._streams_usage = streams_usage
        self._usage: Json = {}

    def start(self, usage: Usage) -> Iterator[Json]:
        yield from ()

    def add(self, answer: int, event: Event) -> Iterator[Json]:
        choice = self._choices[answer]
        match event:
            case Content(text, logprobs):
                yield self._chunk(answer, {"content": text}, logprobs)
                choice.content += text
                choice.logprobs += logprobs
            case Thinking(text):
                yield self._chunk(answer, {"reasoning": text})
                choice.reasoning += text
            case CallEnd(call=call):
                entry = call.as_openai()
                yield self._chunk(answer, {"tool_calls": [{"index": len(choice.calls), **entry}]})
                choice.calls.append(entry)
            case Finish(reason):
                choice.finish_reason = reason
                yield self._chunk(answer, {})

    def end(self, usage: Usage) -> Iterator[Json]:
        self._usage = {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.generated,
            "total_tokens": usage.prompt + usage.generated,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.thinking},
        }
        if self._streams_usage:
            yield self._head | {"object": self._CHUNK, "choices": [], "usage": self._usage}

    def fail(self, error: ApiError) -> Iterator[Json]:
        yield error.as_openai()

    def whole(self) -> Json:
        choices = [
            self._entry(index, self._message(choice), self._logprobs(choice.logprobs, 0))
            for index, choice in enumerate(self._choices)
        ]
        return self._head | {"object": self._WHOLE, "choices": choices, "usage": self._usage}

    def frame(self, chunk: Json) -> str:
        return f"data: {json.dumps(chunk)}\n\n"

    def last_frame(self) -> str:
        return "data: [DONE]\n\n"

    def _chunk(self, answer: int, delta: Json, logprobs: Sequence[Logprob] = ()) -> Json:
        offset = len(self._choices[answer].content)
        listed = self._logprobs(logprobs, offset) if logprobs else None
        entry = self._entry(answer, self._delta(delta), listed)
        return self._head | {"object": self._CHUNK, "choices": [entry]}

    def _entry(self, answer: int, fields: Json, logprobs: Json | None) -> Json:
        return {
            "index": answer,
            **fields,
            "logprobs": logprobs if self._wants_logprobs else None,
            "finish_reason": self._choices[answer].finish_reason,
        }

    @abstractmethod
    def _message(self, choice: _Choice) -> Json: ...

    @abstractmethod
    def _delta(self, delta: Json) -> Json: ...

    @abstractmethod
    def _logprobs(self, logprobs: Sequence[Logprob], offset: int) -> Json:
        """`offset` is where the first of them stands in the answer."""


class ChatReply(_CompletionReply):
    _ID_PREFIX, _WHOLE, _CHUNK = "chatcmpl-", "chat.completion", "chat.completion.chunk"

    def start(self, usage: Usage) -> Iterator[Json]:
        for answer in range(len(self._choices)):
            yield self._chunk(answer, {"role": "assistant"})

    def add(self, answer: int, event: Event) -> Iterator[Json]:
        choice = self._choices[answer]
        # Content is null only beside calls, in a stream as in a whole message.
        if isinstance(event, Finish) and not (choice.content or choice.calls):
            yield self._chunk(answer, {"content": ""})
        yield from super().add(answer, event)

    def _message(self, choice: _Choice) -> Json:
        content = choice.content or (None if choice.calls else "")
        extras = {"reasoning": choice.reasoning, "tool_calls": choice.calls}
        present = {name: value for name, value in extras.items() if value}
        return {"message": {"role": "assistant", "content": content, **present}}

    def _delta(self, delta: Json) -> Json:
        return {"delta": delta}

    def _logprobs(self, logprobs: Sequence[Logprob], offset: int) -> Json:
        return {"content": [token.as_openai() for token in logprobs], "refusal": None}


class TextReply(_CompletionReply):
    _ID_PREFIX, _WHOLE, _CHUNK = "cmpl-", "text_completion", "text_completion"

    def _message(self, choice: _Choice) -> Json:
        return {"text": choice.content}

    def _delta(self, delta: Json) -> Json:
        return {"text": delta.get("content", "")}

    def _logprobs(self, logprobs: Sequence[Logprob], offset: int) -> Json:
        offsets = []
        for token in logprobs:
            offsets.append(offset)
            offset += sum(byte & 0xC0 != 0x80 for byte in token.data)  # Characters that it begins.
        return {
            "tokens": [token.text for token in logprobs],
            "token_logprobs": [token.logprob for token in logprobs],
            "top_logprobs": [{t.text: t.logprob for t in token.top} for token in logprobs],
            "text_offset": offsets,
        }

"""What happens in an answer, and the base of the classes that spell it in an API."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from gramdec.chat.events import CallArguments, CallEnd, CallStart, Thinking
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Json


@dataclass(frozen=True)
class Logprob:
    """A token's bytes, the model's own log-probability of it, and the likeliest in its place."""

    data: bytes
    logprob: float
    top: tuple["Logprob", ...] = ()

    @property
    def text(self) -> str:
        return self.data.decode(errors="backslashreplace")

    def as_openai(self) -> Json:
        return self._entry() | {"top_logprobs": [other._entry() for other in self.top]}

    def _entry(self) -> Json:
        return {"token": self.text, "bytes": list(self.data), "logprob": self.logprob}


@dataclass(frozen=True)
class Content:
    """Text of the answer and, if they were asked for, its tokens."""

    text: str
    logprobs: tuple[Logprob, ...] = ()


@dataclass(frozen=True)
class Finish:
    """An answer's last event. `stop` is the stop string that ended it."""

    reason: Literal["stop", "length", "tool_calls"]
    stop: str | None = None
    is_context_full: bool = False  # For "length": the budget that was asked for did not fit.


Event = Thinking | Content | CallStart | CallArguments | CallEnd | Finish


@dataclass
class Usage:
    """Tokens, over all of a request's answers. Each prompt counts once."""

    prompt: int = 0
    cached: int = 0
    generated: int = 0
    thinking: int = 0


class Reply(ABC):
    """Turns events into a stream's chunks, and builds the whole reply from the same events."""

    @abstractmethod
    def start(self, usage: Usage) -> Iterable[Json]: ...

    @abstractmethod
    def add(self, answer: int, event: Event) -> Iterable[Json]: ...

    @abstractmethod
    def end(self, usage: Usage) -> Iterable[Json]: ...

    @abstractmethod
    def fail(self, error: ApiError) -> Iterable[Json]:
        """The last chunks of a stream that cannot go on."""

    @abstractmethod
    def whole(self) -> Json:
        """Called after `end`."""

    def frame(self, chunk: Json) -> str:
        """A chunk as a server-sent event."""
        return f"event: {chunk['type']}\ndata: {json.dumps(chunk)}\n\n"

    def last_frame(self) -> str:
        return ""


def unique_id(prefix: str) -> str:
    return f"{prefix}{secrets.token_hex(12)}"

"""What an answer reports: a step for each token, and a result."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, cast

from gramdec.chat.events import Event, ToolCall, assistant_message
from gramdec.errors import GramdecError
from gramdec.pda.automaton import Automaton
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.texts import explain
from gramdec.values.fields import Field, Written, fields_of
from gramdec.values.partial import Partial

Value = TypeVar("Value")

FinishReason = Literal["complete", "closed", "length", "dead_end", "left_grammar"]
How = Literal["own", "masked", "drafted", "closing", "thinking"]


@dataclass
class Stats:
    """What an answer cost. `cached_tokens` are those of the prompt that were not read again."""

    prompt_tokens: int = 0
    generated_tokens: int = 0
    thinking_tokens: int = 0
    fast_path_hits: int = 0
    masks_applied: int = 0
    forward_passes: int = 0
    drafted_tokens: int = 0
    accepted_drafts: int = 0
    prefill_seconds: float = 0.0
    decode_seconds: float = 0.0
    cached_tokens: int = 0

    @property
    def tokens_per_second(self) -> float:
        return self.generated_tokens / self.decode_seconds if self.decode_seconds else 0.0


@dataclass(frozen=True)
class Result(Generic[Value]):
    """`text` and `tokens` are the answer alone: no thinking, no calls and no end token."""

    text: str
    tokens: list[int]
    finish_reason: FinishReason
    rejections: int
    stats: Stats
    thinking: str = ""
    _automaton: Automaton | None = field(default=None, repr=False, compare=False)
    # For each of `tokens`, the model's own: before any mask, penalty or temperature.
    logprobs: list[float] = field(default_factory=list, repr=False, compare=False)
    top_logprobs: list[dict[int, float]] = field(default_factory=list, repr=False, compare=False)
    _written: Sequence[Written] = field(default=(), repr=False, compare=False)
    # Only those that the model finished.
    tool_calls: list[ToolCall] = field(default_factory=list)

    @cached_property
    def value(self) -> Value:
        """The text as an instance of the constraint's type, or else as parsed JSON."""
        if self.finish_reason not in ("complete", "closed"):
            raise GramdecError(f"the text has no value: it ended as '{self.finish_reason}'")
        if self.tool_calls and not self.text:
            raise GramdecError("the text has no value: the model called a tool instead")
        parse = self._automaton and self._automaton.parse_value
        try:
            return cast(Value, (parse or json.loads)(self.text))
        except (ValueError, RecursionError) as error:
            raise GramdecError(f"the text has no value: {error}") from error

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's turn, to append to the messages."""
        return assistant_message(self.text, self.thinking, self.tool_calls)

    @cached_property
    def fields(self) -> dict[str, Field]:
        """By JSON pointer, each string, number, boolean and null of a JSON answer."""
        return fields_of(self._automaton, self.text, self._written)


@dataclass(frozen=True)
class Rejection:
    """A token that the model wanted. Why it failed is worked out only when asked."""

    token: int
    data: bytes
    probability: float
    _parser: Parser = field(repr=False, compare=False)
    _before: Position = field(repr=False, compare=False)

    @cached_property
    def _failure(self) -> tuple[Position, int]:
        return self._parser.feed(self._before, self.data)

    @property
    def offset(self) -> int:
        """The index in `data` of the byte that the grammar refused."""
        return self._failure[1]

    @property
    def stack(self) -> tuple[str, ...]:
        return explain.stack(self._failure[0])

    @property
    def expected(self) -> tuple[str, ...]:
        return explain.expected(self._parser, self._failure[0])


@dataclass(frozen=True)
class Step:
    """The last step has the `result`; its `token` may be the end token, or None."""

    token: int | None
    text: str
    thinking: str
    how: How
    rejection: Rejection | None
    result: Result[Any] | None
    _after: Position = field(repr=False, compare=False)
    # As on a `Result`, for `token`.
    logprob: float = field(default=math.nan, repr=False, compare=False)
    top_logprobs: dict[int, float] = field(default_factory=dict, repr=False, compare=False)
    _partial: Partial | None = field(default=None, repr=False, compare=False)
    events: tuple[Event, ...] = field(default=(), repr=False, compare=False)

    @property
    def partial(self) -> Any:
        """The JSON answer so far as plain dicts and lists, or None."""
        return self._partial.value if self._partial else None

    @property
    def stack(self) -> tuple[str, ...]:
        """The rules that are open after this token, outermost first."""
        return explain.stack(self._after)

    @property
    def finish_reason(self) -> FinishReason | None:
        """None until the last step."""
        return self.result.finish_reason if self.result else None


def result_fields(result: Result[Any]) -> dict[str, Any]:
    """A result as JSON. Users store these, so fields may be added but never changed."""
    return {
        "text": result.text,
        "finish_reason": result.finish_reason,
        "thinking": result.thinking,
        "tokens": result.tokens,
        "rejections": result.rejections,
        "stats": asdict(result.stats) | {"tokens_per_second": result.stats.tokens_per_second},
    }

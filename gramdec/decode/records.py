"""What a generation reports: a step for each token, and a result."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from gramdec.errors import GramdecError
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.texts import explain

FinishReason = Literal["complete", "closed", "length", "dead_end", "left_grammar"]
How = Literal["own", "masked", "drafted", "closing", "thinking"]


@dataclass
class Stats:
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

    @property
    def tokens_per_second(self) -> float:
        return self.generated_tokens / self.decode_seconds if self.decode_seconds else 0.0


@dataclass(frozen=True)
class Result:
    """`text` and `tokens` are the answer alone: no thinking and no end token."""

    text: str
    tokens: list[int]
    finish_reason: FinishReason
    rejections: int
    stats: Stats
    thinking: str = ""
    _parse: Callable[[str], Any] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def value(self) -> Any:
        """The text as parsed JSON, or as an instance of the schema's Pydantic model."""
        if self.finish_reason not in ("complete", "closed"):
            raise GramdecError(f"the text has no value: it ended as '{self.finish_reason}'")
        try:
            return (self._parse or json.loads)(self.text)
        except (ValueError, RecursionError) as error:
            raise GramdecError(f"the text has no value: {error}") from error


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
    result: Result | None
    _after: Position = field(repr=False, compare=False)

    @property
    def stack(self) -> tuple[str, ...]:
        """The rules that are open after this token, outermost first."""
        return explain.stack(self._after)

    @property
    def finish_reason(self) -> FinishReason | None:
        return self.result.finish_reason if self.result else None


def result_fields(result: Result) -> dict[str, Any]:
    """A result as JSON. Users store these, so fields may be added but never changed."""
    return {
        "text": result.text,
        "finish_reason": result.finish_reason,
        "thinking": result.thinking,
        "tokens": result.tokens,
        "rejections": result.rejections,
        "stats": asdict(result.stats) | {"tokens_per_second": result.stats.tokens_per_second},
    }

"""The block in which a reasoning model thinks freely, before the grammar starts.

Markers are matched as text, so they may be control tokens, span several tokens, or end inside one.
"""

from __future__ import annotations

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from gramdec.masks.vocabulary import Vocabulary

# Whitespace around the block is skipped, but not for ever.
_MOST_BLANK_TOKENS = 8


@dataclass(frozen=True)
class Markers:
    start: str = "<think>"
    end: str = "</think>"

    @classmethod
    def of(cls, tokenizer: Any) -> Markers:
        start, end = (getattr(tokenizer, name, None) for name in ("think_start", "think_end"))
        return cls(start, end) if start and end else cls()

    def is_open_after(self, prompt: str) -> bool:
        return prompt.rstrip().endswith(self.start.rstrip())


class Phase(Enum):
    BEFORE = auto()
    INSIDE = auto()
    AFTER = auto()


@dataclass(frozen=True)
class Thought:
    """A token that the block took, and the bytes of the answer that came with it."""

    token: int
    answer: bytes = b""


class ThinkBlock:
    def __init__(self, tokenizer: Any, vocabulary: Vocabulary, prompt: list[int]) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary
        markers = Markers.of(tokenizer)
        self._start, self._end = markers.start.encode(), markers.end.encode()
        tail = b"".join(map(self._spelling, prompt[-32:])).decode(errors="replace")
        self._phase = Phase.INSIDE if markers.is_open_after(tail) else Phase.BEFORE
        self._held = b""  # Text that may yet turn out to be a marker.
        self._blanks = 0
        self._forced: list[int] = []
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._fresh = ""
        self.opening_tokens: list[int] = []
        self.closing_cost = len(self._tokens_for(self._end))
        self.opening_cost = len(self._tokens_for(self._start)) * (self._phase is Phase.BEFORE)
        self.length = 0

    def offer(
        self, token: int, budget: int, room: int, may_answer: Callable[[bytes], bool]
    ) -> Thought | None:
        """Take the model's token, or one in its place. None: the answer begins with this token.

        `budget` is the most tokens of thought; `room`, how many more the answer can spare.
        """
        if self._phase is Phase.BEFORE:
            return self._before(token, room, may_answer)
        if self._phase is Phase.INSIDE:
            is_spent = self.length >= budget or room <= self.closing_cost
            return self._inside(token, is_spent, may_answer)
        data = self._vocabulary[token]
        if data.isspace() and room > 0 and self._blanks < _MOST_BLANK_TOKENS:
            self._blanks += 1
            return Thought(token)
        if data[:1].isspace() and data.strip() and may_answer(data.lstrip()):
            return Thought(token, data.lstrip())
        return None

    def new_text(self) -> str:
        text, self._fresh = self._fresh, ""
        return text

    def _before(self, token: int, room: int, may_answer: Callable[[bytes], bool]) -> Thought | None:
        opening = (self._held + self._spelling(token)).lstrip()
        if not self._held.strip():
            self._blanks += not opening
            if room <= self.opening_cost + self.closing_cost or self._blanks > _MOST_BLANK_TOKENS:
                return None
        if opening.startswith(self._start):
            self._phase, self._held, self._blanks = Phase.INSIDE, b"", 0
            self.opening_tokens = []
            self._add(opening[len(self._start) :])
        elif self._start.startswith(opening) and self._spelling(token):
            self._held += self._spelling(token)
            self.opening_tokens.append(token)
        elif not self._held.strip() or may_answer(self._held):
            return None  # The model does not think. What was held may begin its answer.
        else:
            rest = self._start[len(self._held.lstrip()) :]
            return self._before(self._tokens_for(rest)[0], room, may_answer)
        return Thought(token)

    def _inside(self, token: int, is_spent: bool, may_answer: Callable[[bytes], bool]) -> Thought:
        _, ends, rest = (self._held + self._spelling(token)).partition(self._end)
        rest = rest.lstrip()
        spoils_answer = bool(rest) and not may_answer(rest)
        wants_out = token in self._vocabulary.end_tokens or spoils_answer
        if not self._forced and (wants_out or (is_spent and not ends)):
            self._forced = self._tokens_for(self._end[len(self._held) :])
        if self._forced:
            token, rest = self._forced.pop(0), b""
        self.length += 1
        self._add(self._spelling(token))
        return Thought(token, rest)

    def _add(self, data: bytes) -> None:
        thought, ends, _ = (self._held + data).partition(self._end)
        if ends:
            self._phase, self._held = Phase.AFTER, b""
        else:
            kept = max(n for n in range(len(self._end)) if thought.endswith(self._end[:n]))
            thought, self._held = thought[: len(thought) - kept], thought[len(thought) - kept :]
        self._fresh += self._decoder.decode(thought, final=bool(ends))

    def _spelling(self, token: int) -> bytes:
        return self._vocabulary[token] or self._tokenizer.decode([token]).encode()

    def _tokens_for(self, text: bytes) -> list[int]:
        """Encoded after a newline, so that SentencePiece adds no space of its own."""
        tokens = self._tokenizer.encode(
            "\n" + text.decode(errors="ignore"), add_special_tokens=False
        )
        for start in reversed(range(len(tokens))):
            if b"".join(map(self._spelling, tokens[start:])).endswith(text):
                return list(tokens[start:])
        return list(tokens)

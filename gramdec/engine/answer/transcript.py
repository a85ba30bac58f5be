"""All that has been written of one answer: its tokens, their text, and the parser's position."""

import codecs
import math
from typing import NamedTuple

from gramdec.engine.request import Request
from gramdec.pda.parse.parser import DEAD, Position
from gramdec.values.fields import Written
from gramdec.values.partial import Partial, PartialReader


class Scored(NamedTuple):
    """What the model made of a token."""

    logprob: float = math.nan
    masked_logprob: float | None = None
    top_logprobs: dict[int, float] | None = None


class Transcript:
    def __init__(self, request: Request) -> None:
        self.history = list(request.prompt)  # The prompt, then every token generated.
        self.position = request.masker.parser.start
        # Only under `observe`. The position then stays at the last that fitted.
        self.has_left_grammar = False
        self.data = bytearray()  # The answer alone, without thinking.
        self.written: list[Written] = []
        self._scores: list[Scored] = []
        self._answer_tokens = 0
        self._texts: list[str] = []
        self._decoded = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._partial = PartialReader()

    @property
    def text(self) -> str:
        return "".join(self._texts)

    @property
    def tokens(self) -> list[int]:
        return self.latest(self._answer_tokens)

    @property
    def scores(self) -> list[Scored]:
        """One for each of `tokens`."""
        return self._scores[len(self._scores) - self._answer_tokens :]

    def latest(self, most: int) -> list[int]:
        """Of the generated tokens."""
        return self.history[len(self.history) - min(most, len(self._scores)) :]

    def append(self, token: int, scored: Scored) -> None:
        self.history.append(token)
        self._scores.append(scored)

    def count_as_answer(
        self, tokens: int, data: bytes, after: Position, by_closing: bool = False
    ) -> None:
        """The latest so many tokens add `data` to the answer, which leads to `after`."""
        self.has_left_grammar |= after is DEAD
        if not self.has_left_grammar:
            self.position = after
        if tokens:
            self._answer_tokens += tokens
            self.data += data
            self.written.append(Written(len(data), self._scores[-1].masked_logprob, by_closing))

    def new_text(self, *, is_sentence: bool) -> tuple[str, Partial]:
        # A prefix keeps only its whole characters; a sentence keeps all its bytes.
        text = self._decoder.decode(self.data[self._decoded :], final=is_sentence)
        self._decoded = len(self.data)
        self._texts.append(text)
        return text, self._partial.add(text, is_last=is_sentence)

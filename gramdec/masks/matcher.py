"""A place in a grammar that moves a token at a time."""

from __future__ import annotations

import mlx.core as mx

from gramdec.errors import GramdecError
from gramdec.masks.logits import apply_mask
from gramdec.masks.masker import Masker
from gramdec.pda.parse.parser import DEAD, Position
from gramdec.pda.texts import explain

# Earlier places, newest first, as a linked list that forks share.
_History = tuple[Position, "_History"] | None


class Matcher:
    """Made by `Grammar.matcher`. After an end token, only end tokens are allowed."""

    def __init__(self, masker: Masker, grammar: object) -> None:
        self._grammar = grammar  # Its caches last as long as it does.
        self._masker = masker
        self.reset()

    def reset(self) -> None:
        """Go back to the start of the text."""
        self._position = self._masker.parser.start
        self._history: _History = None

    def allows(self, token: int) -> bool:
        """Check one token, without building a mask."""
        return self._masker.advance(self._position, int(token)) is not DEAD

    def advance(self, token: int) -> bool:
        """Take the token whole, or return False and change nothing."""
        masker, position, token = self._masker, self._position, int(token)
        after = masker.steps[position].get(token) or masker.advance(position, token)
        if after is DEAD:
            return False
        self._position, self._history = after, (position, self._history)
        return True

    def mask(self) -> mx.array:
        """The legal tokens as `uint32` words: token `i` is bit `i % 32` of word `i // 32`."""
        mask = self._masker.masks.get(self._position)
        return self._masker.mask(self._position) if mask is None else mask

    def apply(self, logits: mx.array) -> mx.array:
        """The logits with every illegal token at `-inf`."""
        return apply_mask(logits, self.mask())

    @property
    def is_complete(self) -> bool:
        """Whether the text so far is a sentence."""
        return self._masker.parser.is_complete(self._position)

    @property
    def stack(self) -> tuple[str, ...]:
        """The open rules, outermost first."""
        return explain.stack(self._position)

    def fork(self) -> Matcher:
        """A copy that moves on its own."""
        twin = Matcher(self._masker, self._grammar)
        twin._position, twin._history = self._position, self._history
        return twin

    def rollback(self, n: int = 1) -> None:
        """Take back the last `n` tokens."""
        position, history = self._position, self._history
        if n < 0:
            raise GramdecError(f"cannot roll back {n} tokens")
        for taken in range(n):
            if history is None:
                raise GramdecError(f"cannot roll back {n} tokens: only {taken} were taken")
            position, history = history
        self._position, self._history = position, history

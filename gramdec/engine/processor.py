"""A grammar as a logits processor, for mlx-lm's own loops."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np

from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, masker_of
from gramdec.masks.logits import apply_mask
from gramdec.masks.vocabulary import Vocabulary
from gramdec.pda.parse.parser import DEAD


def logits_processor(grammar: Grammar, tokenizer: Any) -> Callable[[mx.array, mx.array], mx.array]:
    """Masks every token. Make one for each sequence; it can neither close a text nor draft."""
    return _Processor(grammar, Vocabulary.from_tokenizer(tokenizer))


class _Processor:
    """Follows the tokens that mlx-lm shows it, and masks the logits after them."""

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._grammar = grammar  # Its caches last as long as it does.
        self._masker = masker_of(grammar, vocabulary)
        self._history = np.zeros(0, np.int64)
        self._prompt_length = 0
        # One for the empty answer, and one after each of its tokens.
        self._positions = [self._masker.parser.start]

    def __call__(self, tokens: mx.array, logits: mx.array) -> mx.array:
        history = np.array(tokens, np.int64).reshape(-1)
        # The speculative loop shrinks and forks the history, so go by the common prefix.
        size = min(len(history), len(self._history))
        differences = np.flatnonzero(history[:size] != self._history[:size])
        common = int(differences[0]) if len(differences) else size
        if common < self._prompt_length or not len(self._history):
            self._prompt_length = common = len(history)
        self._history = history
        positions, masker = self._positions, self._masker
        del positions[common - self._prompt_length + 1 :]
        for token in history[common:].tolist():
            positions.append(masker.advance(positions[-1], token))
            if positions[-1] is DEAD:
                raise GramdecError(
                    f"token {token} is not in the grammar: use a new logits processor for each"
                    " sequence, and put it after any processor that could unmask a token"
                )
        mask = masker.mask(positions[-1])
        if not np.asarray(mask).any():
            raise GramdecError("dead end: no token can continue the text")
        return apply_mask(logits, mask)

"""A model with its cache, which can be moved to any list of tokens.

Recurrent caches never trim, and a rotating one stops once its window fills. Going back on those
means starting again from the prompt's cache, so callers ask `can_undo` before they guess.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import mlx.core as mx
from mlx_lm.models.cache import can_trim_prompt_cache, make_prompt_cache, trim_prompt_cache

# Told how many of how many prompt tokens have been read.
Progress = Callable[[int, int], None]

# The same as mlx-lm's: another split would round differently.
_PREFILL_TOKENS = 2048
_FOR_EVER = 1 << 62


class Runner:
    def __init__(self, model: Any, *, reuse_prompt: bool = False) -> None:
        """With `reuse_prompt`, a cache that cannot be trimmed is copied after the first prompt."""
        self.model = model
        self.width: int | None = None  # Of the logits, once the model has been called.
        self._reuse_prompt = reuse_prompt
        self._saved: tuple[list[int], list[Any]] | None = None
        self._restart()

    def _restart(self) -> None:
        self.cache: list[Any] = make_prompt_cache(self.model)
        self._tokens: list[int] = []  # Those in the cache, less any still to `commit`.
        self._length = 0
        windows = [getattr(layer, "max_size", None) for layer in _layers(self.cache)]
        trims = bool(self.cache) and can_trim_prompt_cache(self.cache)
        self._trims_below = min(filter(None, windows), default=_FOR_EVER) if trims else 0

    def can_undo(self, count: int) -> bool:
        """Whether `count` more tokens could be fed and then taken back cheaply."""
        return self._length + count < self._trims_below

    def forward(self, tokens: mx.array) -> mx.array:
        """Lazy logits, a row for each token. `commit` then says which tokens stay."""
        logits: mx.array = self.model(tokens[None], cache=self.cache)[0]
        self._length += tokens.size
        self.width = logits.shape[-1]
        return logits

    def commit(self, tokens: list[int]) -> None:
        """Of all that was fed since the last commit, only these first tokens were right."""
        self._tokens += tokens
        if self._length > len(self._tokens):
            self.seek(self._tokens)

    def seek(self, tokens: list[int], progress: Progress | None = None) -> None:
        """Make the cache hold exactly `tokens`, keeping as much of it as can be kept."""
        if tokens is not self._tokens:
            self._tokens = self._tokens[: common_length(self._tokens, tokens)]
        surplus = self._length - len(self._tokens)
        if surplus and cast(int, trim_prompt_cache(self.cache, surplus)) != surplus:
            self._restart()
            if self._saved and common_length(self._saved[0], tokens) == len(self._saved[0]):
                self._tokens, self.cache = copy.deepcopy(self._saved)
        self._length = len(self._tokens)
        while self._length < len(tokens):
            if progress:
                progress(self._length, len(tokens))
            chunk = tokens[self._length : self._length + _PREFILL_TOKENS]
            self.forward(mx.array(chunk))
            self._tokens += chunk
            mx.eval([layer.state for layer in self.cache])
            mx.clear_cache()
        if self._reuse_prompt and self._saved is None and self._trims_below != _FOR_EVER:
            self._saved = copy.deepcopy((self._tokens, self.cache))


def common_length(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _layers(caches: Iterable[Any]) -> Iterator[Any]:
    for cache in caches:
        yield from _layers(cache.caches) if hasattr(cache, "caches") else [cache]

"""Sampling without the mask's bias.

One trie of visited prefixes bounds each prefix's chance of ending as a sentence. `asap` (Park et
al., Grammar-Aligned Decoding, 2024) samples legal tokens by those bounds. `exact` (constrained
adaptive rejection sampling, arXiv 2510.01902) also lets a draw fail where it meets illegal mass for
the first time, which makes every kept sample exact.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.decode.choose import fresh_seed
from gramdec.decode.generation import Generation
from gramdec.decode.loop import run_to_end
from gramdec.decode.options import DEFAULT_MAX_TOKENS, Options, check_number
from gramdec.decode.prompt import Prompt
from gramdec.decode.records import Result
from gramdec.decode.runner import Runner
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar
from gramdec.masks.logits import unpack
from gramdec.pda.parse.parser import DEAD, Position

Method = Literal["exact", "asap"]
Logs = NDArray[np.float64]


def sample_aligned(
    model: Any,
    tokenizer: Any,
    prompt: Prompt,
    grammar: Grammar,
    *,
    n: int,
    method: Method = "exact",
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temp: float = 1.0,
    seed: int | None = None,
    raw: bool = False,
    show_schema: bool = False,
    max_attempts: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Result]:
    """`n` samples of the model given the grammar; fewer, with a warning, if the attempts run out.

    `progress` is told the number of samples and of attempts after each attempt.
    """
    options = Options.among(locals())
    sampler = AlignedSampler(model, tokenizer, prompt, grammar, options, method)
    results: list[Result] = []
    for result in sampler.attempts(n, max_attempts):
        results += [result] if result else []
        if progress:
            progress(len(results), sampler.attempted)
    if len(results) < n:
        warnings.warn(sampler.shortfall(len(results), n), RuntimeWarning, stacklevel=2)
    return results


@dataclass(slots=True)
class _Node:
    """All in log space. `unvisited` is the legal mass outside `children`; None until known."""

    bound: float = 0.0
    unvisited: float | None = None
    children: dict[int, tuple[float, _Node]] = field(default_factory=dict)

    def masses(self) -> Logs:
        visited = [logprob + child.bound for logprob, child in self.children.values()]
        return np.array([*visited, self.unvisited], np.float64)


class AlignedSampler:
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        prompt: Prompt,
        grammar: Grammar,
        options: Options,
        method: Method,
    ) -> None:
        if method not in ("exact", "asap"):
            raise GramdecError(f"unknown method {method!r}; choose from exact, asap")
        if not options.temp:
            raise GramdecError("aligned sampling needs a temp above 0")
        first = Generation(tokenizer, prompt, grammar, options)
        self._masker, self._prompt, self._grammar = first.masker, first.history, grammar
        self._tokenizer, self._exact = tokenizer, method == "exact"
        self._closer = None if self._exact else first.closer
        self._options = replace(options, show_schema=False, close=not self._exact)
        self._random = np.random.default_rng(
            fresh_seed() if options.seed is None else options.seed % 2**64
        )
        self._runner = Runner(model, reuse_prompt=True)
        self._root = _Node()
        self._passes = 0
        self.attempted = 0

    def attempts(self, n: int, most: int | None) -> Iterator[Result | None]:
        """A result for each draw that was kept, None for each that was not."""
        check_number("n", n, whole=True)
        most = 1000 + 50 * n if most is None else most
        check_number("max_attempts", most, whole=True)
        while n and self.attempted < most and self._root.bound > -math.inf:
            self.attempted += 1
            result = self._draw()
            n -= result is not None
            yield result

    def shortfall(self, kept: int, n: int) -> str:
        cause = f"the cap of {self.attempted} attempts was hit"
        if self._root.bound == -math.inf:
            cause = "the model gives no sentence within max_tokens any chance"
        return f"only {kept} of {n} samples: {cause}"

    def _draw(self) -> Result | None:
        seed = int(self._random.integers(2**31))
        options = replace(self._options, seed=seed)
        generation = Generation(self._tokenizer, self._prompt, self._grammar, options)
        path, tokens = [self._root], list[int]()
        position, ends = self._masker.parser.start, self._masker.vocabulary.end_tokens
        self._passes = 0
        while (token := self._next_token(path[-1], tokens, position)) is not None:
            tokens.append(token)
            if token in ends:
                break
            position = self._masker.advance(position, token)
            if self._closer and not self._closer.fits(position, options.max_tokens - len(tokens)):
                break  # The ordinary loop closes this draw.
            path.append(path[-1].children[token][1])
        for node in reversed(path):
            node.bound = _log_sum(node.masses())
        if token is None:
            return None
        for token in tokens:
            if generation.result is None:
                generation.take(token)
        generation.stats.forward_passes = generation.stats.masks_applied = self._passes
        result = run_to_end(self._runner, generation)
        return result if result.finish_reason in ("complete", "closed") else None

    def _next_token(self, node: _Node, tokens: list[int], position: Position) -> int | None:
        """None when the draw fails. The model runs only to leave the known part of the trie."""
        is_new = node.unvisited is None
        if not is_new and (index := self._pick(node.masses())) < len(node.children):
            return list(node.children)[index]
        logprobs = self._legal_logprobs(tokens, position)
        logprobs[list(node.children)] = -math.inf
        node.unvisited = _log_sum(logprobs)
        fails = is_new and self._exact and self._random.random() >= math.exp(node.unvisited)
        if fails or node.unvisited == -math.inf:
            return None
        token = self._pick(logprobs)
        node.children[token] = float(logprobs[token]), _Node()
        logprobs[token] = -math.inf
        node.unvisited = _log_sum(logprobs)
        return token

    def _legal_logprobs(self, tokens: list[int], position: Position) -> Logs:
        *before, last = self._prompt + tokens
        self._runner.seek(before)
        logits = self._runner.forward(mx.array([last]))[0]
        self._runner.commit([last])
        self._passes += 1
        if self._closer:
            self._closer.narrow_to(logits.size)
        elif len(tokens) == self._options.max_tokens:  # A longer text counts as illegal.
            is_complete = self._masker.parser.is_complete(position)
            position = self._masker.parser.finished() if is_complete else DEAD
        logprobs = np.array(logits.astype(mx.float32), np.float64) / self._options.temp
        legal = np.array(unpack(self._masker.mask(position), logits.size))
        return np.where(legal, logprobs - _log_sum(logprobs), -math.inf)

    def _pick(self, logs: Logs) -> int:
        totals = np.cumsum(np.exp(logs - logs.max()))
        return int(np.searchsorted(totals, self._random.random() * totals[-1], side="right"))


def _log_sum(logs: Logs) -> float:
    top = float(logs.max())
    return top + math.log(np.exp(logs - top).sum()) if top > -math.inf else -math.inf

"""Sampling without the mask's bias.

One trie of visited prefixes bounds each prefix's chance of ending as a sentence. `asap` (Park et
al., Grammar-Aligned Decoding, 2024) samples legal tokens by those bounds. `exact` (constrained
adaptive rejection sampling, arXiv 2510.01902) also lets a draw fail where it meets illegal mass for
the first time, which makes every kept sample exact.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gramdec.engine.answer.answer import Answer
from gramdec.engine.answer.sampling import fresh_seed
from gramdec.engine.answer.transcript import Scored
from gramdec.engine.options import COUNT
from gramdec.engine.request import Request
from gramdec.engine.results import Result
from gramdec.engine.running import stream
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scoring.lookup import Lookup
from gramdec.errors import GramdecError
from gramdec.masks.logits import unpack
from gramdec.pda.parse.parser import DEAD, Position

Method = Literal["exact", "asap"]
Logs = NDArray[np.float64]


@dataclass(slots=True)
class _Node:
    """All in log space. `unvisited` is the legal mass outside `children`; None until known."""

    own_logprob: float = 0.0  # The model's, of the token that leads here.
    bound: float = 0.0
    unvisited: float | None = None
    children: dict[int, tuple[float, _Node]] = field(default_factory=dict)

    def masses(self) -> Logs:
        visited = [logprob + child.bound for logprob, child in self.children.values()]
        return np.array([*visited, self.unvisited], np.float64)


class AlignedSampler:
    """Draws for one request. Each draw sharpens the bounds for the next."""

    def __init__(self, driver: Driver, request: Request, method: Method) -> None:
        options = request.options
        if method not in ("exact", "asap"):
            raise GramdecError(f"unknown method {method!r}; choose from exact, asap")
        if not options["temp"]:
            raise GramdecError("aligned sampling needs a temp above 0")
        closer = Answer(request).closer  # Refuses a budget that is too small.
        self._driver, self._masker, self._exact = driver, request.masker, method == "exact"
        self._closer = None if self._exact else closer
        self._request = request.with_options(close=not self._exact)
        seed = options["seed"]
        self._random = np.random.default_rng(fresh_seed() if seed is None else seed % 2**64)
        self._root = _Node()
        # The lookup of the prompt and, after it, that of the latest tokens of this draw.
        self._lookups: list[Lookup] = []
        self._passes = 0
        self.attempted = 0

    def attempts(self, n: int, most: int | None) -> Iterator[Result[Any] | None]:
        """A result for each draw that was kept, None for each that was not."""
        COUNT("n", n)
        most = 1000 + 50 * n if most is None else COUNT("max_attempts", most)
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

    def _draw(self) -> Result[Any] | None:
        answer = Answer(self._request.with_options(seed=int(self._random.integers(2**31))))
        budget = self._request.options["max_tokens"]
        self._forget_draw()
        path, tokens = [self._root], list[int]()
        position, ends = answer.transcript.position, self._masker.vocabulary.end_tokens
        self._passes = 0
        while (token := self._next_token(path[-1], tokens, position)) is not None:
            tokens.append(token)
            if token in ends:
                break
            position = self._masker.advance(position, token)
            if self._closer and not self._closer.fits(position, budget - len(tokens)):
                break  # The answer closes this draw.
            path.append(path[-1].children[token][1])
        for node in reversed(path):
            node.bound = _log_sum(node.masses())
        if token is None:
            return None
        for token, node in zip(tokens, path, strict=True):
            if not answer.is_over:
                answer.take(token, Scored(node.children[token][1].own_logprob))
        answer.stats.forward_passes = answer.stats.masks_applied = self._passes
        job = answer.job(is_streamed=False)
        job.parent = self._lookups[0].job
        deque(stream(self._driver, job), maxlen=0)
        result = answer.result
        return result if result and result.finish_reason in ("complete", "closed") else None

    def _next_token(self, node: _Node, tokens: list[int], position: Position) -> int | None:
        """None when the draw fails. The model runs only to leave the known part of the trie."""
        is_new = node.unvisited is None
        if not is_new and (index := self._pick(node.masses())) < len(node.children):
            return list(node.children)[index]
        own = self._look_up(tokens)
        logprobs = self._legal_logprobs(own, len(tokens), position)
        logprobs[list(node.children)] = -math.inf
        node.unvisited = _log_sum(logprobs)
        fails = is_new and self._exact and self._random.random() >= math.exp(node.unvisited)
        if fails or node.unvisited == -math.inf:
            return None
        token = self._pick(logprobs)
        node.children[token] = float(logprobs[token]), _Node(float(own[token]))
        logprobs[token] = -math.inf
        node.unvisited = _log_sum(logprobs)
        return token

    def _look_up(self, tokens: list[int]) -> NDArray[np.float32]:
        """The model's log-probabilities after these tokens, which go on from the last asked."""
        if tokens or not self._lookups:
            after = self._lookups[-1] if self._lookups else None
            lookup = Lookup(self._request.prompt + tokens, after=after)
            deque(stream(self._driver, lookup.job), maxlen=0)
            self._forget_draw()
            self._lookups.append(lookup)
            self._passes += 1
        return self._lookups[-1].next_logprobs

    def _forget_draw(self) -> None:
        while len(self._lookups) > 1:
            self._lookups.pop().forget()

    def _legal_logprobs(self, own: NDArray[np.float32], length: int, position: Position) -> Logs:
        options = self._request.options
        if self._closer:
            self._closer.narrow_to(own.size)
        elif length == options["max_tokens"]:  # A longer text counts as illegal.
            is_complete = self._masker.parser.is_complete(position)
            position = self._masker.parser.finished() if is_complete else DEAD
        logprobs = own.astype(np.float64) / options["temp"]
        legal = np.array(unpack(self._masker.mask(position), own.size))
        return np.where(legal, logprobs - _log_sum(logprobs), -math.inf)

    def _pick(self, logs: Logs) -> int:
        totals = np.cumsum(np.exp(logs - logs.max()))
        return int(np.searchsorted(totals, self._random.random() * totals[-1], side="right"))


def _log_sum(logs: Logs) -> float:
    top = float(logs.max())
    return top + math.log(np.exp(logs - top).sum()) if top > -math.inf else -math.inf

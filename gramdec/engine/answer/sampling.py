"""From logits to tokens, as lazy MLX work over all positions of a draft at once.

Sampling adds Gumbel noise keyed by the seed and the token's index, then takes the maximum. The
choice under a mask uses the same noise, so checking first picks the very token that masking first
would, and neither drafts nor batching change a seeded output.
"""

from dataclasses import dataclass
from functools import cached_property

import mlx.core as mx
import numpy as np
from mlx_lm import sample_utils
from numpy.typing import NDArray

from gramdec.engine.options import Options

_REPETITION_WINDOW = 20
_LOWEST = -1e38


@dataclass(frozen=True)
class Scores:
    """A row for each position. In float32, as half precision would merge near values."""

    logits: mx.array  # The model's own.
    totals: mx.array  # Their log-sum-exp.
    biased: mx.array  # With penalties and biases.
    noise: mx.array | None

    @cached_property
    def _on_host(self) -> tuple[NDArray[np.float32], list[float]]:
        return np.asarray(self.logits), np.asarray(self.totals).tolist()

    def logprob(self, row: int, token: int, total: float | None = None) -> float:
        logits, totals = self._on_host
        return min(float(logits[row, token]) - (totals[row] if total is None else total), 0.0)

    def logprobs(self, row: int) -> NDArray[np.float32]:
        logits, totals = self._on_host
        return np.asarray(logits[row] - totals[row], np.float32)

    def likeliest(self, row: int, count: int) -> dict[int, float]:
        logits = self._on_host[0][row]
        tokens = np.argpartition(-logits, min(count, logits.size) - 1)[:count].tolist()
        return {t: self.logprob(row, t) for t in sorted(tokens, key=lambda t: (-logits[t], t))}


class Sampler:
    """Applies one answer's penalties, biases, temperature and filters."""

    def __init__(self, options: Options, prompt_length: int) -> None:
        self._options = options
        self._prompt_length = prompt_length
        self._temp, seed = options["temp"], options["seed"]
        self._seed = fresh_seed() if self._temp and seed is None else seed or 0
        self._penalises = any(
            (
                options["repetition_penalty"],
                options["presence_penalty"],
                options["frequency_penalty"],
            )
        )
        narrows = 0 < options["top_p"] < 1 or options["min_p"] or options["top_k"]
        # What these filters keep depends on what is legal, so the mask has to come before them.
        self.filters = bool(self._temp and narrows)

    def score(self, logits: mx.array, history: list[int], draft: list[int]) -> Scores:
        """`logits` follow the history, and each token of the draft."""
        biased = logits = logits.astype(mx.float32)
        rows, width = logits.shape
        if self._penalises:
            biased = mx.stack(
                [self._penalised(logits[i], history + draft[:i]) for i in range(rows)]
            )
        if biases := {t: b for t, b in (self._options["logit_bias"] or {}).items() if t < width}:
            biased = biased.at[:, mx.array([*biases])].add(mx.array([*biases.values()]))
        noise = None
        if self._temp:
            first = self._seed * 0x9E3779B97F4A7C15 + len(history) - self._prompt_length
            keys = (mx.random.key((first + row) % 2**64) for row in range(rows))
            noise = mx.stack([mx.random.gumbel((width,), key=key) for key in keys])
        return Scores(logits, mx.logsumexp(logits, axis=-1), biased, noise)

    def pick(self, scores: Scores, legal: mx.array | None = None, first: int = 0) -> mx.array:
        """A token for each row from `first` on: a legal one if any is, however unlikely."""
        values = scores.biased[first:] if first else scores.biased
        if legal is not None:
            values = mx.where(legal, mx.where(values > _LOWEST, values, _LOWEST), -mx.inf)
        if scores.noise is None:
            return mx.argmax(values, axis=-1)
        values = self._filtered(values - values.max(axis=-1, keepdims=True))
        return mx.argmax(values / max(self._temp, 1e-20) + scores.noise[first:], axis=-1)

    def _penalised(self, logits: mx.array, history: list[int]) -> mx.array:
        options = self._options
        if penalty := options["repetition_penalty"]:
            penalise = sample_utils.make_repetition_penalty(penalty, _REPETITION_WINDOW)
            logits = penalise(mx.array(history[-_REPETITION_WINDOW:]), logits[None])[0]
        presence, frequency = options["presence_penalty"], options["frequency_penalty"]
        if (presence or frequency) and len(history) > self._prompt_length:
            tokens, counts = np.unique(history[self._prompt_length :], return_counts=True)
            logits = logits.at[mx.array(tokens)].subtract(presence + frequency * mx.array(counts))
        return logits

    def _filtered(self, values: mx.array) -> mx.array:
        top_p, min_p, top_k = (
            self._options["top_p"],
            self._options["min_p"],
            self._options["top_k"],
        )
        if 0 < top_p < 1:
            logprobs = values - mx.logsumexp(values, axis=-1, keepdims=True)
            values = sample_utils.apply_top_p(logprobs, top_p)
        if min_p:
            values = sample_utils.apply_min_p(values, min_p)
        if 0 < top_k < values.shape[-1]:
            values = sample_utils.apply_top_k(values, top_k)
        return values


def fresh_seed() -> int:
    """Drawn from MLX's own state on this thread, so that `mx.random.seed` makes it repeat."""
    return int(mx.random.randint(0, 2**31 - 1))

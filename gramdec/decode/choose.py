"""From logits to a token, as lazy MLX work.

Sampling adds Gumbel noise keyed by the seed and the token's index, then takes the maximum. The
choice under a mask uses the same noise, so checking first picks the very token that masking first
would, and neither drafts nor batching change a seeded output.
"""

from dataclasses import dataclass

import mlx.core as mx
from mlx_lm import sample_utils

from gramdec.decode.options import Options

_PENALTY_WINDOW = 20
_LOWEST = -1e38


@dataclass(frozen=True)
class Scores:
    logprobs: mx.array
    noise: mx.array | None

    def probability(self, token: int) -> float:
        return float(mx.exp(self.logprobs[token].astype(mx.float32)))


class Chooser:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._seed = fresh_seed() if options.temp and options.seed is None else options.seed or 0
        narrows = 0 < options.top_p < 1 or options.min_p or options.top_k
        # What these filters keep depends on what is legal, so the mask has to come before them.
        self.filters = bool(options.temp and narrows)

    def score(self, logits: mx.array, history: list[int], index: int) -> Scores:
        if penalty := self._options.repetition_penalty:
            penalise = sample_utils.make_repetition_penalty(penalty, _PENALTY_WINDOW)
            logits = penalise(mx.array(history[-_PENALTY_WINDOW:]), logits[None])[0]
        # In the model's own precision, as mlx-lm does it: rounding decides greedy ties.
        logprobs = logits - mx.logsumexp(logits, keepdims=True)
        if not self._options.temp:
            return Scores(logprobs, None)
        key = mx.random.key((self._seed * 0x9E3779B97F4A7C15 + index) % 2**64)
        return Scores(logprobs, mx.random.gumbel(logits.shape, key=key))

    def pick(self, scores: Scores, legal: mx.array | None = None) -> mx.array:
        """With `legal`, the pick is legal if any token is, even if the model ruled all out."""
        values = scores.logprobs
        if legal is None and scores.noise is None:
            return mx.argmax(values)
        values = values.astype(mx.float32)
        if legal is not None:
            values = mx.where(legal, mx.where(values > _LOWEST, values, _LOWEST), -mx.inf)
        if scores.noise is None:
            return mx.argmax(values)
        values = self._filtered(values - values.max())
        return mx.argmax(values / max(self._options.temp, 1e-20) + scores.noise)

    def _filtered(self, values: mx.array) -> mx.array:
        options = self._options
        if 0 < options.top_p < 1:
            values = sample_utils.apply_top_p(values - mx.logsumexp(values), options.top_p)
        if options.min_p:
            values = sample_utils.apply_min_p(values, options.min_p)
        if 0 < options.top_k < values.size:
            values = sample_utils.apply_top_k(values, options.top_k)
        return values


def fresh_seed() -> int:
    """Drawn from MLX's own state, so that `mx.random.seed` makes it repeat."""
    return int(mx.random.randint(0, 2**31 - 1))

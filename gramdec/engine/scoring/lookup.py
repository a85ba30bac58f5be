"""A sequence that writes nothing: it follows given tokens, and keeps the model's probabilities."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.engine.results import Stats
from gramdec.engine.scheduling.jobs import Experience, Guess, Job


class _Rows(NamedTuple):
    logprobs: mx.array
    next_token: None = None

    @property
    def arrays(self) -> list[mx.array]:
        return [self.logprobs]


class Lookup:
    """Reads `history` and then `path`. With `after`, it goes on from that lookup's cache."""

    def __init__(
        self,
        history: list[int],
        path: Sequence[int] = (),
        after: "Lookup | None" = None,
        hands_on: bool = True,
    ) -> None:
        self.history = list(history)
        self.stats = Stats(prompt_tokens=len(history))
        self.is_over = False
        self.path_logprob = 0.0
        self.next_logprobs: NDArray[np.float32]  # Of every token, after the path.
        self._path = list(path)
        self.job: Job = Job(
            self,
            is_streamed=False,
            parent=after.job if after else None,
            hands_on=hands_on,
            is_stored=not after,
        )

    def forget(self) -> None:
        """Give the memory back now, and not when the garbage collector finds the job's cycle."""
        self.job.cache = None
        vars(self).pop("next_logprobs", None)

    def draft(self, experience: Experience) -> list[Guess]:
        # The model has no embeddings for tokens past the width of its logits.
        known = takewhile(lambda token: token < (experience.width or 0), self._path)
        return [Guess(token, 1.0) for token in known]

    def propose(self, logits: mx.array, draft: list[int]) -> _Rows:
        logits = logits.astype(mx.float32)
        return _Rows(logits - mx.logsumexp(logits, axis=-1, keepdims=True))

    def settle(self, proposal: _Rows) -> Iterator[None]:
        for logprobs in np.asarray(proposal.logprobs):
            if self._path and self._path[0] >= len(logprobs):
                self.path_logprob, self._path = -math.inf, []
            if self._path:
                self.history.append(token := self._path.pop(0))
                self.path_logprob += float(logprobs[token])
            else:
                self.next_logprobs, self.is_over = logprobs.copy(), True
        return iter(())

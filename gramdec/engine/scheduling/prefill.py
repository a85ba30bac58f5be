"""Reads new prompts, each beginning once, in slices that take turns.

The last few tokens of a prompt are left unread. They ride in the batch's passes, so that many
short prompts are read at once.
"""

import time
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import numpy as np

from gramdec.engine.caches.model_cache import ModelCache
from gramdec.engine.caches.prefix_store import PrefixStore, Tokens, common_length
from gramdec.engine.scheduling.idle import warming
from gramdec.engine.scheduling.jobs import Job, Progress

_SLICE = 512
_SLICE_BESIDE_ANSWERS = 128
_SLICE_OF_MLX_LM = 2048
_MOST_RIDING = 48
# Templates rewrite the end of a past turn, so a cache that cannot trim is kept from before it.
_CHECKPOINT_FROM_END = 32
# A shorter common stretch does not pay for a pass of its own.
_WORTH_SHARING = 16


@dataclass(eq=False)
class Reading:
    """A prompt that is being read."""

    job: Job
    tokens: Tokens  # All of the history but its last token, whose logits are wanted.
    cache: ModelCache
    forks: set[int]  # Places ahead where other prompts part from it.

    @property
    def done(self) -> int:
        return self.cache.lengths[0]

    @property
    def next_stop(self) -> int | None:
        """Where its cache is next stored. None if the rest can ride."""
        if self.forks:
            return min(self.forks)
        end = len(self.tokens)
        if self.job.is_exact:
            return end if self.done < end else None
        if end - self.done <= _MOST_RIDING:
            return None
        return end if self.cache.always_trims else end - _CHECKPOINT_FROM_END

    def waits_for(self, other: "Reading") -> bool:
        """Whether the other is further on the way to a fork that both pass."""
        return other.done > self.done and any(
            fork <= common_length(other.tokens, self.tokens) for fork in other.forks
        )

    def move_to(self, cache: ModelCache) -> None:
        self.cache = cache
        self.forks = {fork for fork in self.forks if fork > self.done}


class Prefill:
    """The jobs whose prompts are being read, until they can join the batch."""

    def __init__(self, model: Any, store: PrefixStore) -> None:
        self._model = model
        self._store = store
        self._readings: list[Reading] = []

    @property
    def jobs(self) -> list[Job]:
        return [reading.job for reading in self._readings]

    def add(self, job: Job) -> None:
        tokens = np.array(job.sequence.history[:-1], np.int32)
        if job.parent and job.parent.cache and job.parent.cache.lengths[0] <= len(tokens):
            cache, seen = job.parent.cache.fork(), 0
        else:
            found, seen = self._store.find(tokens)
            cache = found or ModelCache(self._model)
        job.parent = None
        reading = Reading(job, tokens, cache, set())
        if not job.is_retried:
            job.sequence.stats.cached_tokens = reading.done
        if seen - reading.done >= _WORTH_SHARING:
            reading.forks.add(seen)
        for other in self._readings:
            fork = common_length(other.tokens, tokens)
            if fork - max(other.done, reading.done) >= _WORTH_SHARING:
                other.forks.add(fork)
                reading.forks.add(fork)
        self._readings.append(reading)

    def remove(self, job: Job) -> None:
        self._readings = [reading for reading in self._readings if reading.job is not job]

    def take_ready(self) -> list[Job]:
        """The jobs that can join the batch, each with its cache."""
        ready = [reading for reading in self._readings if reading.next_stop is None]
        for reading in ready:
            reading.job.cache = reading.cache
            self._readings.remove(reading)
        return [reading.job for reading in ready]

    def next_turn(self) -> Reading | None:
        """The prompt whose turn it is goes to the back of the line."""
        for reading in self._readings:
            if reading.next_stop and not any(map(reading.waits_for, self._readings)):
                self._readings.remove(reading)
                self._readings.append(reading)
                return reading
        return None

    def read_slice(self, reading: Reading, beside_answers: bool) -> None:
        job, cache, started = reading.job, reading.cache, time.perf_counter()
        size = _SLICE_OF_MLX_LM if job.is_exact else _SLICE
        size = _SLICE_BESIDE_ANSWERS if beside_answers else size
        job.report(Progress(reading.done, len(reading.tokens) + 1))
        end = min(reading.done + size, reading.next_stop or 0)
        cache.feed([reading.tokens[reading.done : end].tolist()])
        cache.keep()
        with warming(self.jobs):
            mx.eval(cache.arrays())
        mx.clear_cache()
        job.sequence.stats.prefill_seconds += time.perf_counter() - started
        is_fork = end in reading.forks
        reading.move_to(cache)
        if is_fork or reading.next_stop is None:
            self._store.add(job.sequence.history, cache.fork())
            for other in self._readings:
                if other.done < end <= common_length(other.tokens, reading.tokens):
                    other.job.sequence.stats.cached_tokens += end - other.done
                    other.move_to(cache.fork())

"""The one scheduler: each step reads a slice of a new prompt, and then runs the batch's pass."""

from collections import deque
from functools import cached_property
from typing import Any

import mlx.core as mx
from mlx_lm.utils import maybe_set_recommended_wired_limit

from gramdec.engine.caches.prefix_store import PrefixStore
from gramdec.engine.caches.sharing import Sharing, sharing_of
from gramdec.engine.context import check_prompt
from gramdec.engine.scheduling.batch import Batch
from gramdec.engine.scheduling.costs import Costs
from gramdec.engine.scheduling.jobs import Job
from gramdec.engine.scheduling.prefill import Prefill
from gramdec.errors import GramdecError

# MLX raises plain RuntimeErrors, in these words, on the CPU and on Metal.
_OUT_OF_MEMORY = ("malloc]", "bad_alloc", "insufficient memory", "out of memory")


class OutOfMemoryError(GramdecError, MemoryError):
    """No fault of the request's: it may well succeed another time."""


class Scheduler:
    """All of its methods, and so all MLX work, run on one thread."""

    def __init__(
        self,
        model: Any,
        batch_size: int,
        store: PrefixStore,
        costs: Costs,
        context: int | None = None,
    ) -> None:
        self._model = model
        self.context = context  # The most tokens of a prompt.
        self.batch_size = batch_size
        self.store = store
        self._waiting: deque[Job] = deque()
        self._prefill = Prefill(model, store)
        self._batch = Batch(store, costs)
        self._wired_before: int | None = None

    @property
    def running(self) -> list[Job]:
        return self._prefill.jobs + self._batch.jobs

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self.running)

    def add(self, job: Job) -> None:
        if self.is_idle and self._wired_before is None:
            self._wired_before = maybe_set_recommended_wired_limit()
        self._waiting.append(job)

    def step(self) -> None:
        self._admit()
        if reading := self._prefill.next_turn():
            try:
                self._prefill.read_slice(reading, beside_answers=bool(self._batch.jobs))
            except Exception as error:
                self._prefill.remove(reading.job)
                self._recover([reading.job], error)
        try:
            if ready := self._prefill.take_ready():
                self._batch.join(ready)
            pads = len(self._batch.jobs) > 1 and self._sharing is Sharing.PADDED
            self._batch.step(pads=pads, may_run_ahead=not self._prefill.jobs)
        except Exception as error:
            self._recover(self._batch.abandon(), error)
        if self.is_idle:
            self._unwire()

    def abort(self, error: BaseException) -> None:
        """End every job. The prefix store stays sound."""
        jobs = [*self._batch.abandon(), *self._prefill.jobs, *self._waiting]
        self._waiting.clear()
        for job in jobs:
            self._prefill.remove(job)
            job.end(error)
        self._unwire()

    @cached_property
    def _sharing(self) -> Sharing:
        return sharing_of(self._model)

    def _admit(self) -> None:
        for job in [*self._waiting, *self._prefill.jobs]:
            if job.is_cancelled:
                self._prefill.remove(job)
                job.end()
        self._waiting = deque(job for job in self._waiting if not job.has_ended)
        while self._waiting and self._has_room_for(self._waiting[0]):
            job = self._waiting.popleft()
            try:
                check_prompt(job.sequence.stats.prompt_tokens, self.context)
                self._prefill.add(job)
            except Exception as error:
                job.end(error)

    def _has_room_for(self, job: Job) -> bool:
        running = self.running
        if not running:
            return True
        if len(running) >= self.batch_size or job.is_retried or running[0].is_retried:
            return False
        return self._sharing is not Sharing.NONE

    def _recover(self, jobs: list[Job], error: Exception) -> None:
        """A pass has failed. Alone, and with the store's memory, its jobs may yet succeed."""
        lacks_memory = isinstance(error, MemoryError) or any(
            words in str(error).lower() for words in _OUT_OF_MEMORY
        )
        if lacks_memory:
            self.store.clear()
            mx.clear_cache()
        for job in reversed(jobs):
            job.cache = None
            if not job.is_retried and (lacks_memory or len(jobs) > 1):
                job.is_retried = True
                self._waiting.appendleft(job)
            elif lacks_memory:
                size = len(job.sequence.history)
                advice = "shorten the prompt, or take a smaller model"
                job.end(OutOfMemoryError(f"out of memory at {size} tokens; {advice} ({error})"))
            else:
                job.end(error)

    def _unwire(self) -> None:
        if self._wired_before is not None:
            mx.synchronize()
            mx.set_wired_limit(self._wired_before)
            self._wired_before = None

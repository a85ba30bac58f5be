"""The sequences that share forward passes. They join and leave between passes.

A lone sequence without a draft runs ahead: its next pass is dispatched on the still unchecked
token before the host waits for that token, which keeps the device busy.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import mlx.core as mx

from gramdec.engine.caches.model_cache import ModelCache
from gramdec.engine.caches.prefix_store import PrefixStore
from gramdec.engine.scheduling.costs import Costs, Offer, best_width
from gramdec.engine.scheduling.idle import warming
from gramdec.engine.scheduling.jobs import Experience, Job, Proposal

Value = TypeVar("Value")

# Running ahead forgoes the draft that could have joined a pass, so it waits for so many without.
_PAUSE_AFTER_DRAFT = 12
_PASSES_BETWEEN_CLEARS = 256


@dataclass(eq=False)
class _Row:
    job: Job
    clock: float = field(default_factory=time.perf_counter)
    has_begun: bool = False  # Whether all of its prompt has been read.
    error: Exception | None = None

    @property
    def is_leaving(self) -> bool:
        return bool(self.error) or self.job.is_cancelled or self.job.sequence.is_over

    def attempt(self, work: Callable[[], Value]) -> Value | None:
        """A sequence's own failure is no concern of the others."""
        if self.error:
            return None
        try:
            with self.job.burning():
                return work()
        except Exception as error:
            self.error = error
            return None


class Batch:
    """The running jobs, with one cache that has a row for each."""

    def __init__(self, store: PrefixStore, costs: Costs) -> None:
        self._store = store
        self._costs = costs
        self._experience = Experience()
        self._rows: list[_Row] = []
        self._cache: ModelCache
        # The logits after a lone row's last token. The cache has not yet been told to keep it.
        self._ahead: mx.array | None = None
        self._pause = 0
        self._passes = 0

    @property
    def jobs(self) -> list[Job]:
        return [row.job for row in self._rows]

    def join(self, jobs: list[Job]) -> None:
        self._take_back()
        caches = [self._cache] if self._rows else []
        self._rows += [_Row(job) for job in jobs]
        self._cache = ModelCache.merge(caches + [job.cache for job in jobs if job.cache])
        for job in jobs:
            job.cache = None

    def abandon(self) -> list[Job]:
        """After a pass has failed, and the cache with it. Gives the jobs that had yet to end."""
        for row in self._rows:
            if row.is_leaving:
                row.job.end(row.error)
        jobs, self._rows, self._ahead = self.jobs, [], None
        vars(self).pop("_cache", None)
        return [job for job in jobs if not job.has_ended]

    def step(self, *, pads: bool, may_run_ahead: bool) -> None:
        """One forward pass. Unless it `pads`, several rows feed equally many tokens."""
        self._release()
        if not self._rows:
            return
        offers = self._offers(pads or len(self._rows) == 1)
        started = time.perf_counter()
        is_timed, logits, self._ahead = self._ahead is None, self._ahead, None
        if logits is None:
            fed = [[*known, *(guess.token for guess in draft)] for known, draft in offers]
            logits = self._cache.feed(fed, may_be_wrong=any(offer.draft for offer in offers))
            self._count_pass()
        self._experience.width = logits.shape[-1]
        proposals = [self._propose(index, offer, logits) for index, offer in enumerate(offers)]
        arrays = [array for proposal in proposals if proposal for array in proposal.arrays]
        lone = proposals[0] if may_run_ahead and len(offers) == 1 and not self._pause else None
        if lone and not offers[0].draft and (token := lone.next_token) is not None:
            with warming(self.jobs):
                mx.async_eval(arrays)
            self._run_ahead(offers[0], lone, token)
        else:
            with warming(self.jobs):
                mx.eval(arrays or self._cache.arrays())
            if is_timed and arrays:
                self._costs.record(logits.shape[0] * logits.shape[1], time.perf_counter() - started)
            pairs = zip(self._rows, offers, proposals, strict=True)
            self._cache.keep([self._settle(*pair) for pair in pairs])
        self._release()

    def _offers(self, pads: bool) -> list[Offer]:
        """What each row feeds in this pass."""
        offers = []
        for row, length in zip(self._rows, self._cache.lengths, strict=True):
            sequence = row.job.sequence
            draft = row.attempt(partial(sequence.draft, self._experience)) if pads else None
            offers.append(Offer(sequence.history[length:], draft or []))
        width = min(len(offer.known) for offer in offers)
        if pads and any(len(known) + len(draft) > width for known, draft in offers):
            width = best_width(offers, self._costs, self._cache.undoes_whole_passes)
        offers = [Offer(k[:width], draft[: max(width - len(k), 0)]) for k, draft in offers]
        self._pause = _PAUSE_AFTER_DRAFT if offers[0].draft else max(self._pause - 1, 0)
        return offers if self._ahead is None else [Offer(offers[0].known, [])]

    def _propose(self, index: int, offer: Offer, logits: mx.array) -> Proposal | None:
        """None for a row that has failed, or has more to read."""
        row, first = self._rows[index], len(offer.known) - 1
        if self._cache.lengths[index] + len(offer.known) < len(row.job.sequence.history):
            return None
        draft = [guess.token for guess in offer.draft]
        own = logits[index, first : first + len(draft) + 1]
        return row.attempt(lambda: row.job.sequence.propose(own, draft))

    def _run_ahead(self, offer: Offer, proposal: Proposal, token: mx.array) -> None:
        row = self._rows[0]
        self._cache.keep()
        self._ahead = self._cache.feed_ahead(token)
        mx.async_eval(self._ahead)
        self._count_pass()
        mx.eval(proposal.arrays)
        self._settle(row, offer, proposal)
        if not row.is_leaving and row.job.sequence.history[-1] != token.item():
            self._take_back()

    def _take_back(self) -> None:
        if self._ahead is not None:
            self._ahead = None
            self._cache.keep([0])

    def _settle(self, row: _Row, offer: Offer, proposal: Proposal | None) -> int:
        """Gives how many of the tokens that the row fed were right."""
        job, sequence, now = row.job, row.job.sequence, time.perf_counter()
        fed = len(offer.known) + len(offer.draft)
        reading = 0 if row.has_begun else (len(offer.known) - bool(proposal)) / fed
        sequence.stats.prefill_seconds += (now - row.clock) * reading
        sequence.stats.decode_seconds += (now - row.clock) * (1 - reading)
        row.clock, before = now, len(sequence.history)
        if proposal is None:
            return fed
        row.has_begun = True
        row.attempt(lambda: job.report(*sequence.settle(proposal)))
        taken = zip(offer.draft, sequence.history[before:], strict=False)
        return len(offer.known) + sum(guess.token == token for guess, token in taken)

    def _count_pass(self) -> None:
        for row in self._rows:
            row.job.sequence.stats.forward_passes += 1
        self._passes += 1
        if self._passes % _PASSES_BETWEEN_CLEARS == 0:
            mx.async_eval(self._cache.arrays())  # Or unused offsets pile up lazily.
            mx.clear_cache()

    def _release(self) -> None:
        """End the jobs that are over, and keep their caches for later prompts."""
        leaving = {index: row for index, row in enumerate(self._rows) if row.is_leaving}
        if not leaving:
            return
        self._take_back()
        for index, row in leaving.items():
            job = row.job
            if not row.error and (job.hands_on or self._store.capacity):
                job.cache = self._cache.select([index])
                if job.is_stored:
                    self._store.add(job.sequence.history, job.cache)
            job.end(row.error)
        staying = [index for index in range(len(self._rows)) if index not in leaving]
        self._rows = [self._rows[index] for index in staying]
        if staying:
            self._cache = self._cache.select(staying)
        else:
            del self._cache

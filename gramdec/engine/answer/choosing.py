"""Takes the model's own token where the grammar allows it, and masks only on rejection."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple, cast

import mlx.core as mx

from gramdec.engine.answer.sampling import Sampler, Scores
from gramdec.engine.request import Request
from gramdec.engine.results import Rejection, Stats
from gramdec.errors import GramdecError
from gramdec.masks.logits import unpack
from gramdec.pda.parse.parser import DEAD, Position


class _Masked(NamedTuple):
    """The picks under the masks for the rows from `first` on, and the log of their legal mass."""

    first: int
    tokens: mx.array
    totals: list[mx.array]  # Empty unless confidence is wanted.


@dataclass
class Proposal:
    """Lazy picks for the end of the history and each token of a draft."""

    scores: Scores
    draft: list[int]
    own: mx.array
    masked: _Masked | None = None
    next_token: mx.array | None = field(default=None, init=False)

    @property
    def arrays(self) -> list[mx.array]:
        masked = [self.masked.tokens, *self.masked.totals] if self.masked else []
        return [self.own, self.scores.totals, *masked]

    def rows(self) -> Iterator[Row]:
        own = cast(list[int], self.own.tolist())
        for index, drafted in enumerate([*self.draft, None]):
            if math.isnan(self.scores.logprob(index, own[index])):
                # Under the mask this would pass for an answer, and a sure one.
                raise GramdecError(
                    "the model's logits are not numbers; it may be damaged, or overflow float16"
                )
            yield Row(self, index, own[index], drafted)


class Row(NamedTuple):
    """One position of a proposal. `drafted` is the token that was fed after it."""

    proposal: Proposal
    number: int
    own: int
    drafted: int | None

    def logprob(self, token: int) -> float:
        return self.proposal.scores.logprob(self.number, token)

    def masked_logprob(self, token: int) -> float | None:
        """Among the legal tokens. None unless confidence is wanted."""
        masked = self.proposal.masked
        if not (masked and masked.totals):
            return None
        total = cast(Any, masked.totals[0].tolist())[self.number - masked.first]
        return (
            self.proposal.scores.logprob(self.number, token, total) if total > -math.inf else total
        )


class Chooser:
    """Picks one answer's tokens from logits, with or without the mask."""

    def __init__(self, request: Request, stats: Stats) -> None:
        options = request.options
        self._masker = request.masker
        self._stats = stats
        self._sampler = Sampler(options, len(request.prompt))
        self._wants_confidence = options["confidence"]
        self.masks_first = (
            options["strategy"] == "mask-first" or self._sampler.filters or self._wants_confidence
        )

    def propose(
        self, logits: mx.array, history: list[int], draft: list[int], position: Position | None
    ) -> Proposal:
        """Without a `position`, any token of the vocabulary will do."""
        sampler, width = self._sampler, logits.shape[-1]
        scores = sampler.score(logits, history, draft)
        if position is None:
            real = len(self._masker.vocabulary)
            legal = mx.arange(width) < real if width > real else None
            return Proposal(scores, draft, sampler.pick(scores, legal))
        own = mx.argmax(scores.biased, axis=-1) if sampler.filters else sampler.pick(scores)
        proposal = Proposal(scores, draft, own)
        if self.masks_first:
            self._mask(proposal, 0, position)
        return proposal

    def rejection(self, row: Row, position: Position) -> Rejection | None:
        if self._masker.advance(position, row.own) is not DEAD:
            return None
        vocabulary = self._masker.vocabulary
        data = vocabulary[row.own] if row.own < len(vocabulary) else b""
        probability = math.exp(row.logprob(row.own))
        return Rejection(row.own, data, probability, self._masker.parser, position)

    def masked_pick(self, row: Row, position: Position) -> int:
        """The first rejection in a draft masks all the rest, so as to wait only once more."""
        masked = row.proposal.masked or self._mask(row.proposal, row.number, position)
        return cast(list[int], masked.tokens.tolist())[row.number - masked.first]

    def _mask(self, proposal: Proposal, first: int, position: Position) -> _Masked:
        masker, scores = self._masker, proposal.scores
        positions = accumulate(proposal.draft[first:], masker.advance, initial=position)
        legal = mx.stack([unpack(masker.mask(at), scores.logits.shape[-1]) for at in positions])
        self._stats.masks_applied += len(legal)
        totals = []
        if self._wants_confidence:
            totals = [mx.logsumexp(mx.where(legal, scores.logits[first:], -mx.inf), axis=-1)]
        proposal.masked = _Masked(first, self._sampler.pick(scores, legal, first), totals)
        return proposal.masked

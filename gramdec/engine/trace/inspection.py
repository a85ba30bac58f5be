"""An answer that describes each of its steps in full. Only the TUI and traces pay for this."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.engine.answer.answer import Answer
from gramdec.engine.answer.choosing import Proposal
from gramdec.engine.answer.transcript import Scored
from gramdec.engine.request import Request
from gramdec.engine.results import How, Rejection, Step
from gramdec.engine.scheduling.jobs import Experience, Guess, Job
from gramdec.engine.trace.records import (
    Candidate,
    Detail,
    Origin,
    Refusal,
    Setup,
    describe_parse,
    rule_name,
)
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of
from gramdec.masks.logits import unpack
from gramdec.pda.parse.parser import Position

# This many of the likeliest tokens, and as many of the likeliest legal ones.
_CANDIDATES = 6


class Inspected(NamedTuple):
    """A step as the engine gives it, and in full."""

    step: Step
    detail: Detail


def request_for(tokenizer: Any, setup: Setup, grammar: Grammar | None) -> Request:
    return Request.of(tokenizer, setup.prompt, grammar, {**setup.options, "system": setup.system})


class Inspection:
    """The scheduler's `Sequence` around an answer. Its job reports `Inspected` steps."""

    def __init__(self, request: Request) -> None:
        self.answer = Answer(request)
        self.history, self.stats = self.answer.history, self.answer.stats
        self._masker = masker = request.masker
        automaton = automaton_of(request.grammar)
        self._parse = lru_cache(256)(partial(describe_parse, automaton, masker.parser))
        self._has_left = False
        self._clocked = 0.0

    def job(self) -> Job:
        return replace(self.answer.job(), sequence=self)

    @property
    def is_over(self) -> bool:
        return self.answer.is_over

    def draft(self, experience: Experience) -> list[Guess]:
        return self.answer.draft(experience)

    def propose(self, logits: mx.array, draft: list[int]) -> Proposal:
        return self.answer.propose(logits, draft)

    def settle(self, proposal: Proposal) -> Iterator[Inspected]:
        before, started = self.answer.transcript.position, time.perf_counter()
        waited, self._clocked = self.stats.decode_seconds - self._clocked, self.stats.decode_seconds
        for row, step in enumerate(self.answer.settle(proposal)):
            detail = self._describe(step, before, proposal.scores.logprobs(row))
            # What is spent here reaches the answer's clock with the next pass.
            self._clocked += (spent := time.perf_counter() - started)
            yield Inspected(step, replace(detail, seconds=round(max(waited, 0) + spent, 6)))
            before, started, waited = self.answer.transcript.position, time.perf_counter(), 0

    def retrace(self, earlier: Sequence[Detail]) -> None:
        """Take the tokens of these steps again, without the model."""
        for detail in earlier:
            how: How = "closing" if detail.how == "closing" else "own"
            self._take(detail.token, detail.piece, detail, how)
            self._has_left |= detail.how == "stray"

    def pick(self, candidate: Candidate, instead_of: Detail) -> Detail:
        """After `retrace`, take a candidate of the next step in place of that step's token."""
        step = self._take(candidate.token, candidate.piece, instead_of, "own")
        return replace(
            instead_of,
            token=step.token,
            piece=self._piece(step.token),
            text=step.text,
            how="picked" if step.how == "own" else step.how,
            parse=self._parse(self.answer.transcript.position),
            rejection=None,
            fast_path=False,
            finish_reason=step.finish_reason,
        )

    def _take(self, token: int | None, piece: str, detail: Detail, how: How) -> Step:
        is_known = token is not None and token < len(self._masker.vocabulary)
        if token is None or not is_known or self._piece(token) != piece:
            raise GramdecError("these steps were made with another tokenizer than this model's")
        if self.is_over:
            raise GramdecError("these steps go on past the end of their run")
        chance = next((c.probability for c in detail.candidates if c.token == token), 0)
        logprob = math.log(chance) if chance else -math.inf
        masked = min(logprob - math.log(detail.legal_share or 1), 0)
        wanted = self.answer.request.options["confidence"]
        return self.answer.take(token, Scored(logprob, masked if wanted else None), how)

    def _describe(self, step: Step, before: Position, logprobs: NDArray[np.float32]) -> Detail:
        logprobs[np.isnan(logprobs)] = -np.inf
        chances = np.exp(logprobs)
        chances /= chances.sum() or 1  # The device's sum can lose the smallest terms.
        is_free = self._has_left or step.how == "thinking"
        if is_free:
            legal = np.arange(chances.size) < len(self._masker.vocabulary)
        else:
            legal = np.array(unpack(self._masker.mask(before), chances.size))
        strategy = self.answer.request.options["strategy"]
        self._has_left |= strategy == "observe" and step.rejection is not None
        how: Origin = "stray" if self._has_left else step.how
        shown = {*_likeliest(logprobs, np.arange(chances.size))}
        shown |= {*_likeliest(logprobs, np.flatnonzero(legal))}
        shown |= set() if step.token is None else {step.token}
        candidates = (
            Candidate(
                token,
                self._piece(token),
                _rounded(chances[token]),
                1 + int(np.count_nonzero(logprobs > logprobs[token])),
                bool(legal[token]),
            )
            for token in sorted(shown, key=lambda token: (-logprobs[token], token))
        )
        return Detail(
            token=step.token,
            piece=self._piece(step.token),
            text=step.text,
            how=how,
            parse=self._parse(self.answer.transcript.position),
            rejection=self._refusal(step.rejection, before, chances) if step.rejection else None,
            candidates=tuple(candidates),
            legal_share=_rounded(chances.sum(where=legal)),
            legal_count=None if is_free else int(np.count_nonzero(legal)),
            fast_path=how in ("own", "drafted") and strategy != "mask-first",
            seconds=0.0,
            finish_reason=step.finish_reason,
        )

    def _refusal(self, wanted: Rejection, at: Position, chances: NDArray[np.float32]) -> Refusal:
        position, offset = self._masker.parser.feed(at, wanted.data)
        parse = self._parse(position)
        return Refusal(
            wanted.token,
            _rounded(chances[wanted.token]),
            offset,
            _spelled(wanted.data[:offset]),
            _spelled(wanted.data[offset:]) or self._piece(wanted.token),
            rule_name(parse.stack),
            parse.expected,
        )

    def _piece(self, token: int | None) -> str:
        vocabulary = self._masker.vocabulary
        if token is None:
            return ""
        if token >= len(vocabulary):
            return f"<padding {token}>"
        return _spelled(vocabulary[token]) or str(self.answer.request.tokenizer.decode([token]))


def _likeliest(logprobs: NDArray[np.float32], tokens: NDArray[np.intp]) -> list[int]:
    if tokens.size > _CANDIDATES:
        tokens = tokens[np.argpartition(-logprobs[tokens], _CANDIDATES)[:_CANDIDATES]]
    return [int(token) for token in tokens]


def _spelled(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _rounded(probability: np.floating) -> float:
    return min(float(f"{probability:.4g}"), 1.0)

"""The decode loop under a magnifier. Only the TUI and traces pay for this closer look."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.decode.detail import Candidate, Detail, Origin, Refusal, describe_parse
from gramdec.decode.generation import Generation
from gramdec.decode.records import FinishReason, Rejection, Step
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of
from gramdec.masks.logits import unpack
from gramdec.pda.parse.parser import Position

# This many of the likeliest tokens, and as many of the likeliest legal ones.
_CANDIDATES = 6


class Detailer:
    def __init__(self, generation: Generation, grammar: Grammar) -> None:
        self._generation = generation
        self._masker = masker = generation.masker
        self._parse = lru_cache(256)(partial(describe_parse, automaton_of(grammar), masker.parser))
        self._has_left = self._was_closed = False

    def follow(self, steps: Iterator[Step]) -> Iterator[tuple[Step, Detail]]:
        """`steps` are this generation's. Time spent by the caller, as in a pause, is left out."""
        generation, stats = self._generation, self._generation.stats
        while True:
            before, hits, resumed = generation.position, stats.fast_path_hits, time.perf_counter()
            if (step := next(steps, None)) is None:
                return
            decided = time.perf_counter()
            # The loop's own clock leaves out the reading of the prompt.
            waited = min(decided - resumed, stats.decode_seconds)
            detail = self._describe(step, before, stats.fast_path_hits > hits)
            yield step, replace(detail, seconds=round(waited + time.perf_counter() - decided, 6))

    def retrace(self, earlier: Sequence[Detail]) -> None:
        """Take the tokens of these steps again, without the model."""
        for detail in earlier:
            self._take(detail.token, detail.piece)
            self._has_left |= detail.how == "stray"
            self._was_closed |= detail.how == "closing"

    def pick(self, candidate: Candidate, instead_of: Detail) -> Detail:
        step = self._take(candidate.token, candidate.piece)
        return replace(
            instead_of,
            token=step.token,
            piece=self._piece(step.token),
            text=step.text,
            how="picked" if step.how == "own" else step.how,
            parse=self._parse(self._generation.position),
            rejection=None,
            fast_path=False,
            finish_reason=self._finish_reason(step),
        )

    def _take(self, token: int | None, piece: str) -> Step:
        is_known = token is not None and token < len(self._masker.vocabulary)
        if token is None or not is_known or self._piece(token) != piece:
            raise GramdecError("these steps were made with another tokenizer than this model's")
        if self._generation.result:
            raise GramdecError("these steps go on past the end of their run")
        return self._generation.take(token)

    def _describe(self, step: Step, before: Position, fast_path: bool) -> Detail:
        generation = self._generation
        assert generation.scores is not None
        logprobs = np.array(generation.scores.logprobs.astype(mx.float32))
        logprobs[np.isnan(logprobs)] = -np.inf
        chances = np.exp(logprobs)
        chances /= chances.sum() or 1  # Half-precision logprobs are a few percent off.
        is_free = self._has_left or step.how == "thinking"
        if is_free:
            legal = np.arange(chances.size) < len(self._masker.vocabulary)
        else:
            legal = np.array(unpack(self._masker.mask(before), chances.size))
        self._has_left |= generation.options.strategy == "observe" and step.rejection is not None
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
            parse=self._parse(generation.position),
            rejection=self._refusal(step.rejection, before, chances) if step.rejection else None,
            candidates=tuple(candidates),
            legal_share=_rounded(chances.sum(where=legal)),
            legal_count=None if is_free else int(np.count_nonzero(legal)),
            fast_path=fast_path,
            seconds=0.0,
            finish_reason=self._finish_reason(step),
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
            parse.stack[-1] if parse.stack else "",
            parse.expected,
        )

    def _finish_reason(self, step: Step) -> FinishReason | None:
        # A generation cannot know that a retraced token was a closing one.
        is_closed = self._was_closed and step.finish_reason == "complete"
        return "closed" if is_closed else step.finish_reason

    def _piece(self, token: int | None) -> str:
        vocabulary = self._masker.vocabulary
        if token is None:
            return ""
        if token >= len(vocabulary):
            return f"<padding {token}>"
        return _spelled(vocabulary[token]) or str(self._generation.tokenizer.decode([token]))


def _likeliest(logprobs: NDArray[np.float32], tokens: NDArray[np.intp]) -> list[int]:
    if tokens.size > _CANDIDATES:
        tokens = tokens[np.argpartition(-logprobs[tokens], _CANDIDATES)[:_CANDIDATES]]
    return [int(token) for token in tokens]


def _spelled(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _rounded(probability: np.floating) -> float:
    return min(float(f"{probability:.4g}"), 1.0)

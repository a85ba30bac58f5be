"""The decode loop: feeds a model, and lets a `Generation` decide each token.

Each forward pass is of one of two kinds. Either it carries a draft, or it is dispatched on the
still unchecked token before the host waits for that token, which keeps the device busy.
"""

from collections import deque
from collections.abc import Iterator

import mlx.core as mx
from mlx_lm.generate import wired_limit

from gramdec.decode.drafts import Drafter
from gramdec.decode.generation import Generation
from gramdec.decode.records import Result, Step
from gramdec.decode.runner import Progress, Runner

# Running ahead wastes a pass on a rejected token, and forgoes the draft that could have joined it.
# So the loop waits for this many tokens without either.
_CALM_AFTER_REJECTION = 4
_CALM_AFTER_DRAFT = 12
PASSES_BETWEEN_CLEARS = 256


def decode(
    runner: Runner, generation: Generation, progress: Progress | None = None
) -> Iterator[Step]:
    """Steps until the generation has its result. It may already hold tokens."""
    with wired_limit(runner.model):
        runner.seek(generation.history[:-1], progress)
        generation.start_clock()
        loop = _Loop(runner, generation)
        while generation.result is None:
            yield from loop.one_pass()


def run_to_end(runner: Runner, generation: Generation) -> Result:
    if generation.result is None:
        deque(decode(runner, generation), maxlen=0)
    assert generation.result is not None
    return generation.result


class _Loop:
    def __init__(self, runner: Runner, generation: Generation) -> None:
        self._runner = runner
        self._generation = generation
        self._drafter = Drafter(generation) if generation.options.draft else None
        self._ahead: mx.array | None = None  # The logits after the last token, if dispatched early.
        self._unrest = 0

    def one_pass(self) -> Iterator[Step]:
        last = self._generation.history[-1]
        logits, self._ahead = self._ahead, None
        draft = self._draft()
        if logits is None and draft:
            yield from self._verify(last, draft)
            return
        if logits is None:
            logits = self._forward(mx.array([last]))
            self._runner.commit([last])
        yield self._note(self._choose_running_ahead(logits[0]))

    def _verify(self, last: int, draft: list[int]) -> Iterator[Step]:
        """Choose each position as usual, and stop at the first that differs from the draft."""
        generation, stats = self._generation, self._generation.stats
        logits = self._forward(mx.array([last, *draft]))
        stats.drafted_tokens += len(draft)
        for row, drafted in enumerate([*draft, None]):
            step = generation.settle(generation.propose(logits[row]), drafted)
            agrees = drafted is not None and step.token == drafted
            stats.accepted_drafts += agrees
            yield self._note(step)
            if step.result or not agrees:
                self._runner.commit([last, *draft[:row]])
                return

    def _draft(self) -> list[int]:
        runner = self._runner
        if not (self._drafter and runner.width and runner.can_undo(2)):
            return []
        draft = self._drafter.draft(runner.width)
        while draft and not runner.can_undo(1 + len(draft)):
            draft.pop()
        if draft:
            self._unrest = _CALM_AFTER_DRAFT
        return draft

    def _forward(self, tokens: mx.array) -> mx.array:
        stats = self._generation.stats
        stats.forward_passes += 1
        if stats.forward_passes % PASSES_BETWEEN_CLEARS == 0:
            mx.clear_cache()
        return self._runner.forward(tokens)

    def _choose_running_ahead(self, logits: mx.array) -> Step:
        generation, runner = self._generation, self._runner
        can_undo = runner.can_undo(1)
        if self._unrest or not generation.tokens_left or not (can_undo or generation.is_at_ease):
            return generation.settle(generation.propose(logits))
        # A cache that cannot be trimmed is only fed a token that the mask has made sure of.
        proposal = generation.propose(logits, mask_first=not can_undo)
        mx.async_eval(proposal.own, proposal.token)
        ahead = self._forward(proposal.token[None])
        mx.async_eval(ahead)
        step = generation.settle(proposal)
        if step.result is None:
            was_right = step.token == int(proposal.token)
            runner.commit(generation.history[-1:] if was_right else [])
            self._ahead = ahead if was_right else None
        return step

    def _note(self, step: Step) -> Step:
        is_upset = step.how in ("masked", "closing")
        self._unrest = max(self._unrest - 1, _CALM_AFTER_REJECTION * is_upset)
        return step

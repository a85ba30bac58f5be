"""Many generations in one forward pass. They join and leave between passes.

Each prompt is read alone, exactly as a single run reads it, and its cache then joins one of
mlx-lm's batch caches. Tokens are decided by the generations themselves.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import mlx.core as mx
from mlx_lm.generate import wired_limit
from mlx_lm.models.cache import make_prompt_cache

from gramdec.decode.generation import Generation, Proposal
from gramdec.decode.loop import PASSES_BETWEEN_CLEARS, decode
from gramdec.decode.records import Result, Step
from gramdec.decode.runner import Progress, Runner

Outcomes = dict[Generation, Step | Exception]


class Batcher(Protocol):
    size: int

    def __len__(self) -> int: ...

    def add(self, generation: Generation, progress: Progress | None = None) -> None:
        """There must be room. If this raises, the others are unharmed."""

    def remove(self, generation: Generation) -> None: ...

    def step(self) -> Outcomes:
        """A step for each generation, or why it failed. Those that are over leave."""


def make_batcher(model: Any, size: int) -> Batcher:
    return _Together(model, size) if size > 1 and _can_batch(model) else _OneByOne(model)


def in_order(
    model: Any, generations: Iterable[Generation | Exception], size: int
) -> Iterator[Result | Exception]:
    """How each generation ended. They are drawn as room comes free; an error stands for itself."""
    batcher = make_batcher(model, size)
    waiting = enumerate(generations)
    places: dict[Generation, int] = {}
    ended: dict[int, Result | Exception] = {}
    due = 0
    with wired_limit(model):
        while True:
            if len(batcher) < batcher.size and (drawn := next(waiting, None)):
                place, generation = drawn
                try:
                    if isinstance(generation, Exception):
                        raise generation
                    batcher.add(generation)
                    places[generation] = place
                except Exception as error:
                    ended[place] = error
            elif not batcher:
                return
            else:
                for generation, outcome in batcher.step().items():
                    if end := _end(outcome):
                        ended[places.pop(generation)] = end
            while due in ended:
                yield ended.pop(due)
                due += 1


def _end(outcome: Step | Exception) -> Result | Exception | None:
    return outcome if isinstance(outcome, Exception) else outcome.result


def _can_batch(model: Any) -> bool:
    """Tried on a graph that is never evaluated: some caches cannot merge, some models use none."""
    try:
        layers = make_prompt_cache(model)
        merged = [layer.merge([layer, layer]) for layer in layers]
        rows = model(mx.zeros((2, 1), mx.int32), cache=merged).shape[0]
    except Exception:
        return False
    # A merged rotating cache forgets to keep its first tokens.
    return bool(layers) and rows == 2 and not any(getattr(layer, "keep", 0) for layer in layers)


class _Together:
    def __init__(self, model: Any, size: int) -> None:
        self.size = size
        self._model = model
        self._rows: list[Generation] = []
        self._cache: list[Any] = []
        self._passes = 0

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, generation: Generation, progress: Progress | None = None) -> None:
        runner = Runner(self._model)
        runner.seek(generation.history[:-1], progress)
        joining = [layer.merge([layer]) for layer in runner.cache]
        if self._rows:
            for layer, more in zip(self._cache, joining, strict=True):
                layer.extend(more)
        else:
            self._cache = joining
        self._rows.append(generation)
        generation.start_clock()

    def remove(self, generation: Generation) -> None:
        self._drop({generation})

    def step(self) -> Outcomes:
        outcomes: Outcomes = {}
        try:
            proposals = self._propose(outcomes)
            mx.eval([(proposal.own, proposal.token) for proposal in proposals.values()])
        except Exception as error:  # The pass itself failed, and the shared cache with it.
            proposals, outcomes = {}, dict.fromkeys(self._rows, error)
        for generation, proposal in proposals.items():
            try:
                outcomes[generation] = generation.settle(proposal)
            except Exception as error:
                outcomes[generation] = error
        self._drop({generation for generation, outcome in outcomes.items() if _end(outcome)})
        return outcomes

    def _propose(self, failures: Outcomes) -> dict[Generation, Proposal]:
        self._passes += 1
        if self._passes % PASSES_BETWEEN_CLEARS == 0:
            mx.eval([layer.state for layer in self._cache])  # Or unused offsets pile up lazily.
            mx.clear_cache()
        latest = mx.array([generation.history[-1:] for generation in self._rows])
        logits = self._model(latest, cache=self._cache)
        mx.async_eval(logits)
        proposals = {}
        for row, generation in enumerate(self._rows):
            generation.stats.forward_passes += 1
            try:
                proposals[generation] = generation.propose(logits[row, -1])
            except Exception as error:
                failures[generation] = error
        return proposals

    def _drop(self, leaving: set[Generation]) -> None:
        if not leaving:
            return
        kept = [row for row, generation in enumerate(self._rows) if generation not in leaving]
        self._rows = [self._rows[row] for row in kept]
        if not kept:
            self._cache = []
        for layer in self._cache:
            layer.filter(kept)


class _OneByOne:
    """The ordinary loop, drafts and all."""

    size = 1

    def __init__(self, model: Any) -> None:
        self._model = model
        self._running: dict[Generation, Iterator[Step]] = {}

    def __len__(self) -> int:
        return len(self._running)

    def add(self, generation: Generation, progress: Progress | None = None) -> None:
        self._running[generation] = decode(Runner(self._model), generation, progress)

    def remove(self, generation: Generation) -> None:
        del self._running[generation]

    def step(self) -> Outcomes:
        [(generation, steps)] = self._running.items()
        outcome: Step | Exception
        try:
            outcome = next(steps)
        except Exception as error:
            outcome = error
        if _end(outcome):
            self.remove(generation)
        return {generation: outcome}

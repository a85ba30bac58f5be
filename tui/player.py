"""One run as a timeline: its steps, the selected one, and whether to move on.

Recorded and live steps are alike. The model is loaded when a step is wanted that nobody has yet.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gramdec.decode.detail import Candidate, Detail, GrammarText, Setup
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar

from .background import GRAMMAR_THREAD, MODEL_THREAD, from_any_thread

if TYPE_CHECKING:
    from .engine import Engine

_SECONDS_PER_RECORDED_STEP = 0.06
_NO_MODEL = "a replay has no model; to run or branch, start it with --model MODEL"


class Player:
    def __init__(
        self,
        setup: Setup,
        load: Callable[[], tuple[Any, Any]] | None = None,
        *,
        grammar: Grammar | None = None,
        steps: Sequence[Detail] = (),
        model_label: str | None = None,
    ) -> None:
        """Without `grammar` this is a replay, whose grammar may import no files."""
        self.setup = setup
        self.edited_grammar = setup.grammar
        self.is_replay = grammar is None
        # Only ever appended to: another run, or a branch, is another list.
        self.steps = list(steps)
        self.cursor = len(self.steps) - 1
        self.activity = ""
        self.on_change: Callable[[], None] = lambda: None
        self.on_problem: Callable[[str], None] = lambda message: None
        self._grammars = {setup.grammar: grammar}
        self._load = load
        self._model_label = model_label or setup.model
        self._engine: Engine | None = None
        self._engine_follows: list[Detail] | None = None
        self._pick: tuple[int, Candidate] | None = None
        self._goal: float = self.cursor
        self._wake = asyncio.Event()

    @property
    def grammar(self) -> Grammar | None:
        """None while a replay has had no need to compile it."""
        return self._grammars.get(self.setup.grammar)

    @property
    def selected(self) -> Detail | None:
        return self.steps[self.cursor] if self.steps else None

    @property
    def is_moving(self) -> bool:
        return self._goal > self.cursor or self._pick is not None

    @property
    def is_finished(self) -> bool:
        return bool(self.steps and self.steps[-1].finish_reason)

    def select(self, index: int) -> None:
        self.cursor = min(max(index, 0), len(self.steps) - 1)
        self._aim(self.cursor)

    def run_or_pause(self) -> None:
        """At the very end, running plays the steps again."""
        if self.is_moving:
            self._aim(self.cursor)
            return
        if self.cursor == len(self.steps) - 1 and (self.is_finished or not self._load):
            self.cursor = min(0, self.cursor)
        self._aim(math.inf)

    def step_forward(self) -> None:
        if self.cursor < len(self.steps) - 1:
            self.select(self.cursor + 1)
        else:
            self._aim((self.cursor if self._goal == math.inf else self._goal) + 1)

    def branch(self, index: int, candidate: Candidate) -> None:
        """The steps from `index` on stay until the pick is known to work."""
        is_current = index < len(self.steps) and candidate in self.steps[index].candidates
        if is_current and self._has_model():
            self.cursor, self._pick = index, (index, candidate)
            self._aim(math.inf)

    def restart(self, setup: Setup) -> None:
        if self._has_model():
            self.setup, self.steps, self.cursor, self._pick = setup, [], -1, None
            self._aim(math.inf)

    async def compile(self, text: GrammarText) -> Grammar:
        grammar = self._grammars.get(text)
        if grammar is None:
            grammar = await GRAMMAR_THREAD.run(partial(text.compile, read_files=not self.is_replay))
            self._grammars = {self.setup.grammar: self.grammar, text: grammar}
        return grammar

    async def play(self) -> None:
        """Moves toward the goal, for as long as the screen lives."""
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self.is_moving:
                if self._pick is None and self.cursor < len(self.steps) - 1:
                    self.cursor += 1
                    self.on_change()
                    await asyncio.sleep(_SECONDS_PER_RECORDED_STEP)
                elif self._pick is None and (self.is_finished or not self._load):
                    self._aim(self.cursor)
                else:
                    await self._grow()

    def report(self, activity: str) -> None:
        self.activity = activity
        self.on_change()

    def _has_model(self) -> bool:
        if self._load is None:
            self.on_problem(_NO_MODEL)
        return self._load is not None

    def _aim(self, goal: float) -> None:
        self._goal = goal
        self._wake.set()
        self.on_change()

    async def _grow(self) -> None:
        steps, pick = self.steps, self._pick
        try:
            detail = await self._next_step(steps, pick)
        except Exception as error:  # A model can fail in any way; the edits and steps must stay.
            self._engine_follows = None
            if self.steps is steps and self._pick is pick:
                self._pick, self._goal = None, self.cursor
                is_ours = isinstance(error, GramdecError)
                self.on_problem(str(error) if is_ours else f"{type(error).__name__}: {error}")
        else:
            # Whatever the user began meanwhile makes this step stale.
            if self.steps is steps and self._pick is pick:
                self._add(detail, pick)
        self.report("")

    def _add(self, detail: Detail, pick: tuple[int, Candidate] | None) -> None:
        if pick:
            index, candidate = pick
            self.steps = self._engine_follows = self.steps[:index]
            self.cursor, self._pick = index - 1, None
            if detail.token != candidate.token:
                self.on_problem("the budget has no room for that token, so it was overruled")
        self.cursor += self.cursor == len(self.steps) - 1
        self._goal = max(self._goal, self.cursor)
        self.steps.append(detail)
        self.setup = replace(self.setup, model=self._model_label)

    async def _next_step(self, steps: list[Detail], pick: tuple[int, Candidate] | None) -> Detail:
        setup = self.setup
        if self._engine is None:
            self.report("loading the model")
            self._engine = await MODEL_THREAD.run(self._make_engine)
        if pick or self._engine_follows is not steps:
            self.report("preparing")
            grammar = await self.compile(setup.grammar)
            earlier = steps[: pick[0] if pick else None]
            instead = (pick[1], steps[pick[0]]) if pick else None
            report = from_any_thread(self.report)
            await MODEL_THREAD.run(
                partial(self._engine.begin, setup, grammar, earlier, instead, report)
            )
            self._engine_follows = steps
        detail = await MODEL_THREAD.run(self._engine.step)
        if detail is None:
            raise GramdecError("these steps already end the run")
        return detail

    def _make_engine(self) -> Engine:
        from .engine import Engine

        assert self._load
        return Engine(self._load)

"""The TUI's side of the engine. MLX is imported with the first model, on the model's thread."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING

from gramdec.engine.trace.records import Detail, GrammarText, Setup
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar

from .models import Models, Report
from .run import Pick, Run
from .threads import MODEL_JOBS, from_any_thread

if TYPE_CHECKING:
    from gramdec.engine.engine import Engine
    from gramdec.engine.trace.inspection import Inspection

# Steps worked out beyond a pause, so that stepping on is instant.
_STEPS_AHEAD = 8


class Decoder:
    """One model at a time, on one engine, so that reruns and branches find their prefix stored."""

    def __init__(
        self, models: Models, compile: Callable[[GrammarText], Awaitable[Grammar]]
    ) -> None:
        self._models, self._compile = models, compile
        # These two belong to the model's thread.
        self._engine: Engine | None = None
        self._model = ""

    async def extend(self, run: Run) -> None:
        """Offer the run further steps, until it ends or has been paused for a few."""
        grammar = await self._compile(run.setup.grammar)
        report = from_any_thread(run.report)
        engine, inspection, picked = await MODEL_JOBS.run(
            self._retrace, run.setup, grammar, [*run.steps, *run.ahead], run.pick, report
        )
        from gramdec.engine.engine import driver_of
        from gramdec.engine.running import stream_async
        from gramdec.engine.scheduling.jobs import Progress

        if picked:
            run.offer(picked)
        if inspection.is_over and picked:
            return
        run.report("reading the prompt")
        async with aclosing(stream_async(driver_of(engine), inspection.job())) as events:
            async for event in events:
                if isinstance(event, Progress):
                    run.report(f"reading the prompt: {event.done:,}/{event.total:,} tokens")
                    continue
                run.offer(event.detail)
                if not run.is_moving and len(run.ahead) >= _STEPS_AHEAD:
                    return

    async def final_prompt(self, setup: Setup, report: Report) -> tuple[str, int]:
        """The text that the model is given, and its length in tokens."""
        grammar, report = await self._compile(setup.grammar), from_any_thread(report)

        def render() -> tuple[str, int]:
            tokenizer = self._engine_for(setup.model, report).tokenizer
            from gramdec.engine.trace.inspection import request_for

            tokens = request_for(tokenizer, setup, grammar).prompt
            return str(tokenizer.decode(tokens)), len(tokens)

        return await MODEL_JOBS.run(render)

    def _retrace(
        self, setup: Setup, grammar: Grammar, steps: list[Detail], pick: Pick | None, report: Report
    ) -> tuple[Engine, Inspection, Detail | None]:
        engine = self._engine_for(setup.model, report)
        from gramdec.engine.trace.inspection import Inspection, request_for

        report("preparing")
        inspection = Inspection(request_for(engine.tokenizer, setup, grammar))
        inspection.retrace(steps)
        if inspection.is_over and steps:
            raise GramdecError("these steps already end the run")
        picked = inspection.pick(pick.candidate, pick.instead_of) if pick else None
        return engine, inspection, picked

    def _engine_for(self, model: str, report: Report) -> Engine:
        if self._engine is None or model != self._model:
            report("loading the model")
            from gramdec.engine.engine import Engine

            if self._engine:
                self._engine.close()
            self._engine = None  # Two models may not fit in memory.
            self._engine, self._model = Engine(*self._models.load(model, report)), model
        return self._engine

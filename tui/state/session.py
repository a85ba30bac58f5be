"""Everything that one TUI holds: the grammar being written, the settings, and the runs so far."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace

from gramdec.engine.options import checked
from gramdec.engine.trace.file import Trace
from gramdec.engine.trace.records import Candidate, Setup
from gramdec.errors import GramdecError

from .decoder import Decoder
from .export import Export
from .files import explain_failure
from .models import Models
from .run import Pick, Run
from .settings import Settings
from .workbench import Workbench

_SECONDS_PER_RECORDED_STEP = 0.06
_NO_MODEL = "A replay has no model. To run or branch, name one in the settings (o) or with --model."


class Session:
    """Screens call its methods, and draw it afresh whenever it calls `on_change`."""

    def __init__(
        self, workbench: Workbench, settings: Settings, models: Models, trace: Trace | None = None
    ) -> None:
        self.workbench, self.settings, self.models = workbench, settings, models
        self.decoder = Decoder(models, workbench.compile)
        self.on_change: Callable[[], None] = lambda: None
        workbench.on_change = self.changed
        self._wake = asyncio.Event()
        self._extending: dict[Run, asyncio.Task[None]] = {}
        # The seeds that were drawn because the settings named none.
        self._drawn_seeds: set[int] = set()
        if trace:
            self.run = Run(trace.setup, self.changed, origin="from the trace", steps=trace.steps)
            self.run.is_recorded = True
            if not self.run.is_finished:
                self.run.remark = f"The trace stops early, after {len(trace.steps):,} whole steps."
        else:
            self.run = Run(self.next_setup(), self.changed)
        self.runs = [self.run]

    def changed(self) -> None:
        self._wake.set()
        self.on_change()

    def number_of(self, run: Run) -> int:
        return self.runs.index(run) + 1

    def next_setup(self) -> Setup:
        """The grammar and the settings as last edited. Raises if the settings are wrong."""
        settings = self.settings
        if problem := settings.problem:
            raise GramdecError(problem)
        prompt, system = settings.values["prompt"], settings.values["system"] or None
        return Setup(self.workbench.grammar, prompt, system, settings.options(), settings.model)

    def runnable_setup(self) -> Setup:
        """As `next_setup`, but it also raises if there is no model."""
        if not (setup := self.next_setup()).model:
            raise GramdecError(_NO_MODEL)
        return setup

    async def export(self) -> Export:
        """Of the shown run or, before it has begun, of the one that would begin."""
        run = self.run
        if run.is_empty and not self.settings.problem:
            run = Run(self.next_setup(), self.changed)
        format = (await self.workbench.diagnose(run.setup.grammar)).format
        arguments = self.models.arguments(run.setup.model)
        return Export(run, format, arguments, trusts_file_name=self.workbench.reads_files)

    def edits_since(self, run: Run) -> list[str]:
        """What another run would now begin with that this one did not."""
        if self.settings.problem:
            return ["settings"]
        old, new = run.setup, self.next_setup()
        options = checked(old.options)
        if new.options["seed"] is None and options["seed"] in self._drawn_seeds:
            options["seed"] = None
        if run.is_unconstrained and run.parent:
            options["strategy"] = new.options["strategy"]
        differs = {
            "grammar": old.grammar.text != new.grammar.text,
            "prompt": (old.prompt, old.system or None) != (new.prompt, new.system),
            "model": old.model != new.model and not run.is_recorded,
            "settings": options != new.options,
        }
        return [name for name, is_different in differs.items() if is_different]

    def failure(self) -> str:
        """Why the shown run failed. If it never began, any edit may have removed the cause."""
        run = self.run
        return "" if run.failure and run.is_empty and self.edits_since(run) else run.failure

    def start(self) -> None:
        """A new run from the start. Raises if there can be none."""
        self._prepare_new_run()
        self.run.play()

    def run_or_pause(self) -> None:
        """At the very end, running plays the steps again."""
        run = self.run
        if run.is_moving:
            run.pause()
        elif run.is_empty:
            self.start()
        else:
            if run.is_at_last_step and not self._can_grow(run):
                run.select(0)
            run.play()

    def step_forward(self) -> None:
        if self.run.is_empty and not self.run.is_moving:
            self._prepare_new_run()
        self.run.step_forward()

    def branch(self, index: int, candidate: Candidate) -> None:
        """A new run that takes the candidate at that step. The old one stays."""
        old = self.run
        if index >= len(old.steps) or candidate not in old.steps[index].candidates:
            return  # Another run has come into view since the key was pressed.
        origin = f"run {self.number_of(old)}, {candidate.piece!r} at step {index + 1}"
        pick = Pick(candidate, old.steps[index])
        setup = replace(old.setup, model=self._model_for(old))
        self._add(Run(setup, self.changed, origin=origin, steps=old.steps[:index], pick=pick))
        self.run.play()

    def unconstrained_pair(self) -> tuple[Run, Run]:
        """The shown run and one that the grammar only watches, both set going."""
        if self.run.is_empty and not self.run.is_moving:
            self.start()
        constrained = self.run
        if constrained.is_unconstrained and constrained.parent:
            constrained = constrained.parent
        if constrained.is_unconstrained:
            raise GramdecError("This run is unconstrained already: its strategy only observes.")
        options = checked({**constrained.setup.options, "strategy": "observe"})
        setup = replace(constrained.setup, options=options, model=self._model_for(constrained))
        free = next((r for r in self.runs if r.setup == setup and not r.has_picks), None)
        if free is None:
            origin = f"run {self.number_of(constrained)}, unconstrained"
            self.runs.append(free := Run(setup, self.changed, origin=origin))
            free.parent = constrained
        for run in constrained, free:
            if self._can_grow(run):
                run.select(len(run.steps))
                run.play()
        return constrained, free

    def show(self, run: Run) -> None:
        """The other runs stop."""
        self.run = run
        for other in [other for other in self._extending if other is not run]:
            self._extending.pop(other).cancel()
            other.activity = ""
        for other in self.runs:
            if other is not run and other.is_moving:
                other.pause()
        self.changed()

    async def keep_moving(self) -> None:
        """Takes every run toward its goal, for as long as the app lives."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._wake.wait()
                self._wake.clear()
                for run in [run for run in self.runs if run.is_moving]:
                    if not run.is_at_last_step:
                        run.replay_step()
                        await asyncio.sleep(_SECONDS_PER_RECORDED_STEP)
                    elif not self._can_grow(run):
                        run.pause()
                    elif run.is_moving and run not in self._extending:
                        self._extending[run] = tasks.create_task(self._extend(run))

    async def _extend(self, run: Run) -> None:
        try:
            if run.is_recorded:
                run.setup = replace(run.setup, model=self._model_for(run))
                run.is_recorded, run.remark = False, ""
            await self.decoder.extend(run)
        except Exception as error:  # A model can fail in any way; the edits must stay.
            run.fail(explain_failure(error))
        del self._extending[run]
        self.changed()

    def _can_grow(self, run: Run) -> bool:
        return not run.is_finished and bool(self.settings.model or not run.is_recorded)

    def _model_for(self, run: Run) -> str:
        if model := self.settings.model if run.is_recorded else run.setup.model:
            return model
        raise GramdecError(_NO_MODEL)

    def _prepare_new_run(self) -> None:
        setup = self.runnable_setup()
        if setup.options["temp"] and setup.options["seed"] is None:
            # So that a branch, the unconstrained run and a copied command draw alike.
            setup.options["seed"] = seed = secrets.randbelow(1_000_000)
            self._drawn_seeds.add(seed)
        edits = [] if self.run.is_empty else self.edits_since(self.run)
        origin = f"with edited {', '.join(edits)}" if edits else "from the start"
        self._add(Run(setup, self.changed, origin=origin))

    def _add(self, run: Run) -> None:
        """A run without steps is not worth keeping, and gives the new one its place."""
        old = self.run
        if old.is_empty:
            old.pause()
            self.runs[self.runs.index(old)] = run
            for child in self.runs:
                child.parent = run if child.parent is old else child.parent
        else:
            self.runs.append(run)
        run.parent = old.parent if old.is_empty else old
        self.show(run)

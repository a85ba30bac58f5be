"""The main screen: every pane at the selected step of one run."""

from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid

from gramdec.grammar import automaton_of

from ..dialogs.save import SaveDialog
from ..panes.candidates import CandidatesPane
from ..panes.open_rules import OpenRulesPane
from ..panes.output import OutputPane
from ..panes.rejections import RejectionsPane
from ..panes.source import SourcePane, describe_grammar
from ..panes.status import StatusBar
from ..state.export import trace_of
from ..state.files import write_file
from ..widgets.key_bar import KeyBar
from ..widgets.notices import Notices
from ..widgets.rows import StepSelected
from .base import SessionScreen
from .comparison import Comparison


def _opens(key: str, screen: str, hint: str, meaning: str) -> Binding:
    # With priority, keys typed right after this one go to the new screen.
    return Binding(key, f"app.open('{screen}')", hint, bool(hint), tooltip=meaning, priority=True)


class Explorer(SessionScreen):
    """The bottom of the stack of screens."""

    AUTO_FOCUS = "CandidatesPane"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "run_or_pause", "run", tooltip="Run or pause", priority=True),
        Binding("left", "step(-1)", "step", key_display="←→", priority=True),
        Binding("right", "step(1)", show=False, priority=True),
        Binding("home", "first", show=False, priority=True),
        Binding("end", "last", show=False, priority=True),
        _opens("e", "editor", "edit", "Edit the prompt and the grammar"),
        Binding("n", "rejection(1)", "rejection", tooltip="Go to the next rejection"),
        Binding("p", "rejection(-1)", show=False, tooltip="Go to the previous rejection"),
        Binding("f", "unconstrained", "no grammar", tooltip="Compare with an unconstrained run"),
        _opens("w", "losses", "worst rules", "Rank the rules by the probability lost in them"),
        _opens("a", "answer", "fields", "Show each field's confidence, and the quotes' places"),
        _opens("b", "runs", "branches", "List the runs and branches"),
        _opens("o", "settings", "settings", "Change the system prompt, the model and the sampling"),
        _opens("x", "export", "export", "Copy or save the output, a command or Python"),
        _opens("t", "try", "try", "Try a text against the grammar"),
        _opens("g", "grammar", "", "Write the grammar"),
        _opens("v", "prompt", "", "View the final prompt"),
        Binding("r", "run_again", show=False, tooltip="Run again from the start, with all edits"),
        Binding("u", "undo", show=False, tooltip="Undo: back to the run that this one came from"),
        Binding("left_square_bracket", "switch(-1)", show=False, tooltip="Show the previous run"),
        Binding("right_square_bracket", "switch(1)", show=False, tooltip="Show the next run"),
        Binding("c", "compare", show=False, tooltip="Compare with the run that this one came from"),
        Binding("s", "save_trace", show=False, tooltip="Save a trace"),
        Binding("question_mark", "app.help", "help"),
        Binding("q", "app.quit", "quit"),
    ]
    DEFAULT_CSS = """
    Explorer Grid { grid-size: 2 3; grid-columns: 11fr 9fr; grid-rows: 9fr 7fr 5fr; }
    Explorer RejectionsPane { column-span: 2; }
    Explorer.-tall Grid { grid-columns: 3fr 2fr; grid-rows: 7fr 7fr 4fr; }
    """

    def compose(self) -> ComposeResult:
        yield StatusBar(self.session)
        yield Notices()
        yield Grid(OutputPane(), CandidatesPane(), SourcePane(), OpenRulesPane(), RejectionsPane())
        yield KeyBar()

    def draw(self) -> None:
        run, step = self.session.run, self.session.run.selected
        self.query_one(StatusBar).refresh()
        self._draw_notices()
        self.query_one(OutputPane).show(run.steps, run.cursor)
        self.query_one(CandidatesPane).show(step, run.cursor)
        self._draw_grammar()
        self.query_one(OpenRulesPane).show(step.parse if step else None)
        self.query_one(RejectionsPane).show(run.steps, run.cursor)

    def _draw_grammar(self) -> None:
        """Always the grammar as last edited, which is the one that `t` and `r` use."""
        workbench, run = self.session.workbench, self.session.run
        step = run.selected
        span = step.parse.span if step else ()
        if step and workbench.grammar.text != run.setup.grammar.text:
            grammar = workbench.diagnosis and workbench.is_diagnosed and workbench.diagnosis.grammar
            spans = automaton_of(grammar).spans if grammar else {}
            span = next((spans[name] for name in reversed(step.parse.stack) if name in spans), ())
        self.query_one(SourcePane).show(workbench.grammar, describe_grammar(workbench), span)

    def _draw_notices(self) -> None:
        session, run, workbench = self.session, self.session.run, self.session.workbench
        edits = session.edits_since(run)
        errors = [workbench.first_error and f"{workbench.first_error} (g edits the grammar)"]
        errors += [session.settings.problem]
        if session.failure() not in ("", workbench.first_error):
            errors += [f"The run failed: {run.failure}"]
        warnings = [workbench.file.conflict, run.remark]
        if edits and not run.is_empty and not any(errors):
            warnings += [f"Edited since this run: the {' and the '.join(edits)}. r runs again."]
        self.query_one(Notices).show(errors, warnings)

    @on(StepSelected)
    def _select(self, event: StepSelected) -> None:
        self.session.run.select(event.index)

    @on(CandidatesPane.Picked)
    def _branch(self, event: CandidatesPane.Picked) -> None:
        with self.refusing():
            self.session.branch(event.index, event.candidate)

    def action_run_or_pause(self) -> None:
        with self.refusing():
            self.session.run_or_pause()

    def action_step(self, direction: int) -> None:
        if direction < 0:
            self.session.run.select(self.session.run.cursor - 1)
            return
        with self.refusing():
            self.session.step_forward()

    def action_first(self) -> None:
        self.session.run.select(0)

    def action_last(self) -> None:
        self.session.run.select(len(self.session.run.steps))

    def action_rejection(self, direction: int) -> None:
        self.query_one(RejectionsPane).action_jump(direction)

    def action_run_again(self) -> None:
        self.start_run()

    def action_undo(self) -> None:
        if parent := self.session.run.parent:
            self.session.show(parent)
        else:
            self.refuse("This is the first run, so there is nothing to undo.")

    def action_switch(self, direction: int) -> None:
        runs = self.session.runs
        self.session.show(runs[(runs.index(self.session.run) + direction) % len(runs)])

    async def action_compare(self) -> None:
        session, run = self.session, self.session.run
        if other := run.parent or next((r for r in reversed(session.runs) if r is not run), None):
            await self.app.push_screen(Comparison(session, other, run))
        else:
            self.refuse("There is only one run. Pick another candidate, or press f or r.")

    async def action_unconstrained(self) -> None:
        with self.refusing():
            await self.app.push_screen(Comparison(self.session, *self.session.unconstrained_pair()))

    async def action_save_trace(self) -> None:
        run = self.session.run

        def save(path: Path, overwrite: bool) -> None:
            write_file(path, trace_of(run), overwrite)

        await self.app.push_screen(SaveDialog("trace", Path("trace.jsonl"), save))

"""Two runs side by side."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid

from ..formatting import DOT, cell, counted, label, lines_of, plain
from ..panes.candidates import CandidatesPane
from ..panes.output import OutputPane
from ..panes.status import describe_setup, describe_state
from ..state.run import Run
from ..state.session import Session
from ..theme import AMBER, RED
from ..widgets.key_bar import KeyBar
from ..widgets.page import Page
from ..widgets.rows import StepSelected
from .base import SessionScreen


class Comparison(SessionScreen):
    """Both show the same step: at first the one where they part."""

    AUTO_FOCUS = "OutputPane"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "step", key_display="←→", priority=True),
        Binding("right", "step(1)", show=False, priority=True),
        Binding("d", "difference", "first difference", tooltip="Go to where the two runs part"),
        Binding("1", "open(0)", "open left", tooltip="Open the left run"),
        Binding("2", "open(1)", "open right", tooltip="Open the right run"),
        Binding("escape", "leave", "back"),
    ]
    DEFAULT_CSS = """
    Comparison Grid { grid-size: 2 3; grid-rows: 5 1fr 1fr; }
    """

    def __init__(self, session: Session, left: Run, right: Run) -> None:
        super().__init__(session)
        self._runs = left, right
        # None follows the first difference, which may be yet to come.
        self._chosen: int | None = None

    def compose(self) -> ComposeResult:
        heads = [Page("") for _ in self._runs]
        outputs = [OutputPane(is_timeline=False) for _ in self._runs]
        candidates = [CandidatesPane() for _ in self._runs]
        for pane in *heads, *candidates:
            pane.can_focus = False
        yield Grid(*heads, *outputs, *candidates)
        yield KeyBar()

    @property
    def _difference(self) -> int | None:
        pairs = zip(*(run.steps for run in self._runs), strict=False)
        return next((n for n, (a, b) in enumerate(pairs) if a.piece != b.piece), None)

    @property
    def _index(self) -> int:
        if self._chosen is not None:
            return self._chosen
        difference = self._difference
        return max(len(run.steps) for run in self._runs) - 1 if difference is None else difference

    def draw(self) -> None:
        panes = self.query(Page), self.query(OutputPane), self.query(CandidatesPane)
        difference, wanted = self._difference, self._index
        parting = "no difference" if difference is None else f"they part at step {difference + 1:,}"
        for run, head, output, candidates in zip(self._runs, *panes, strict=True):
            head.border_title = label(f"Run {self.session.number_of(run)}: {run.origin}")
            head.border_subtitle = label(parting)
            head.show(_summary(run, head.room))
            index = min(wanted, len(run.steps) - 1)
            output.show(run.steps, index)
            candidates.border_title = f"Candidates at step {index + 1:,}" * bool(run.steps)
            candidates.show(run.steps[index] if run.steps else None, index)

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)

    @on(StepSelected)
    def _select(self, event: StepSelected) -> None:
        self.action_step(event.index - self._index)

    def action_step(self, steps: int) -> None:
        last = max(len(run.steps) for run in self._runs) - 1
        self._chosen = max(min(self._index + steps, last), 0)
        self.draw()

    def action_difference(self) -> None:
        self._chosen = None
        self.draw()

    def action_open(self, side: int) -> None:
        self._runs[side].select(self._index)
        self.show_run(self._runs[side])

    def action_leave(self) -> None:
        self.session.show(self.session.run)
        self.app.pop_screen()


def _summary(run: Run, width: int) -> list[Text]:
    if run.failure:
        return lines_of(f"✗ {run.failure}", RED)
    last = run.steps[-1] if run.steps else None
    state = plain(run.activity, AMBER) if run.activity else describe_state(run, last)
    figures = [counted(len(run.steps), "step")]
    if not run.is_unconstrained:
        figures += [counted(sum(step.rejection is not None for step in run.steps), "rejection")]
    return [state, DOT.join(map(Text, figures)), cell(describe_setup(run.setup), width)]

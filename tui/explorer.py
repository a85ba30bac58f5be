"""The main screen: every pane at the selected step."""

from pathlib import Path
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.screen import Screen
from textual.widgets import Footer

from gramdec.decode.trace import header_line, step_line
from gramdec.grammar import automaton_of
from gramdec.text import printable

from .by_hand import ByHand
from .editor import Editor
from .panes.candidates import CandidatesPane
from .panes.output import OutputPane
from .panes.parse import ParsePane
from .panes.rejections import RejectionsPane
from .panes.rows import StepSelected
from .panes.source import SourcePane
from .panes.status import StatusBar
from .player import Player
from .saving import SaveDialog

_SECONDS_PER_FRAME = 1 / 20


class Explorer(Screen[None]):
    AUTO_FOCUS = "CandidatesPane"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "run_or_pause", "run/pause", priority=True),
        Binding("left", "back", "step", key_display="←→", priority=True),
        Binding("right", "forward", show=False, priority=True),
        Binding("home", "first", show=False, priority=True),
        Binding("end", "last", show=False, priority=True),
        Binding("n", "rejection(1)", "rejection"),
        Binding("p", "rejection(-1)", show=False),
        Binding("r", "run_again", show=False),
        # With priority, keys typed right after these go to the new screen.
        Binding("e", "open('editor')", "edit", priority=True),
        Binding("t", "open('by hand')", "type", priority=True),
        Binding("s", "save_trace", "save"),
        Binding("question_mark", "app.help", "help"),
    ]
    DEFAULT_CSS = """
    Explorer Grid { grid-size: 2 3; grid-columns: 11fr 9fr; grid-rows: 8fr 7fr 6fr; }
    Explorer RejectionsPane { column-span: 2; }
    Explorer.-tall Grid { grid-columns: 3fr 2fr; grid-rows: 7fr 7fr 4fr; }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._is_frame_due = False

    def compose(self) -> ComposeResult:
        yield StatusBar(self._player)
        yield Grid(OutputPane(), CandidatesPane(), SourcePane(), ParsePane(), RejectionsPane())
        yield Footer(compact=True)

    def on_mount(self) -> None:
        player = self._player
        # Installed, so that they keep their edits while they are closed.
        self.app.install_screen(Editor(player), "editor")
        self.app.install_screen(ByHand(player), "by hand")
        player.on_change, player.on_problem = self._changed, self._show_problem
        self.run_worker(player.play())
        self.begin_capture_print()
        self._draw()
        if player.is_replay and not player.is_finished:
            self.notify(f"The trace stops early, after {len(player.steps):,} whole steps.")
        for warning in automaton_of(player.grammar).warnings if player.grammar else ():
            self.notify(warning, severity="warning", markup=False)

    def on_print(self, event: events.Print) -> None:
        """A download's progress bar, which would otherwise be lost."""
        if self._player.activity and "%|" in event.text:
            self._player.report(f"downloading: {' '.join(event.text.split())}")

    @on(StepSelected)
    def _select(self, event: StepSelected) -> None:
        self._player.select(event.index)

    @on(CandidatesPane.Picked)
    def _branch(self, event: CandidatesPane.Picked) -> None:
        self._player.branch(event.index, event.candidate)

    def action_run_or_pause(self) -> None:
        self._player.run_or_pause()

    def action_back(self) -> None:
        self._player.select(self._player.cursor - 1)

    def action_forward(self) -> None:
        self._player.step_forward()

    def action_first(self) -> None:
        self._player.select(0)

    def action_last(self) -> None:
        self._player.select(len(self._player.steps) - 1)

    def action_rejection(self, direction: int) -> None:
        self.query_one(RejectionsPane).action_jump(direction)

    def action_run_again(self) -> None:
        self._player.restart(self._player.setup)

    async def action_open(self, screen: str) -> None:
        await self.app.push_screen(screen)

    def action_save_trace(self) -> None:
        setup, steps = self._player.setup, self._player.steps.copy()

        def lines() -> str:
            return header_line(setup) + "".join(map(step_line, steps))

        self.app.push_screen(SaveDialog("trace", Path("trace.jsonl"), lines))

    def _show_problem(self, message: str) -> None:
        self.notify(printable(message, keep="\n"), severity="error", timeout=12, markup=False)

    def _changed(self) -> None:
        """A key shows at once; a fast model's steps share frames."""
        if not self._player.is_moving:
            self._draw()
        elif not self._is_frame_due:
            self._is_frame_due = True
            self.set_timer(_SECONDS_PER_FRAME, self._draw)

    def _draw(self) -> None:
        self._is_frame_due = False
        player, step = self._player, self._player.selected
        self.query_one(StatusBar).refresh()
        self.query_one(OutputPane).show(player.steps, player.cursor)
        self.query_one(CandidatesPane).show(step, player.cursor)
        self.query_one(SourcePane).show(player.setup.grammar, step.parse.span if step else ())
        self.query_one(ParsePane).show(step.parse if step else None)
        self.query_one(RejectionsPane).show(player.steps, player.cursor)

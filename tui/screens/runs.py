"""The screen for choosing among the runs and branches."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ..panes.output import OutputPane
from ..panes.runs import RunsPane
from ..widgets.item_list import Highlighted
from ..widgets.key_bar import KeyBar
from .base import BACK, SessionScreen
from .comparison import Comparison


class RunsScreen(SessionScreen):
    """The list, and under it the highlighted run's output."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "switch to it", tooltip="Switch to the highlighted run"),
        Binding("c", "compare", "compare with ●", tooltip="Compare it with the shown run"),
        BACK,
    ]
    DEFAULT_CSS = "RunsScreen Rows { height: 1fr; }"

    def compose(self) -> ComposeResult:
        yield RunsPane(self.session)
        yield OutputPane(is_timeline=False)
        yield KeyBar()

    @on(Highlighted)
    def draw(self) -> None:
        runs = self.query_one(RunsPane)
        runs.set_items(self.session.runs)
        run = self.session.runs[runs.index]
        self.query_one(OutputPane).show(run.steps, run.cursor)

    def action_open(self) -> None:
        self.show_run(self.session.runs[self.query_one(RunsPane).index])

    async def action_compare(self) -> None:
        other = self.session.runs[self.query_one(RunsPane).index]
        if other is self.session.run:
            self.refuse("That is the shown run. Highlight another with ↑ and ↓.")
        else:
            await self.app.push_screen(Comparison(self.session, self.session.run, other))

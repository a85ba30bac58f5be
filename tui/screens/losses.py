"""The screen that says where the model and the grammar disagreed most."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid

from gramdec.engine.trace.records import losses_by_rule

from ..panes.candidates import CandidatesPane
from ..panes.losses import LossesPane
from ..panes.output import OutputPane
from ..widgets.item_list import Highlighted
from ..widgets.key_bar import KeyBar
from .base import BACK, SessionScreen

# Less would show as 0.00.
_LEAST_LOSS = 0.005


class LossesScreen(SessionScreen):
    """The ranking, and under it the highlighted rule's worst step."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "jump", "go to its worst step", tooltip="Go to the rule's worst step"),
        BACK,
    ]
    DEFAULT_CSS = """
    LossesScreen Grid { grid-size: 2 2; grid-columns: 11fr 9fr; }
    LossesScreen LossesPane { column-span: 2; }
    """

    def compose(self) -> ComposeResult:
        output, candidates = OutputPane(is_timeline=False), CandidatesPane()
        output.can_focus = candidates.can_focus = False
        yield Grid(LossesPane(), output, candidates)
        yield KeyBar()

    @on(Highlighted)
    def draw(self) -> None:
        steps, pane = self.session.run.steps, self.query_one(LossesPane)
        losses = [loss for loss in losses_by_rule(steps) if loss.probability >= _LEAST_LOSS]
        nothing = "The grammar ruled out nothing likely." if steps else "Nothing has been run yet."
        pane.set_items(losses, nothing)
        index = pane.highlighted.steps[0] if pane.highlighted else len(steps) - 1
        self.query_one(OutputPane).show(steps, index)
        self.query_one(CandidatesPane).show(steps[index] if steps else None, index)

    def action_jump(self) -> None:
        if loss := self.query_one(LossesPane).highlighted:
            self.session.run.select(loss.steps[0])
            self.app.pop_screen()

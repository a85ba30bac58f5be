"""What the model had in mind at one step."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from gramdec.engine.trace.records import Candidate, Detail

from ..formatting import bar, cell, counted, label, literal, percent
from ..theme import FAINT, GREEN, PLAIN, QUIET, RED, SELECTED, TOKEN_STYLES
from ..widgets.rows import Rows


class CandidatesPane(Rows):
    """The likeliest tokens, allowed or not, of which the user can pick another."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("enter", "pick", "pick", tooltip="Branch off with the candidate under ↑ ↓"),
    ]

    class Picked(Message):
        """The user wants this candidate at this step."""

        def __init__(self, index: int, candidate: Candidate) -> None:
            super().__init__()
            self.index = index
            self.candidate = candidate

    def __init__(self) -> None:
        super().__init__("Candidates", "The likeliest tokens of each step.")
        self._step: Detail | None = None
        self._index = self._highlighted = 0

    @property
    def _candidates(self) -> tuple[Candidate, ...]:
        return self._step.candidates if self._step else ()

    def show(self, step: Detail | None, index: int) -> None:
        if step is self._step and index == self._index:
            return
        self._step, self._index = step, index
        taken = (n for n, c in enumerate(self._candidates) if step and c.token == step.token)
        self._highlighted = next(taken, 0)
        self.border_subtitle = label(_legal_summary(step) if step else "")
        self.scroll_home(animate=False, immediate=True)
        self.arrange_rows()

    def arrange_rows(self) -> None:
        self.set_rows(len(self._candidates), self._highlighted)

    def row(self, number: int) -> Text:
        assert self._step
        candidate = self._candidates[number]
        is_taken = candidate.token == self._step.token
        colour = GREEN if candidate.legal else RED
        style = (
            TOKEN_STYLES[self._step.how].style if is_taken else PLAIN if candidate.legal else RED
        )
        piece_width = min(20, max(9, self.room // 3))
        text = Text.assemble(
            ("›" if number == self._highlighted else " ", "bold"),
            (f"{candidate.rank:>{len(str(self._candidates[-1].rank))}} ", FAINT),
            ("✓ " if candidate.legal else "✗ ", colour),
            cell(Text(literal(candidate.piece), style), piece_width),
            (f" {percent(candidate.probability):>4} ", PLAIN if is_taken else QUIET),
        )
        text.append(bar(candidate.probability, self.room - text.cell_len), colour)
        if number == self._highlighted:
            text.stylize_before(SELECTED)
        return text

    def click_row(self, number: int, x: int) -> None:
        self.action_move(number - self._highlighted)

    def action_move(self, rows: int) -> None:
        self._highlighted = max(min(self._highlighted + rows, len(self._candidates) - 1), 0)
        self.arrange_rows()

    def action_pick(self) -> None:
        if self._step is None or not self._candidates:
            return
        candidate = self._candidates[self._highlighted]
        if candidate.token == self._step.token:
            self.notify("That token was taken; choose another with ↑ and ↓.")
        elif candidate.legal:
            self.post_message(self.Picked(self._index, candidate))
        else:
            message = f"The grammar does not allow {literal(candidate.piece)} here."
            self.notify(message, severity="warning", markup=False)


def _legal_summary(step: Detail) -> str:
    if step.legal_count is None:
        return "unconstrained"
    return f"allowed: {percent(step.legal_share)} in {counted(step.legal_count, 'token')}"

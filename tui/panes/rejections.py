"""Every token that the model wanted and the grammar refused."""

from bisect import bisect_left, bisect_right
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from gramdec.engine.trace.records import Detail, Refusal

from ..formatting import cell, label, literal, percent, plain
from ..theme import BLUE, FAINT, QUIET, RED, SELECTED, TOKEN_STYLES
from ..widgets.rows import Rows, StepSelected

_INDENT = 7


class RejectionsPane(Rows):
    """A row for each rejection: what was wanted, what was taken, and why."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "jump(-1)", show=False),
        Binding("down", "jump(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("Rejections", "Tokens that the model wanted and the grammar refused.")
        self._steps: list[Detail] = []
        self._cursor = -1
        self._rejected: list[int] = []
        self._scanned = 0
        # The latest rejection at the selected step is told in full, on more rows if need be.
        self._latest = 0
        self._overflow: list[Text] = []

    def show(self, steps: list[Detail], cursor: int) -> None:
        if steps is not self._steps:
            self._rejected, self._scanned = [], 0
        self._rejected += [i for i in range(self._scanned, len(steps)) if steps[i].rejection]
        self._steps, self._cursor, self._scanned = steps, cursor, len(steps)
        self.arrange_rows()

    def arrange_rows(self) -> None:
        so_far = bisect_right(self._rejected, self._cursor)
        count = f"{so_far:,} of {len(self._rejected):,}" if self._rejected else "none so far"
        self.border_subtitle = label(count * bool(self._steps))
        self._latest, self._overflow = max(so_far - 1, 0), []
        if so_far:
            what, why = self._describe(self._latest)
            if what.cell_len + why.cell_len > self.room:
                lines = why.wrap(self.app.console, max(self.room - _INDENT, 10))
                self._overflow = [Text(" " * _INDENT) + line for line in lines]
        extra = len(self._overflow)
        self.set_rows(len(self._rejected) + extra, self._latest, self._latest + extra)

    def row(self, number: int) -> Text:
        which = self._rejection_on(number)
        what, why = self._describe(which)
        rows = [what, *self._overflow] if which == self._latest and self._overflow else [what + why]
        text = cell(rows[number - which if which == self._latest else 0], self.room)
        if self._rejected[which] > self._cursor:
            text.stylize(FAINT)
        elif self._rejected[which] == self._cursor:
            text = Text.assemble("›" if number == which else " ", text[1:], style=SELECTED)
        return text

    def click_row(self, number: int, x: int) -> None:
        self.post_message(StepSelected(self._rejected[self._rejection_on(number)]))

    def action_jump(self, direction: int) -> None:
        """Goes round at either end."""
        rejected, cursor = self._rejected, self._cursor
        at = bisect_right(rejected, cursor) if direction > 0 else bisect_left(rejected, cursor) - 1
        if rejected:
            self.post_message(StepSelected(rejected[at % len(rejected)]))

    def _rejection_on(self, row: int) -> int:
        return row if row <= self._latest else max(row - len(self._overflow), self._latest)

    def _describe(self, which: int) -> tuple[Text, Text]:
        index = self._rejected[which]
        step = self._steps[index]
        assert step.rejection
        return _what_happened(index, step, step.rejection), _why(step.rejection)


def _what_happened(index: int, step: Detail, refusal: Refusal) -> Text:
    wanted = Text(literal(refusal.fitted + refusal.refused))
    wanted.stylize(f"bold {RED}", 1 + len(plain(refusal.fitted)), -1)
    taken = "nothing" if step.token is None else literal(step.piece)
    return Text.assemble(
        (f"{index + 1}  ".rjust(_INDENT), QUIET),
        ("wanted ", QUIET),
        cell(wanted, 15),
        f" {percent(refusal.probability):>4}",
        ("  took ", QUIET),
        cell(Text(taken, TOKEN_STYLES[step.how].style), 14),
        " ",
    )


def _why(refusal: Refusal) -> Text:
    return Text.assemble(
        (f"at byte {refusal.offset} " * bool(refusal.offset), QUIET),
        plain(f"{refusal.rule or 'the grammar'} ", BLUE),
        ("expected ", QUIET),
        Text.assemble((", ", FAINT)).join(map(plain, refusal.expected or ["nothing"])),
    )

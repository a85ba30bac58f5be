"""The text so far, token by token."""

from bisect import bisect_right
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from gramdec.engine.trace.records import Detail, Origin
from gramdec.text import printable

from ..formatting import wrapped
from ..theme import FAINT, QUIET, SHADED, TOKEN_STYLES
from ..widgets.rows import Rows, StepSelected

# A step's index, and the part of its text that is on one line.
Piece = tuple[int, str]

_HINT = (
    "space  run the model, or pause",
    "→      take one step",
    "g      write the grammar",
    "t      try a text against it",
    "?      all keys",
)


class OutputPane(Rows):
    """A run's tokens, each styled by how it came about. One is selected."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "line(-1)", show=False),
        Binding("down", "line(1)", show=False),
    ]

    def __init__(self, *, is_timeline: bool = True) -> None:
        """A timeline dims what comes after the selected step."""
        super().__init__("Output")
        self._is_timeline = is_timeline
        self._steps: list[Detail] = []
        self._cursor = -1
        self._forget_lines()

    def show(self, steps: list[Detail], cursor: int) -> None:
        if steps is not self._steps:
            self._forget_lines()
        self._steps, self._cursor = steps, cursor
        self.arrange_rows()

    def arrange_rows(self) -> None:
        if self._wrapped_at != self.room:
            self._forget_lines()
        for index in range(len(self._first_lines), len(self._steps)):
            self._place(index)
        looks = (look for kind, look in TOKEN_STYLES.items() if look.mark and kind in self._kinds)
        legend = (Text(look.mark + look.name, look.style) for look in looks)
        self.border_subtitle = Content.from_rich_text(Text("  ").join(legend))
        if self._cursor >= 0:
            line = self._first_lines[self._cursor]
            self.set_rows(len(self._lines), line, line + 1)
        else:
            self.set_rows(len(_HINT) * self._is_timeline)

    def row(self, number: int) -> Text:
        if not self._first_lines:
            return Text(_HINT[number], QUIET)
        text = Text()
        for index, part in self._lines[number]:
            look, start = TOKEN_STYLES[self._steps[index].how], len(text)
            text.append(part, FAINT if self._is_timeline and index > self._cursor else look.style)
            if look.mark and part.startswith(look.mark) and index < self._cursor:
                text.stylize(f"not bold not underline {FAINT}", start, start + 1)
            if index == self._cursor:
                text.stylize("reverse", start)
            elif index % 2:  # Shows where one token ends and the next begins.
                text.stylize(SHADED, start)
        return text

    def click_row(self, number: int, x: int) -> None:
        for index, part in self._lines[number] if self._first_lines else ():
            x -= cell_len(part)
            if x < 0:
                self.post_message(StepSelected(index))
                return

    def action_line(self, direction: int) -> None:
        """Select the first token that begins on the line above or below."""
        if self._first_lines:
            lines, line = self._first_lines, self._first_lines[self._cursor]
            if direction < 0:
                line = lines[max(bisect_right(lines, line - 1) - 1, 0)] - 1
            self.post_message(StepSelected(bisect_right(lines, line)))

    def _forget_lines(self) -> None:
        self._lines: list[list[Piece]] = [[]]
        self._first_lines: list[int] = []
        self._kinds: set[Origin] = set()
        self._wrapped_at = self._space = self.room

    def _place(self, index: int) -> None:
        step = self._steps[index]
        self._kinds.add(step.how)
        is_new_kind = not index or self._steps[index - 1].how != step.how
        mark = TOKEN_STYLES[step.how].mark if is_new_kind or step.rejection else ""
        text = printable(mark + _shown(step), keep="\n").replace("\n", "↵\n")
        for number, line in enumerate(text.split("\n")):
            if number:
                self._break_line()
            for part in wrapped(line, self.room):
                if cell_len(part) > self._space:
                    self._break_line()
                if len(self._first_lines) == index:
                    self._first_lines.append(len(self._lines) - 1)
                self._lines[-1].append((index, part))
                self._space -= cell_len(part)

    def _break_line(self) -> None:
        self._lines.append([])
        self._space = self.room


def _shown(step: Detail) -> str:
    """Never empty, so that every step can be selected."""
    if step.how == "thinking":
        return step.piece or "◌"
    return step.text or ("∎" if step.finish_reason else "◌")

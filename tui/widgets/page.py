"""A pane of wrapped text."""

from collections.abc import Sequence

from rich.text import Text

from ..formatting import wrapped
from .rows import Rows


class Page(Rows):
    """Lines to read and scroll. Wrapping drops no character, since spaces may matter."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._lines: list[Text] = []
        self._in_view = 0, 0
        # For each row: its line, and its start and end in that.
        self._rows: list[tuple[int, int, int]] = []

    def show(self, lines: Sequence[Text], in_view: tuple[int, int] = (0, 0)) -> None:
        """`in_view` is the line and the column to scroll to."""
        if (list(lines), in_view) != (self._lines, self._in_view):
            self._lines, self._in_view = list(lines), in_view
            self.arrange_rows()

    def arrange_rows(self) -> None:
        self._rows, wanted = [], 0
        for number, line in enumerate(self._lines):
            start = 0
            for part in wrapped(line.plain, self.room) or [""]:
                if (number, start) <= self._in_view:
                    wanted = len(self._rows)
                self._rows.append((number, start, start + len(part)))
                start += len(part)
        self.set_rows(len(self._rows), wanted, wanted + self.size.height // 2)

    def row(self, number: int) -> Text:
        line, start, end = self._rows[number]
        return Text.assemble(self._lines[line])[start:end]

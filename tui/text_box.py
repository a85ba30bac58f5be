"""A text area that is safe to fill with text from a file or a trace."""

from rich.text import Text
from textual.widgets import TextArea

from .look import RED, defused


class TextBox(TextArea):
    DEFAULT_CLASSES = "framed"

    def __init__(self, title: str, text: str = "", *, id: str, numbered: bool = False) -> None:
        super().__init__(text, id=id, show_line_numbers=numbered, highlight_cursor_line=False)
        self.border_title = title
        self._given, self._given_as_held = text, self.text
        self._fault: tuple[int, int] | None = None

    @property
    def value(self) -> str:
        """A text area evens out line ends, so a text that was not edited is given back as is."""
        return self._given if self.text == self._given_as_held else self.text

    def mark_fault(self, location: tuple[int, int] | None) -> None:
        """Colour the rest of the line from this row and column, both from 0."""
        if location != self._fault:
            self._fault = location
            self.notify_style_update()  # Drops the lines that were drawn.
            self.refresh()

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.plain = defused(self.document.get_line(line_index), keep="\t")
        if self._fault and self._fault[0] == line_index:
            line.stylize(f"bold underline {RED}", self._fault[1])
        return line

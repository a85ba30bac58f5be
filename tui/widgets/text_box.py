"""A text area that is safe to fill with text from a file or a trace."""

from collections.abc import Mapping, Sequence

from rich.text import Span, Text
from textual.widgets import TextArea

from ..formatting import defused

SpansByLine = Mapping[int, Sequence[Span]]


class TextBox(TextArea):
    """It takes styles of ours for syntax colours and for the places of errors."""

    DEFAULT_CLASSES = "framed"

    def __init__(self, title: str, text: str = "", *, id: str, numbered: bool = False) -> None:
        super().__init__(text, id=id, show_line_numbers=numbered, highlight_cursor_line=False)
        self.border_title = title
        self.cursor_blink = False
        self._given, self._given_as_held = text, self.text
        self._layers: tuple[SpansByLine, ...] = ()

    @property
    def value(self) -> str:
        """A text area evens out line ends, so a text that was not edited is given back as is."""
        return self._given if self.text == self._given_as_held else self.text

    def set_value(self, text: str) -> None:
        """As one edit that Ctrl-Z takes back. The cursor stays where it is."""
        cursor = self.cursor_location
        self.history.checkpoint()
        self.replace(text, (0, 0), self.document.end)
        self.history.checkpoint()
        self._given, self._given_as_held = text, self.text
        self.move_cursor(self.clamp_visitable(cursor))

    def style_lines(self, *layers: SpansByLine) -> None:
        """Lines count from 0, and a later layer lies on top."""
        if layers != self._layers:
            self._layers = layers
            self.notify_style_update()  # Drops the lines that were drawn.
            self.refresh()

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.plain = defused(self.document.get_line(line_index), keep="\t")
        # A span may reach one past the end, where the text area adds a cell for the cursor.
        line.spans += [span for layer in self._layers for span in layer.get(line_index, ())]
        return line

"""A text area that is safe to fill with text from a file or a trace."""

from collections.abc import Mapping, Sequence

from rich.text import Span, Text
from textual.widgets import TextArea

from ..formatting import defused

SpansByLine = Mapping[int, Sequence[Span]]

# A text area would turn each of these into "\n", so it holds a noncharacter in its place.
_OTHER_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_HIDE = {ord(mark): 0xFDD0 + number for number, mark in enumerate(_OTHER_LINE_BREAKS)}
_RESTORE = {stand_in: mark for mark, stand_in in _HIDE.items()}


class TextBox(TextArea):
    """It takes styles of ours for syntax colours and for the places of errors."""

    DEFAULT_CLASSES = "framed"
    # Textual's text area crashes if an undo makes the scroll bar go, so it always stays.
    DEFAULT_CSS = "TextBox { overflow-y: scroll; }"

    def __init__(self, title: str, text: str = "", *, id: str, numbered: bool = False) -> None:
        text = text.translate(_HIDE)
        super().__init__(text, id=id, show_line_numbers=numbered, highlight_cursor_line=False)
        self.border_title = title
        self.cursor_blink = False
        self._layers: tuple[SpansByLine, ...] = ()

    @property
    def value(self) -> str:
        return self.text.translate(_RESTORE)

    def set_value(self, text: str) -> None:
        """As one edit that Ctrl-Z takes back. The cursor stays where it is."""
        cursor = self.cursor_location
        self.history.checkpoint()
        self.replace(text.translate(_HIDE), (0, 0), self.document.end)
        self.history.checkpoint()
        self.move_cursor(self.clamp_visitable(cursor))

    def style_lines(self, *layers: SpansByLine) -> None:
        """Lines count from 0, and a later layer lies on top."""
        if layers != self._layers:
            self._layers = layers
            self.notify_style_update()  # Drops the lines that were drawn.
            self.refresh()

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.plain = defused(self.document.get_line(line_index).translate(_RESTORE), keep="\t")
        # The styles may be of the text before a key, and Rich fails on a span past the end.
        end = len(line) + 1  # The text area adds a cell for the cursor.
        spans = (span for layer in self._layers for span in layer.get(line_index, ()))
        line.spans += [span.right_crop(end) for span in spans if span.start < end]
        return line

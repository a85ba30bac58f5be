"""A framed, scrolling pane whose cost does not depend on how many rows it has."""

from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from gramdec.text import printable

from ..formatting import wrapped
from ..theme import QUIET


class StepSelected(Message):
    """The user has pointed at a step of the run."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index


class Rows(ScrollView, can_focus=True):
    """The base of the panes. It asks for a row only when that row is in view."""

    DEFAULT_CLASSES = "framed"
    DEFAULT_CSS = "Rows { overflow-x: hidden; scrollbar-gutter: stable; }"
    ALLOW_SELECT = False

    def __init__(self, title: str, if_empty: str = "") -> None:
        super().__init__()
        self.border_title = title
        self.if_empty = if_empty
        self._row_count = 0
        self._hint: list[str] = []

    @property
    def room(self) -> int:
        """The width of a row, beside the scroll bar."""
        return max(self.size.width - 1, 10)

    def arrange_rows(self) -> None:
        """Work out the rows for the present size, and call `set_rows`."""
        raise NotImplementedError

    def row(self, number: int) -> Text:
        raise NotImplementedError

    def click_row(self, number: int, x: int) -> None:
        """Does nothing in a pane that only shows."""

    def set_rows(self, count: int, first: int = 0, last: int | None = None) -> None:
        """Scrolls as little as brings `first` to `last` into view; `first`, if not all fit."""
        self._row_count = count
        self._hint = [] if count else wrapped(printable(self.if_empty), self.room)
        count = count or len(self._hint)
        self.virtual_size = Size(0, count)
        height = self.size.height
        top = min(max(self.scroll_offset.y, (last or first) - height + 1), first, count - height)
        self.scroll_to(y=max(top, 0), animate=False, immediate=True, force=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        number = self.scroll_offset.y + y
        if number < self._row_count:
            text = Text.assemble(self.row(number))
        elif number < len(self._hint):
            text = Text.assemble((self._hint[number], QUIET))
        else:
            return Strip.blank(self.size.width, self.rich_style)
        text.truncate(self.size.width, pad=True)
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self.arrange_rows()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            number = self.scroll_offset.y + offset.y
            if number < self._row_count:
                self.click_row(number, offset.x)

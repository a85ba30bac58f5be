"""A pane that lists items, of which one is highlighted."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from ..formatting import cell
from ..theme import SELECTED
from .rows import Rows

Item = TypeVar("Item")


class Highlighted(Message):
    """A list has the focus, or another of its items is highlighted."""

    def __init__(self, pane: Rows) -> None:
        super().__init__()
        self.pane = pane


class ItemList(Rows, Generic[Item]):
    """Subclasses say how an item looks. ↑, ↓ and a click move the highlight."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.items: Sequence[Item] = ()
        self.index = 0

    @property
    def highlighted(self) -> Item | None:
        return self.items[self.index] if self.items else None

    def describe(self, item: Item, width: int) -> Text:
        raise NotImplementedError

    def set_items(self, items: Sequence[Item], if_empty: str = "") -> None:
        self.items, self.if_empty = items, if_empty
        self.highlight(self.index)

    def highlight(self, index: int) -> None:
        self.index = max(min(index, len(self.items) - 1), 0)
        self.arrange_rows()

    def arrange_rows(self) -> None:
        self.set_rows(len(self.items), self.index)

    def row(self, number: int) -> Text:
        is_highlighted = number == self.index
        item = cell(self.describe(self.items[number], self.room - 1), self.room - 1)
        text = Text.assemble(("›" if is_highlighted else " ", "bold"), item)
        if is_highlighted and self.has_focus:
            text.stylize_before(SELECTED)
        return text

    def click_row(self, number: int, x: int) -> None:
        self.action_move(number - self.index)

    def action_move(self, rows: int) -> None:
        self.highlight(self.index + rows)
        self.post_message(Highlighted(self))

    def on_focus(self) -> None:
        self.post_message(Highlighted(self))

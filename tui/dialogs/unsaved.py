"""Asking before edits are dropped."""

from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from gramdec.text import printable

from ..widgets.key_bar import KeyBar

Answer = Literal["save", "discard"]


class UnsavedDialog(ModalScreen[Answer]):
    """Gives None if the user would rather go back."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "dismiss('save')", "save"),
        Binding("d", "dismiss('discard')", "discard"),
        Binding("escape", "dismiss", "cancel"),
    ]
    DEFAULT_CSS = """
    UnsavedDialog { align: center middle; }
    UnsavedDialog Static.framed { width: 60; padding: 1 2; border: round $warning; }
    """

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        key = "bold $primary"
        choices = ("s", key), " save first   ", ("d", key), " discard   ", ("esc", key), " cancel"
        box = Static(Content.assemble(printable(self._question), "\n\n", *choices))
        box.border_title = "Unsaved edits"
        yield box.add_class("framed")
        yield KeyBar()

"""The screen that lists the keys and the marks."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from .look import BLUE, LOOKS, cell

_KEYS = {
    "space": "run or pause; at the end, play the steps again",
    "← →  home end": "step back or forward; first or last step; or click a token",
    "n p": "next or previous rejection",
    "↑ ↓  enter": "choose a legal candidate, and continue from it",
    "tab": "move to another pane, where ↑ and ↓ select or scroll",
    "e": "edit the prompt, the grammar and the sampling",
    "  ctrl+r ctrl+s": "there: run again; save the grammar",
    "r": "run again from the start",
    "t": "type a text by hand, without the model",
    "s": "save a trace",
    "? f1  escape": "this help; back",
    "ctrl+q": "quit",
}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark", "dismiss", "back")]
    DEFAULT_CSS = """
    Help { align: center middle; }
    Help VerticalScroll { width: 80; max-width: 100%; height: auto; max-height: 100%; }
    """

    def compose(self) -> ComposeResult:
        keys = [(Text(key, f"bold {BLUE}"), meaning) for key, meaning in _KEYS.items()]
        marks = [(Text(look.mark + look.name, look.style), look.meaning) for look in LOOKS.values()]
        rows = [*keys, (Text(), ""), *marks]
        lines = Text("\n").join(cell(name, 17).append(meaning) for name, meaning in rows)
        box = VerticalScroll(Static(lines), classes="framed")
        box.border_title = "Keys and marks"
        yield box
        yield Footer(compact=True)

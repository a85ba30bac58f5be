"""The screen that lists the keys and the marks."""

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode

from ..formatting import cell
from ..panes.candidates import CandidatesPane
from ..panes.examples import ExamplesPane
from ..panes.samples import SamplesPane
from ..state.session import Session
from ..theme import BLUE, TOKEN_STYLES
from ..widgets.key_bar import KeyBar
from ..widgets.page import Page
from .base import SessionScreen
from .comparison import Comparison
from .editor import Editor
from .explorer import Explorer
from .try_text import TryText

_KEY_WIDTH = 15
_SECTIONS: dict[str, tuple[type[DOMNode], ...]] = {
    "Exploring a run": (CandidatesPane, Explorer),
    "Writing (e or g)": (Editor,),
    "In the examples": (ExamplesPane,),
    "In the samples": (SamplesPane,),
    "Trying a text (t)": (TryText,),
    "Comparing (c or f)": (Comparison,),
}
_EVERYWHERE = {
    "← → home end": "Step through a run; or click a token",
    "tab ↑ ↓": "Move to another pane; select or scroll in it",
    "ctrl+p": "Search this screen's commands",
    "f2": "Switch between the dark and the light theme",
    "? f1  escape": "This help; back",
    "q ctrl+c": "Quit; so does ctrl+q, also while you type",
}


class Help(SessionScreen):
    """The keys are read from the bindings, so none can be missing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "focused.scroll_down", "scroll", key_display="↑↓"),
        Binding("escape,question_mark", "app.pop_screen", "back"),
    ]

    def __init__(self, session: Session, about: type[DOMNode]) -> None:
        """It opens at the keys of the screen that it is `about`."""
        super().__init__(session)
        self._about = about

    def compose(self) -> ComposeResult:
        yield Page("Keys and marks")
        yield KeyBar()

    def draw(self) -> None:
        lines = [_heading("Everywhere"), *(_row(*pair) for pair in _EVERYWHERE.items())]
        titles = list(_SECTIONS)
        first = next((n for n, title in enumerate(titles) if self._about in _SECTIONS[title]), 0)
        for title in titles[first:] + titles[:first]:
            lines += [Text(), _heading(title), *self._keys(_SECTIONS[title])]
        lines += [Text(), _heading("Marks in the output")]
        lines += [_row(s.mark + s.name, s.meaning, s.style) for s in TOKEN_STYLES.values()]
        self.query_one(Page).show(lines)

    def _keys(self, owners: tuple[type[DOMNode], ...]) -> Iterator[Text]:
        for binding in Binding.make_bindings(b for owner in owners for b in owner.BINDINGS):
            if binding.tooltip:
                key = self.app.get_key_display(binding).replace("^", "ctrl+").replace("⏎", "enter")
                yield _row(key, binding.tooltip)


def _heading(title: str) -> Text:
    return Text(title, "bold underline")


def _row(name: str, meaning: str, style: str = f"bold {BLUE}") -> Text:
    return cell(Text(name, style), _KEY_WIDTH).append(meaning)

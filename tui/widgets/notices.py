"""Lines that stand for as long as their cause does."""

from rich.text import Text
from textual.widget import Widget

from gramdec.text import printable

from ..theme import AMBER, RED


class Notices(Widget):
    """It takes no room while there is nothing to say."""

    DEFAULT_CSS = "Notices { height: auto; max-height: 5; padding: 0 1; display: none; }"

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Text] = []

    def show(self, errors: list[str], warnings: list[str]) -> None:
        """Empty strings are left out."""
        kinds = ("✗", RED, errors), ("!", AMBER, warnings)
        lines = [
            Text(f"{mark} {printable(message, keep=chr(10))}", colour)
            for mark, colour, messages in kinds
            for message in filter(None, messages)
        ]
        if lines != self._lines:
            self._lines, self.display = lines, bool(lines)
            self.refresh(layout=True)

    def render(self) -> Text:
        return Text("\n").join(self._lines)

"""Every run and branch so far."""

from rich.text import Text

from ..formatting import cell, one_line, plain
from ..state.run import Run
from ..state.session import Session
from ..theme import BLUE, QUIET
from ..widgets.item_list import ItemList


class RunsPane(ItemList[Run]):
    """A row for each, oldest first. A dot marks the one that the main screen shows."""

    def __init__(self, session: Session) -> None:
        super().__init__("Runs and branches")
        self._session = session
        self.index = session.runs.index(session.run)

    def describe(self, item: Run, width: int) -> Text:
        mark = "●" if item is self._session.run else " "
        return Text.assemble(
            (f"{mark}{self._session.number_of(item):>2}  ", f"bold {BLUE}"),
            cell(plain(item.origin, QUIET), min(34, width * 2 // 5)),
            "  ",
            one_line(item.text),
        )

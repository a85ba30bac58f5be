"""The forms that a run can be taken away in."""

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text

from ..formatting import cell
from ..state.export import Export
from ..theme import QUIET
from ..widgets.item_list import ItemList


class Format(NamedTuple):
    """One form, and the name that its file is given."""

    name: str
    meaning: str
    file: str
    spell: Callable[[Export], str]


_FORMATS = (
    Format("output", "the answer as it stands", "output.txt", lambda export: export.run.text),
    Format("command", "this run as `gramdec run`", "run.sh", Export.command),
    Format("Python", "this run as a program", "run.py", Export.python),
)


class FormatsPane(ItemList[Format]):
    """A row for each form."""

    DEFAULT_CSS = f"FormatsPane {{ height: {len(_FORMATS) + 2}; }}"

    def __init__(self) -> None:
        super().__init__("Export")
        self.items = _FORMATS

    def describe(self, item: Format, width: int) -> Text:
        return Text.assemble(cell(Text(item.name.capitalize()), 10), (item.meaning, QUIET))

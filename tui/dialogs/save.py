"""Asking where to save."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from gramdec.errors import GramdecError
from gramdec.text import printable

from ..state.files import explain_failure
from ..widgets.key_bar import KeyBar

# Takes a path and whether to overwrite. It may give a remark, and raises `FileExistsError`.
Saver = Callable[[Path, bool], str | None]


class SaveDialog(ModalScreen[bool]):
    """Stays open until the file is saved or the user gives up, and tells which."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,ctrl+s", "save(False)", "save", priority=True),
        Binding("ctrl+o", "save(True)", "overwrite"),
        Binding("escape,ctrl+c", "dismiss", "cancel"),
    ]
    DEFAULT_CSS = """
    SaveDialog { align: center middle; }
    SaveDialog Vertical { width: 70; max-width: 100%; height: auto; }
    SaveDialog Static { padding: 0 2; color: $error; background: $background; display: none; }
    """

    def __init__(self, what: str, suggested: Path, save: Saver) -> None:
        super().__init__()
        self._what, self._suggested, self._save = what, suggested, save

    def compose(self) -> ComposeResult:
        field = Input(printable(str(self._suggested)), classes="framed")
        field.border_title = f"Save the {self._what} as"
        yield Vertical(field, Static())
        yield KeyBar()

    def on_input_changed(self) -> None:
        self._complain("")

    def action_save(self, overwrite: bool) -> None:
        name = self.query_one(Input).value.strip()
        is_as_suggested = name == printable(str(self._suggested))
        path = self._suggested if is_as_suggested else Path(os.path.expanduser(name))
        try:
            remark = self._save(path, overwrite)
        except FileExistsError:
            self._complain(f"{name} exists. Ctrl-O overwrites it.")
        except OSError as error:
            self._complain(f"{name}: {error.strerror or error}")
        except (GramdecError, ValueError) as error:
            self._complain(explain_failure(error))
        else:
            self.notify(printable(f"Saved {name}. {remark or ''}".strip()), markup=False)
            self.dismiss(True)

    def _complain(self, problem: str) -> None:
        line = self.query_one(Static)
        line.display = bool(problem)
        line.update(Text(printable(problem)))

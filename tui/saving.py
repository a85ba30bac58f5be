"""Asking where to save, and saving without harm to what is there."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from gramdec.bundled import bundled_grammars
from gramdec.errors import GramdecError
from gramdec.text import printable

from .background import GRAMMAR_THREAD
from .look import plain


class SaveDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save(False)", "save", priority=True),
        Binding("ctrl+o", "save(True)", "overwrite"),
        Binding("escape", "dismiss", "cancel"),
    ]
    DEFAULT_CSS = """
    SaveDialog { align: center middle; }
    SaveDialog Vertical { width: 70; max-width: 100%; height: auto; }
    SaveDialog Static { padding: 0 2; color: $error; background: $background; }
    """

    def __init__(self, what: str, suggested: Path, content: Callable[[], str]) -> None:
        super().__init__()
        self._what, self._suggested, self._content = what, suggested, content

    def compose(self) -> ComposeResult:
        field = Input(printable(str(self._suggested)), classes="framed")
        field.border_title = f"Save the {self._what} as"
        yield Vertical(field, Static())
        yield Footer(compact=True)

    @work(exclusive=True)
    async def action_save(self, overwrite: bool) -> None:
        name = self.query_one(Input).value.strip()
        path = Path(os.path.expanduser(name))
        try:
            await GRAMMAR_THREAD.run(lambda: _write(path, self._content(), overwrite))
        except FileExistsError:
            problem = f"{name} exists. Ctrl-O overwrites it."
        except OSError as error:
            problem = f"{name}: {error.strerror or error}"
        except (GramdecError, ValueError) as error:
            problem = str(error)
        else:
            self.notify(printable(f"Saved {name}"), markup=False)
            if self.is_active:
                self.dismiss()
            return
        self.query_one("Vertical > Static", Static).update(plain(problem))


def is_bundled(path: Path) -> bool:
    folders = {grammar.resolve().parent for grammar in bundled_grammars().values()}
    return Path(os.path.realpath(path)).parent in folders


def _write(path: Path, text: str, overwrite: bool) -> None:
    data, path = text.encode(), Path(os.path.realpath(path))
    if is_bundled(path):
        raise GramdecError("The bundled grammars stay as they are; choose another folder.")
    if path.exists() and not path.is_file():
        raise GramdecError("That is not a file's name.")
    if not (overwrite and path.exists()):
        with path.open("xb") as file:
            file.write(data)
        return
    # Written beside it first, so that a full disk leaves the old file whole.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        fresh = Path(folder, path.name)
        fresh.write_bytes(data)
        shutil.copymode(path, fresh)
        fresh.replace(path)

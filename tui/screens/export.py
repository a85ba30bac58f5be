"""The screen for copying or saving the output, or the run as a command or as Python."""

from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ..clipboard import copy
from ..dialogs.save import SaveDialog
from ..formatting import lines_of
from ..panes.formats import Format, FormatsPane
from ..state.files import write_file
from ..widgets.item_list import Highlighted
from ..widgets.key_bar import KeyBar
from ..widgets.page import Page
from .base import BACK, SessionScreen


class ExportScreen(SessionScreen):
    """The forms, and under them the highlighted one in full."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "copy", "copy", tooltip="Copy it to the clipboard"),
        Binding("s", "save", "save", tooltip="Save it to a file"),
        BACK,
    ]
    DEFAULT_CSS = "ExportScreen Page { height: 1fr; }"

    def compose(self) -> ComposeResult:
        yield FormatsPane()
        yield Page("Preview")
        yield KeyBar()

    async def on_mount(self) -> None:
        self._export = await self.session.export()

    def _chosen(self) -> tuple[Format, str]:
        pane = self.query_one(FormatsPane)
        format = pane.items[pane.index]
        return format, format.spell(self._export)

    @on(Highlighted)
    def draw(self) -> None:
        self.query_one(Page).show(lines_of(self._chosen()[1]))

    def action_copy(self) -> None:
        format, text = self._chosen()
        copy(self.app, text, f"the {format.name}")

    async def action_save(self) -> None:
        format, text = self._chosen()

        def save(path: Path, overwrite: bool) -> None:
            write_file(path, text, overwrite)

        await self.app.push_screen(SaveDialog(format.name, Path(format.file), save))

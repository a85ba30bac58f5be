"""The screen that shows how far each field of an answer can be trusted."""

from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType

from gramdec.errors import GramdecError
from gramdec.text import line_and_column

from ..formatting import defused, label
from ..panes.fields import FieldsPane
from ..state.fields import fields_in, source_of
from ..state.threads import GRAMMAR_JOBS
from ..theme import AMBER
from ..widgets.item_list import Highlighted
from ..widgets.key_bar import KeyBar
from ..widgets.page import Page
from .base import BACK, SessionScreen

_NO_FIELDS = "There are no fields. They are the strings, numbers and literals of a JSON answer."


class AnswerScreen(SessionScreen):
    """The fields, and under them the prompt with the highlighted quote marked in it."""

    BINDINGS: ClassVar[list[BindingType]] = [BACK]
    DEFAULT_CSS = "AnswerScreen Rows { height: 1fr; }"

    _steps_read: int | None = None

    def compose(self) -> ComposeResult:
        yield FieldsPane()
        yield Page("Source")
        yield KeyBar()

    def draw(self) -> None:
        if self._steps_read != len(self.session.run.steps):
            self._steps_read = len(self.session.run.steps)
            self._read_fields()

    @work(exclusive=True)
    async def _read_fields(self) -> None:
        run, pane = self.session.run, self.query_one(FieldsPane)
        try:
            grammar = await self.session.workbench.compile(run.setup.grammar)
            fields = await GRAMMAR_JOBS.run(fields_in, run.steps.copy(), run.setup, grammar)
            pane.set_items(list(fields.items()), _NO_FIELDS)
        except GramdecError as error:
            pane.set_items([], str(error).partition("\n")[0])
        self._draw_source()

    @on(Highlighted)
    def _draw_source(self) -> None:
        source, item = source_of(self.session.run.setup), self.query_one(FieldsPane).highlighted
        place = item[1].source if item else None
        text = Text(defused(source.replace("\t", " "), keep="\n"))
        text.stylize(f"bold reverse {AMBER}", *place or (0, 0))
        line, column = line_and_column(source, place[0] if place else 0)
        page = self.query_one(Page)
        page.border_subtitle = label(f"line {line:,}, column {column:,}" if place else "")
        page.show(list(text.split("\n", allow_blank=True)), (line - 1, column - 1))

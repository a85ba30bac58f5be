"""The screen for typing a text, to see what the grammar makes of it. It needs no model."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid

from gramdec.doctor import Example

from ..dialogs.unsaved import UnsavedDialog
from ..highlighting import fault_mark
from ..panes.open_rules import OpenRulesPane
from ..panes.source import SourcePane, describe_grammar
from ..panes.tree import TreePane
from ..state.reading import Reading
from ..state.session import Session
from ..widgets.key_bar import KeyBar
from ..widgets.notices import Notices
from ..widgets.text_box import TextBox
from .base import SessionScreen


class TryText(SessionScreen):
    """It is also where an example is typed or changed."""

    AUTO_FOCUS = "TextBox"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "keep", "keep as example", tooltip="Keep the text as an example"),
        Binding(
            "ctrl+n", "keep(False)", "keep as wrong", tooltip="Keep it as one that must not match"
        ),
        Binding("escape", "leave", "back"),
    ]
    DEFAULT_CSS = """
    TryText Grid { grid-size: 2 2; grid-columns: 11fr 9fr; grid-rows: 1fr 1fr; }
    TryText TextBox { height: 100%; }
    """

    def __init__(
        self, session: Session, example: Example | None = None, *, is_for_example: bool = False
    ) -> None:
        """If it `is_for_example`, keeping the text closes the screen."""
        super().__init__(session)
        self._example, self._is_for_example = example, is_for_example
        title = "Edit the example" if example else "Type a text"
        self._box = TextBox(title, example.text if example else "", id="text")

    def compose(self) -> ComposeResult:
        yield Notices()
        yield Grid(self._box, TreePane(), SourcePane(), OpenRulesPane())
        yield KeyBar()

    @on(TextBox.Changed)
    def draw(self) -> None:
        workbench = self.session.workbench
        if self.is_active:
            workbench.select(self._box.value)
        reading = workbench.reading
        self.query_one(Notices).show([workbench.first_error], [])
        self.query_one(TreePane).show_reading(reading)
        parse, marks = None, {}
        if isinstance(reading, Reading):
            parse, verdict = reading.parse, reading.verdict
            if verdict.status == "rejected" and reading.text == self._box.value:
                rest = reading.text[verdict.offset :].partition("\n")[0]
                marks = {verdict.line - 1: fault_mark(verdict.column - 1, len(rest))}
        self._box.style_lines(marks)
        self.query_one(OpenRulesPane).show(parse)
        span = parse.span if parse else ()
        self.query_one(SourcePane).show(workbench.grammar, describe_grammar(workbench), span)

    def action_keep(self, valid: bool | None = None) -> None:
        if not self._keep(valid):
            return
        if self._is_for_example:
            self.app.pop_screen()
        else:
            self.notify(f"Kept as an example that must {'not ' * (valid is False)}match.")

    @work(exclusive=True)
    async def action_leave(self) -> None:
        if await self.may_close("Going back"):
            self.app.pop_screen()

    @property
    def has_unsaved_text(self) -> bool:
        given = self._example.text if self._example else ""
        return self._is_for_example and self._box.value != given

    async def may_close(self, doing: str) -> bool:
        """Asks if an example would be lost. It must be awaited in a worker."""
        if not self.has_unsaved_text:
            return True
        question = f"{doing} would drop the example that you typed."
        answer = await self.app.push_screen_wait(UnsavedDialog(question))
        return answer == "discard" or (answer == "save" and self._keep(None))

    def _keep(self, valid: bool | None) -> bool:
        """With None, an example that must not match stays one."""
        if valid is None:
            valid = self._example.valid if self._example else True
        workbench, example = self.session.workbench, Example(self._box.value, valid)
        with self.refusing():
            workbench.example_file.put(example, self._example)
            workbench.changed()
            self._example = example if self._is_for_example else None
            return True
        return False

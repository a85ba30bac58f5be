"""The screen that shows what the model is really given."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ..clipboard import copy
from ..formatting import counted, label, lines_of
from ..state.files import explain_failure
from ..theme import AMBER, RED
from ..widgets.key_bar import KeyBar
from ..widgets.page import Page
from .base import BACK, SessionScreen


class FinalPrompt(SessionScreen):
    """The prompt as last edited, with the chat template and the schema. It loads the model."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", "copy", tooltip="Copy the final prompt"),
        BACK,
    ]

    _text: str | None = None

    def compose(self) -> ComposeResult:
        yield Page("Final prompt")
        yield KeyBar()

    def draw(self) -> None:
        """Nothing can be edited while this screen is open."""

    @work
    async def on_mount(self) -> None:
        page = self.query_one(Page)

        def report(activity: str) -> None:
            if page.is_attached:
                page.show(lines_of(activity, AMBER))

        try:
            setup = self.session.runnable_setup()
            self._text, tokens = await self.session.decoder.final_prompt(setup, report)
        except Exception as error:  # A model or its template can fail in any way.
            page.show(lines_of(explain_failure(error), RED))
        else:
            page.border_subtitle = label(counted(tokens, "token"))
            page.show(lines_of(self._text))

    def action_copy(self) -> None:
        if self._text is not None:
            copy(self.app, self._text, "the final prompt")

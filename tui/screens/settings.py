"""The screen for the prompts, the model and all the options."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Vertical
from textual.suggester import SuggestFromList
from textual.widgets import Input

from gramdec.catalogue import catalogue

from ..state.settings import SETTINGS, Setting
from ..widgets.key_bar import KeyBar
from ..widgets.notices import Notices
from ..widgets.setting_field import SettingField
from ..widgets.text_box import TextBox
from .base import BACK, SessionScreen

_MODEL = Setting("Model", str, "an alias, a Hugging Face name or a folder")


class SettingsScreen(SessionScreen):
    """A change holds from the next run on."""

    AUTO_FOCUS = "#model"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "run", "run", tooltip="Run the model with these settings"),
        Binding("tab", "app.focus_next", "next field"),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("ctrl+t", "app.open('prompt')", "final prompt", tooltip="View the final prompt"),
        BACK,
    ]
    DEFAULT_CSS = """
    SettingsScreen Vertical.framed { height: auto; padding: 0 1; }
    SettingsScreen Grid { grid-size: 2; grid-rows: 1; grid-gutter: 0 3; height: auto; }
    SettingsScreen Vertical > SettingField { margin-bottom: 1; }
    SettingsScreen SettingField > Label { width: 20; }
    SettingsScreen TextBox { height: 1fr; }
    """

    def compose(self) -> ComposeResult:
        session, values = self.session, self.session.settings.values
        options = Grid(*(SettingField(session, name) for name in SETTINGS))
        box = Vertical(SettingField(session, "model", _MODEL), options, classes="framed")
        box.border_title = "Settings"
        yield box
        yield Notices()
        yield TextBox("System prompt", values["system"], id="system")
        yield TextBox("Prompt", values["prompt"], id="prompt")
        yield KeyBar()

    def on_mount(self) -> None:
        self.query_one("#model", Input).suggester = SuggestFromList(catalogue())

    def draw(self) -> None:
        self.query_one(Notices).show([self.session.settings.problem], [])

    @on(TextBox.Changed)
    def _edited(self, event: TextBox.Changed) -> None:
        box = event.text_area
        assert isinstance(box, TextBox) and box.id
        self.session.settings.values[box.id] = box.value

    def action_run(self) -> None:
        if not self.session.settings.problem and self.start_run():
            self.show_run(self.session.run)

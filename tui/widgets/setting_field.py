"""A labelled field for one setting."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Checkbox, Input, Label, Select

from gramdec.text import printable

from ..state.session import Session
from ..state.settings import SETTINGS, Setting

_STRATEGIES = [("check first", "check-first"), ("mask first", "mask-first"), ("observe", "observe")]


class _Switch(Checkbox):
    BUTTON_INNER = "✓"


class SettingField(Horizontal):
    """It writes to the session's settings on every key."""

    DEFAULT_CSS = """
    SettingField { height: 1; }
    SettingField > Label { color: $secondary; padding-right: 1; }
    SettingField:focus-within > Label { color: $primary; text-style: bold; }
    SettingField > Input, SettingField > Select, SettingField > Checkbox { width: 1fr; }
    SettingField > Checkbox > .toggle--button { color: $panel; }
    """

    def __init__(self, session: Session, name: str, setting: Setting | None = None) -> None:
        super().__init__()
        self._session, self._key, self._setting = session, name, setting or SETTINGS[name]
        self._field: Any = None

    def compose(self) -> ComposeResult:
        name, setting = self._key, self._setting
        value = self._session.settings.values[name]
        if name == "strategy":
            self._field = Select(_STRATEGIES, value=value, allow_blank=False, compact=True, id=name)
        elif setting.kind is bool:
            self._field = _Switch(_yes_or_no(value), value, compact=True, id=name)
        else:
            self._field = Input(printable(value), setting.if_empty, compact=True, id=name)
        yield Label(setting.label)
        yield self._field

    def load(self) -> None:
        """Show what another screen's field has written."""
        value = self._session.settings.values[self._key]
        self._field.value = printable(value) if isinstance(value, str) else value

    @on(Input.Changed)
    @on(Select.Changed)
    @on(Checkbox.Changed)
    def _edited(self) -> None:
        value = self._field.value
        if isinstance(self._field, Checkbox):
            self._field.label = _yes_or_no(value)
        elif isinstance(self._field, Input) and value != printable(value):
            self._field.value = value = printable(value)  # It was pasted.
        self._session.settings.values[self._key] = value
        self._session.changed()


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"

"""The Textual app: the themes, the way between screens, the command palette, and a way out."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar, NoReturn

from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from .dialogs.edits import may_drop_edits
from .screens.answer import AnswerScreen
from .screens.base import SessionScreen
from .screens.editor import Editor
from .screens.explorer import Explorer
from .screens.export import ExportScreen
from .screens.final_prompt import FinalPrompt
from .screens.help import Help
from .screens.losses import LossesScreen
from .screens.runs import RunsScreen
from .screens.settings import SettingsScreen
from .screens.try_text import TryText
from .state.session import Session
from .theme import text_colours, widget_theme

_SECONDS_PER_FRAME = 1 / 20
_SECONDS_BETWEEN_LOOKS_AT_FILES = 0.4
_SCREENS: dict[str, Callable[[Session], SessionScreen]] = {
    "answer": AnswerScreen,
    "export": ExportScreen,
    "losses": LossesScreen,
    "prompt": FinalPrompt,
    "runs": RunsScreen,
    "settings": SettingsScreen,
}


class GramdecApp(App[None]):
    """It keeps the session's background work going, and redraws the screens when it changes."""

    TITLE = "gramdec"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "help", show=False),
        Binding("f2", "switch_theme", show=False, tooltip="Switch the theme: dark or light"),
        # A text box takes q as a letter, and Ctrl-C as copy if something is selected.
        Binding("q,ctrl+c", "quit", show=False),
        Binding("ctrl+q", "quit", show=False, priority=True),
    ]
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-background: $background; scrollbar-color: $panel; }
    .framed, .framed:focus {
        border: round $panel;
        border-title-color: $foreground;
        border-title-style: bold;
        border-subtitle-color: $secondary;
        background: $background;
        background-tint: transparent;
        padding: 0 0 0 1;
    }
    .framed:focus, .framed:focus-within { border: round $primary; border-title-color: $primary; }
    """

    def __init__(self, session: Session, theme: str = "dark", *, is_broken: bool = False) -> None:
        """A grammar that `is_broken`, or new, opens in the editor."""
        super().__init__()
        self.session = session
        self._is_broken = is_broken
        self._is_frame_due = False
        # Installed, so that they keep their text and its undo history while they are closed.
        self.install_screen(Editor(session), "editor")
        self.install_screen(TryText(session), "try")
        others = list(self.available_themes)
        self.ansi_theme_dark, self.ansi_theme_light = text_colours(True), text_colours(False)
        for is_dark in True, False:
            self.register_theme(widget_theme(is_dark))
        self.theme = theme
        for name in others:  # The panes' colours are made for our own two.
            self.unregister_theme(name)

    def get_default_screen(self) -> Explorer:
        return Explorer(self.session)

    async def on_mount(self) -> None:
        self.session.on_change = self._changed
        self.theme_changed_signal.subscribe(self, lambda theme: self._draw())
        self.run_worker(self.session.keep_moving())
        self.run_worker(self.session.workbench.keep_checked())
        self.set_interval(_SECONDS_BETWEEN_LOOKS_AT_FILES, self.session.workbench.follow_files)
        if self._is_broken:
            await self.action_open("error")

    async def action_open(self, name: str) -> None:
        if name in _SCREENS:
            await self.push_screen(_SCREENS[name](self.session))
        elif name == "try":
            await self.push_screen(name)
        else:
            await self.push_screen("editor")
            self.get_screen("editor", Editor).start_at("prompt" if name == "editor" else name)

    async def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            await self.push_screen(Help(self.session, type(self.screen)))

    def action_switch_theme(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    async def action_quit(self) -> None:
        if not (self.session.workbench.unsaved or self._unsaved_examples()):
            self.exit()
        elif not any(worker.group == "quit" for worker in self.workers):
            self._ask_and_quit()

    @work(group="quit")
    async def _ask_and_quit(self) -> None:
        for screen in self._unsaved_examples():
            if not await screen.may_close("Quitting"):
                return
        if await may_drop_edits(self, self.session.workbench, "Quitting"):
            self.exit()

    def _unsaved_examples(self) -> list[TryText]:
        return [s for s in self.screen_stack if isinstance(s, TryText) and s.has_unsaved_text]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Every key that says what it does, then Textual's own commands."""
        for node, binding, _, _ in screen.active_bindings.values():
            if binding.tooltip and binding.action not in ("quit", "command_palette"):
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.tooltip, self.get_key_display(binding), run)
        yield SystemCommand("Help: list the keys and marks", "f1", self.action_help)
        yield from (c for c in super().get_system_commands(screen) if c.title != "Keys")

    def run_and_exit(self) -> NoReturn:
        """A download or a forward pass cannot be interrupted, nor survive Python's shutdown."""
        self.run()
        if self.return_code and self.session.workbench.file.is_edited:  # A crash.
            print(f"Your unsaved edits are in {self.session.workbench.file.rescue()}")
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(self.return_code or 0)

    def _changed(self) -> None:
        """A key shows at once; a fast model's steps share frames."""
        if not self._is_frame_due:
            self._is_frame_due = True
            if any(run.is_moving for run in self.session.runs):
                self.set_timer(_SECONDS_PER_FRAME, self._draw)
            else:
                self.call_next(self._draw)

    def _draw(self) -> None:
        self._is_frame_due = False
        shown = [screen for screen in self.screen_stack if not isinstance(screen, ModalScreen)]
        for screen in shown[-1:]:
            if isinstance(screen, SessionScreen) and screen.is_mounted and self.is_running:
                screen.draw()

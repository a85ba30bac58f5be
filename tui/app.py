"""The Textual app: a theme, the first screen, and a way out."""

import os
import sys
from typing import ClassVar, NoReturn

from textual.app import App
from textual.binding import Binding, BindingType

from .explorer import Explorer
from .help import Help
from .look import THEME
from .player import Player


class GramdecApp(App[None]):
    TITLE = "gramdec"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "help", "help", show=False),
        Binding("ctrl+q", "quit", "quit", priority=True),
    ]
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-background: $background; }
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

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.register_theme(THEME)
        self.theme = THEME.name

    def get_default_screen(self) -> Explorer:
        return Explorer(self.player)

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help())

    def run_and_exit(self) -> NoReturn:
        """A download or a forward pass cannot be interrupted, nor survive Python's shutdown."""
        self.run()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(self.return_code or 0)

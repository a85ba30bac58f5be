"""The screen for changing the prompt, the grammar and the sampling, and running again."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, cast, get_args

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer, Input, Select, Static

from gramdec.decode.options import Options, Strategy
from gramdec.errors import GramdecError, GrammarError
from gramdec.grammar import automaton_of
from gramdec.text import printable

from .panes.source import grammar_name
from .player import Player
from .saving import SaveDialog, is_bundled
from .text_box import TextBox

_SUFFIXES = {"schema": "json", "choices": "json", "regex": "txt"}


class Editor(Screen[None]):
    AUTO_FOCUS = "#prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "run", "run"),
        Binding("ctrl+s", "save", "save grammar"),
        Binding("tab", "app.focus_next", "next field"),
        Binding("escape", "app.pop_screen", "back"),
    ]
    DEFAULT_CSS = """
    Editor #prompt { height: 20%; min-height: 4; }
    Editor #grammar { height: 1fr; }
    Editor #problem { height: auto; max-height: 5; padding: 0 2; color: $error; }
    Editor Horizontal { height: 3; }
    Editor Horizontal > * { width: 1fr; height: 3; }
    Editor SelectCurrent { background: $background; }
    """

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player

    def compose(self) -> ComposeResult:
        setup, options = self._player.setup, self._player.setup.options
        yield TextBox("Prompt", setup.prompt, id="prompt")
        yield TextBox("Grammar", setup.grammar.text, id="grammar", numbered=True)
        yield Static(id="problem")
        with Horizontal():
            yield _number_field("Temperature", "temp", options.temp, "greedy")
            yield _number_field("Seed", "seed", options.seed, "random")
            strategy = Select.from_values(
                get_args(Strategy), value=options.strategy, allow_blank=False, compact=True
            )
            strategy.border_title = "Strategy"
            yield strategy.add_class("framed")
            yield _number_field("Max tokens", "max_tokens", options.max_tokens, "")
        yield Footer(compact=True)

    @on(TextBox.Changed, "#grammar")
    def _grammar_edited(self) -> None:
        box = self.query_one("#grammar", TextBox)
        box.mark_fault(None)
        self._player.edited_grammar = replace(self._player.setup.grammar, text=box.value)

    @work(exclusive=True)
    async def action_run(self) -> None:
        player, box = self._player, self.query_one("#grammar", TextBox)
        text = replace(player.setup.grammar, text=box.value)
        self._say("compiling…")
        try:
            options = self._options()
            grammar = await player.compile(text)
        except GramdecError as error:
            self._show_error(error, box)
            return
        self._say("")
        if grammar is not player.grammar:
            for warning in automaton_of(grammar).warnings:
                self.notify(warning, severity="warning", markup=False)
        prompt = self.query_one("#prompt", TextBox).value
        player.restart(replace(player.setup, grammar=text, prompt=prompt, options=options))
        if self.is_active:
            self.app.pop_screen()

    def action_save(self) -> None:
        grammar, text = self._player.setup.grammar, self.query_one("#grammar", TextBox).value
        if grammar.file is None:
            path = Path(f"grammar.{_SUFFIXES.get(grammar.format or '', 'ebnf')}")
        elif self._player.is_replay or is_bundled(Path(grammar.file)):
            path = Path(grammar_name(grammar))
        else:
            path = Path(grammar.file)
        self.app.push_screen(SaveDialog("grammar", path, lambda: text))

    def _options(self) -> Options:
        return replace(
            self._player.setup.options,
            temp=self._number("temp", float) or 0.0,
            seed=self._number("seed", int),
            max_tokens=self._number("max_tokens", int),
            strategy=cast(Strategy, self.query_one(Select).value),
        )

    def _number(self, name: str, kind: type) -> Any:
        field = self.query_one(f"#{name}", Input)
        try:
            return kind(field.value) if field.value.strip() else None
        except ValueError:
            field.focus()
            whole = "whole " * (kind is int)
            raise GramdecError(f"{name} must be a {whole}number, not {field.value!r}") from None

    def _show_error(self, error: GramdecError, box: TextBox) -> None:
        self._say(str(error))
        if not isinstance(error, GrammarError):
            return
        box.focus()
        # An error in an imported file has lines of its own.
        if not error.line or error.file != self._player.setup.grammar.file:
            return
        line, column = error.line, error.column or 1
        location = box.clamp_visitable((line - 1, column - 1))
        box.move_cursor(location, center=True)
        box.mark_fault(location)
        self._say(f"line {line}, column {column}: {error.message}")

    def _say(self, message: str) -> None:
        self.query_one("#problem", Static).update(Text(printable(message, keep="\n")))


def _number_field(title: str, name: str, value: float | None, if_empty: str) -> Input:
    field = Input("" if value is None else str(value), if_empty, id=name, classes="framed")
    field.border_title = title
    return field

"""The screen for typing a text by hand, to see what the grammar makes of it. It needs no model."""

from functools import lru_cache, partial
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.screen import Screen
from textual.widgets import Footer, Static

from gramdec.cli.console import explain_verdict
from gramdec.decode.detail import Parse, describe_parse
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.explain import Verdict, encoded, judge

from .background import GRAMMAR_THREAD
from .look import AMBER, GREEN, RED
from .panes.parse import ParsePane
from .panes.source import SourcePane
from .player import Player
from .text_box import TextBox


class ByHand(Screen[None]):
    AUTO_FOCUS = "TextBox"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "app.pop_screen", "back")]
    DEFAULT_CSS = """
    ByHand Grid { grid-size: 2 3; grid-columns: 11fr 9fr; grid-rows: 1fr 8 2fr; }
    ByHand TextBox, ByHand #verdict { column-span: 2; height: 100%; }
    """

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player

    def compose(self) -> ComposeResult:
        verdict = Static(id="verdict", classes="framed")
        verdict.border_title = "Verdict"
        yield Grid(TextBox("Type a text", id="text"), verdict, SourcePane(), ParsePane())
        yield Footer(compact=True)

    def on_screen_resume(self) -> None:
        self._check()

    @on(TextBox.Changed)
    def _edited(self) -> None:
        self._check()

    @work(exclusive=True)
    async def _check(self) -> None:
        box, source = self.query_one(TextBox), self._player.edited_grammar
        text, report = box.text, self.query_one("#verdict", Static)
        try:
            grammar = await self._player.compile(source)
            verdict, parse = await GRAMMAR_THREAD.run(partial(_judge, grammar, text))
        except GramdecError as error:
            report.update(Text(str(error), RED))
            return
        is_refused = verdict.status == "rejected"
        box.mark_fault((verdict.line - 1, verdict.column - 1) if is_refused else None)
        report.update(_report(text, verdict))
        self.query_one(ParsePane).show(parse)
        self.query_one(SourcePane).show(source, parse.span)


@lru_cache(1)
def _parser(grammar: Grammar) -> Parser:
    return Parser(automaton_of(grammar))


def _judge(grammar: Grammar, text: str) -> tuple[Verdict, Parse]:
    parser = _parser(grammar)
    verdict = judge(parser, text)
    position, _ = parser.feed(parser.start, encoded(text[: verdict.offset]))
    return verdict, describe_parse(automaton_of(grammar), parser, position)


def _report(text: str, verdict: Verdict) -> Text:
    if verdict.status == "complete":
        return Text("✓ a sentence", f"bold {GREEN}")
    if verdict.status == "prefix":
        return Text("… fine so far, but not finished", f"bold {AMBER}")
    headline, _, reasons = explain_verdict("text", text, verdict).partition("\n")
    return Text.assemble((f"✗ {headline}\n", f"bold {RED}"), reasons)

"""A compiled grammar's rules as the user wrote them, alike for every dialect."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from gramdec.doctor.finding import Finding
from gramdec.pda.automaton import Automaton
from gramdec.pda.trees import analysis
from gramdec.syntax import tree
from gramdec.syntax.lark import NEWLINE, LarkGrammar
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Embed, Expr


class Outline:
    """`rules` are those that `start` reaches. In Lark's dialect they also name terminals."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self.start = automaton.start_name or ""
        self.lark = automaton.rules if isinstance(automaton.rules, LarkGrammar) else None
        if self.lark:
            self.rules: dict[str, Expr] = self.lark.rules
        else:
            bodies = {name: rule.body for name, rule in automaton.rules.rules.items()}
            used = set(analysis.reachable(analysis.call_graph(bodies), self.start))
            self.rules = {name: body for name, body in bodies.items() if name in used}

    @cached_property
    def terminals(self) -> dict[str, Expr]:
        """But for the line breaks of an indented grammar, which the layout needs."""
        terminals = self.lark.terminals.items() if self.lark else ()
        return {key: terminal.regex() for key, terminal in terminals if key != NEWLINE}

    def own_terminals(self) -> list[str]:
        """Those that are not imported."""
        if not (lark := self.lark):
            return []
        return [key for key in self.terminals if lark.terminals[key].definition.file is lark.file]

    def embedded(self) -> Iterator[Automaton]:
        nodes = (node for body in self.rules.values() for node in tree.walk(body))
        yield from dict.fromkeys(node.automaton for node in nodes if isinstance(node, Embed))

    def shown(self, name: str) -> str:
        return (self.lark.shown_as(name) if self.lark else None) or name

    def warning(self, name: str, doubt: str) -> Finding:
        """At a rule or terminal. A terminal without a name goes by the first rule that has it."""
        if self.lark and name in self.lark.terminals:
            if own := self.lark.terminals[name].name:
                return self._at(own, f"terminal {own} {doubt}")
            name = next(n for n, used in analysis.call_graph(self.rules).items() if name in used)
        shown = self.shown(name)
        is_terminal = self.lark and self.lark.origins[name].is_terminal
        return self._at(
            shown, f"terminal {shown} {doubt}" if is_terminal else f"rule '{shown}' {doubt}"
        )

    def _at(self, name: str, message: str) -> Finding:
        source = self._automaton.source or Source("")
        return Finding.at(source, self._automaton.spans[name][0], message)

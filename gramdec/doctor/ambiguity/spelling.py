"""From the search's symbols back to a text that the grammar can be asked about."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gramdec.cache import Cache
from gramdec.doctor.ambiguity.network import FIRST_LEAF, Symbols
from gramdec.errors import GrammarError
from gramdec.pda.automaton import Automaton, compile_tree
from gramdec.pda.characters import regular_rule
from gramdec.pda.compose.labels import spelled
from gramdec.pda.parse.parser import Parser
from gramdec.pda.rule import Rule
from gramdec.pda.texts.completion import shortest_completion
from gramdec.pda.trees import analysis
from gramdec.syntax.lark import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.tree import Expr, Ref

_LONGEST_LEAF = 1_000


class Speller:
    """Each leaf is spelled by its shortest text."""

    def __init__(
        self, leaves: list[Expr], bodies: Mapping[str, Expr], lark: LarkGrammar | None
    ) -> None:
        self._leaves, self._bodies, self._lark = leaves, bodies, lark
        self._known: dict[Expr, bytes | None] = {}

    def spell(self, symbols: Symbols) -> bytes | None:
        """None if a leaf has no short text."""
        text, depth = b"", 0
        for symbol in symbols:
            if symbol < FIRST_LEAF:
                text += chr(symbol).encode(errors="surrogateescape")
                continue
            leaf = self._leaves[symbol - FIRST_LEAF]
            name = leaf.name if isinstance(leaf, Ref) else None
            if name in (INDENT, DEDENT):
                depth += 1 if name == INDENT else -1
            elif name == NEWLINE:
                text += b"\n"
            elif (piece := self._text_of(leaf)) is None:
                return None
            elif text.endswith(b"\n") and self._lark and NEWLINE in self._lark.terminals:
                text += b" " * depth + piece
            else:
                text += self._separator + piece if text else piece
        return text

    @cached_property
    def _separator(self) -> bytes:
        """Where whitespace is ignored, two terminals would otherwise run together."""
        ignored = (
            [_parser(regular_rule(t.regex())) for t in self._lark.ignored] if self._lark else []
        )
        for blank in b" \n\t":
            if any(p and p.is_complete(p.step(p.start, blank)) for p in ignored):
                return bytes([blank])
        return b""

    def _text_of(self, leaf: Expr) -> bytes | None:
        if leaf not in self._known:
            text = None
            if parser := self._parser_of(leaf):
                text = shortest_completion(parser, parser.start, longest=_LONGEST_LEAF, detours=200)
                text = text and spelled(text, parser.labels)
            self._known[leaf] = text
        return self._known[leaf]

    def _parser_of(self, leaf: Expr) -> Parser | None:
        try:
            if self._lark and isinstance(leaf, Ref):
                return _parser(regular_rule(self._lark.terminals[leaf.name].regex()))
            graph = analysis.call_graph({**self._bodies, "": leaf})
            used = {name: self._bodies[name] for name in analysis.reachable(graph, "")[1:]}
            return Parser(compile_tree(leaf, used))
        except (GrammarError, KeyError):  # It matches nothing, or needs the lexer around it.
            return None


def _parser(rule: Rule[Any] | None) -> Parser | None:
    return Parser(Automaton(rule, Cache())) if rule else None

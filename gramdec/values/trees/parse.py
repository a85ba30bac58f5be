"""The parse tree of a sentence, for every kind of grammar. docs/trees.md describes the trees."""

from collections.abc import Iterator
from typing import Any

from lark import Tree

from gramdec.errors import GramdecError
from gramdec.pda.automaton import Automaton, compile_tree
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.explain import judge
from gramdec.pda.trees import analysis
from gramdec.syntax.lark import LarkGrammar
from gramdec.syntax.lark.productions import Production, Symbol
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Choice, Concat, Embed, Expr, Ref, Repeat, references
from gramdec.values.trees.assembly import TEXT, assemble
from gramdec.values.trees.characters import CharacterScanner
from gramdec.values.trees.json_tree import json_tree
from gramdec.values.trees.search import Match, Scanner, derive
from gramdec.values.trees.steps import link
from gramdec.values.trees.terminals import Lattice, TerminalScanner
from gramdec.values.trees.text import Text

_MOST_EXPECTED = 12


class TreeParser:
    """Makes the trees of one grammar."""

    def __init__(self, automaton: Automaton, parser: Parser) -> None:
        self._automaton, self._parser = automaton, parser
        self._leaves: dict[Any, TreeParser] = {}
        rules = automaton.rules
        self._lark = rules if isinstance(rules, LarkGrammar) else None
        self._productions: dict[str, Production] = {}
        if self._lark:
            self._productions = self._lark.productions
        elif rules:
            bodies = {name: rule.body for name, rule in rules.rules.items()}
            self._productions = {n: Production(n or "start", ((None, bodies[n]),)) for n in bodies}
        self._start = None
        if self._productions and automaton.start_name is not None:
            is_lark = bool(self._lark)
            self._start = link(self._productions, automaton.start_name, is_lark, self._priority)

    def parse(self, text: str) -> Any:
        if not isinstance(text, str):
            raise GramdecError(f"expected the text as a string, not {type(text).__name__}")
        verdict = judge(self._parser, text)
        if verdict.status != "complete":
            problem = "ends too soon" if verdict.status == "prefix" else "does not fit the grammar"
            expected = ", ".join(verdict.expected[:_MOST_EXPECTED])
            more = ", …" * (len(verdict.expected) > _MOST_EXPECTED)
            hint = f"; expected {expected}{more}" if expected else ""
            raise Source(text).error(f"the text {problem}{hint}", verdict.offset)
        return self._tree(Text(text))

    def _tree(self, text: Text) -> Any:
        if self._automaton.format == "schema":
            return json_tree(text)
        if self._start is None:
            size = len(text.characters)
            tree = Tree(self._automaton.start.name or "start", [text.token(TEXT, 0, size)])
            text.mark(tree.meta, 0, size)
            return tree
        for scanner in self._scanners(text):
            if trail := derive(self._start, scanner):
                return assemble(trail, text, lambda match: self._children(match, text))
        raise GramdecError("no tree was found for this sentence, which is a fault of gramdec's")

    def _scanners(self, text: Text) -> Iterator[Scanner]:
        characters = CharacterScanner(text, lambda leaf: self._of_leaf(leaf)._parser)
        if self._lark is None:
            yield characters
            return
        lattice = Lattice(self._lark, self._parser, text)
        for is_greedy in (True, False):
            yield TerminalScanner(self._lark, text, lattice, characters, is_greedy)

    def _children(self, match: Match, text: Text) -> list[Any]:
        leaf, start, end = match
        if isinstance(leaf, Symbol):
            return [text.token(leaf.type, start, end)] if leaf.kept else []
        if isinstance(leaf, Embed) and (leaf.automaton.rules or leaf.automaton.format == "schema"):
            return [self._of_leaf(leaf)._tree(text.part(start, end))]
        return [text.token(TEXT, start, end) if self._lark else match]

    def _of_leaf(self, leaf: Expr) -> "TreeParser":
        """For a leaf that is an automaton by itself."""
        key = leaf.automaton if isinstance(leaf, Embed) else leaf
        if key not in self._leaves:
            automaton = key if isinstance(key, Automaton) else compile_tree(leaf, self._used(leaf))
            self._leaves[key] = TreeParser(automaton, Parser(automaton))
        return self._leaves[key]

    def _used(self, leaf: Expr) -> dict[str, Expr]:
        """The rules that an intersection or a complement refers to."""
        if not references(leaf):
            return {}
        bodies = {name: rule.options[0][1] for name, rule in self._productions.items()}
        graph = analysis.call_graph(bodies | {"": leaf})
        return {name: bodies[name] for name in analysis.reachable(graph, "")[1:]}

    def _priority(self, expr: Expr) -> int:
        """That of the rules and terminals which it names itself."""
        match expr:
            case Ref(name) if name in self._productions:
                return self._productions[name].priority
            case Ref(name) if self._lark and name in self._lark.terminals:
                return self._lark.terminals[name].priority
            case Concat(parts):
                return sum(map(self._priority, parts))
            case Choice(parts):
                return max(map(self._priority, parts), default=0)
            case Repeat(body):
                return self._priority(body)
        return 0

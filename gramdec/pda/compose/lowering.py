"""Turns the composing nodes of a rule tree into literals and calls, which `link` can take."""

from dataclasses import dataclass, field
from typing import Any

from gramdec.cache import Cache
from gramdec.errors import UnsupportedError
from gramdec.fuel import burn
from gramdec.pda.compose.boundary import BoundaryRule, may_end_in_word, word_guard
from gramdec.pda.compose.labels import labels_of
from gramdec.pda.compose.substring import SubstringRule
from gramdec.pda.compose.until import Marker, until_rule
from gramdec.pda.rule import Rule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import tree
from gramdec.syntax.tree import Concat, Embed, Expr, Literal, Substring, Token, Until


@dataclass(eq=False)
class Parts:
    """What a grammar is composed of, at any depth."""

    labels: dict[bytes, Token] = field(default_factory=dict)
    caches: set[Cache] = field(default_factory=set)
    # Whether an embedded grammar has guards, which then end where it does.
    has_guards: bool = False
    has_boundaries: bool = False
    has_many_stacks: bool = False


class Lowering:
    """Lowers the trees of one grammar, and notes its `parts`."""

    def __init__(self, cache: Cache) -> None:
        self.parts = Parts()
        self._cache = cache
        self._known: dict[Any, Expr] = {}
        self._terminals: dict[Any, Expr] = {}

    def lower(self, expr: Expr) -> Expr:
        return tree.map_leaves(expr, self._leaf)

    def as_terminal(self, leaf: Expr, *, separates_words: bool) -> Expr:
        """For a Lark grammar, whose terminals must see what is expected after this leaf alone.

        With `separates_words`, no word may follow a grammar that can end in one, except for JSON.
        """
        key = leaf.automaton if isinstance(leaf, Embed) else leaf
        if key not in self._terminals:
            lowered = self._leaf(leaf)
            if lowered is tree.NOTHING:
                return lowered
            rule = lowered.rule if isinstance(lowered, Call) else lexical_rule(lowered)
            has_words = isinstance(leaf, Embed) and leaf.automaton.format != "schema"
            joins = separates_words and has_words and may_end_in_word(rule)
            self.parts.has_boundaries = True
            boundary = BoundaryRule(rule, self._cache, guard=word_guard() if joins else None)
            self._terminals[key] = Call(boundary)
        return self._terminals[key]

    def _leaf(self, leaf: Expr) -> Expr:
        if not isinstance(leaf, Embed | Token | Until | Substring):
            return leaf
        key = leaf.automaton if isinstance(leaf, Embed) else leaf
        if key not in self._known:
            burn(10)
            self._known[key] = self._lowered(leaf)
        return self._known[key]

    def _lowered(self, leaf: Embed | Token | Until | Substring) -> Expr:
        match leaf:
            case Embed(automaton):
                return Call(self._embedded(automaton))
            case Token():
                return tree.choice(map(Literal, self._labels(leaf)))
            case Until(markers, avoiding):
                rule = until_rule(map(self._units, markers), map(self._units, avoiding))
                return tree.NOTHING if rule.is_empty else Call(rule)
            case Substring(chunks):
                burn(len(chunks))
                return Call(SubstringRule(chunks, self._cache))

    def _embedded(self, automaton: Any) -> Rule[Any]:
        """Its own start rule, so that its states and token tables serve both grammars."""
        parts, inner = self.parts, automaton.parts
        parts.labels |= inner.labels
        parts.caches |= {automaton.cache, *inner.caches}
        parts.has_guards |= automaton.has_guards or inner.has_guards
        parts.has_boundaries |= automaton.has_guards or inner.has_boundaries
        parts.has_many_stacks |= automaton.has_many_stacks
        start: Rule[Any] = automaton.start
        return BoundaryRule(start, self._cache, ends_guards=True) if automaton.has_guards else start

    def _labels(self, token: Token) -> list[bytes]:
        labels = labels_of(token)
        self.parts.labels |= labels
        return list(labels)

    def _units(self, marker: Expr) -> Marker:
        match marker:
            case Literal(data):
                return tuple(character.encode() for character in data.decode())
            case Token(names=(_,), ids=(), negated=False):
                return tuple(self._labels(marker))
            case Concat(parts):
                return tuple(unit for part in parts for unit in self._units(part))
        raise UnsupportedError("a marker must be a fixed sequence of text and named tokens")

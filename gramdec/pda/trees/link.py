"""Turns rule trees that refer to each other by name into rules that call each other.

A regular rule becomes one lexical automaton, with the rules that it uses inlined. The others keep
their calls, and hand each regular repetition or character class to a lexical rule.
"""

from collections.abc import Callable, Mapping
from typing import Any

from gramdec import limits
from gramdec.cache import Cache
from gramdec.fuel import burn
from gramdec.pda.rule import Rule
from gramdec.pda.trees import analysis
from gramdec.pda.trees.expression import ExpressionRule, lexical_rule
from gramdec.pda.trees.nfa import Call, Inlined
from gramdec.syntax import tree
from gramdec.syntax.tree import Chars, Expr, Ref, Repeat

# Inlining copies nodes, and rules that each use the next twice would double them at every level.
_MOST_INLINED_NODES = 20_000


def link(
    bodies: Mapping[str, Expr], cache: Cache, shown_as: Callable[[str], str | None] = str
) -> dict[str, Rule[Any]]:
    """A rule for each body that can finish. Bodies may hold `Call`s to rules made elsewhere."""
    return _Linker(bodies, cache, shown_as).rules


class _Linker:
    """Makes a rule of each tree that can finish, with regular ones collapsed."""

    def __init__(
        self, bodies: Mapping[str, Expr], cache: Cache, shown_as: Callable[[str], str | None]
    ) -> None:
        lengths = analysis.min_lengths(bodies)

        def prune(leaf: Expr) -> Expr:
            return tree.NOTHING if isinstance(leaf, Ref) and leaf.name not in lengths else leaf

        bodies = {name: tree.map_leaves(bodies[name], prune) for name in lengths}
        tails = {name: analysis.tail_references(body) for name, body in bodies.items()}
        self.tail_cycle = {name: cycle[0] for cycle in analysis.components(tails) for name in cycle}
        self.regular: dict[str, tuple[Inlined, int]] = {}
        self.rules: dict[str, Rule[Any]] = {}
        calling: dict[str, ExpressionRule] = {}
        for component in analysis.components(analysis.call_graph(bodies)):
            for name in component:
                if found := self._inline(bodies[name]):
                    body, size = found
                    self.regular[name] = Inlined(shown_as(name), body, depth=body.depth + 1), size
                    self.rules[name] = lexical_rule(body, shown_as(name))
                else:
                    self.rules[name] = calling[name] = ExpressionRule(cache, shown_as(name))
                self.rules[name].min_length = lengths[name]
        for name, rule in calling.items():
            rule.body = self._with_calls(bodies[name], name)

    def _inline(self, expr: Expr) -> tuple[Expr, int] | None:
        """The tree without references, and its size, if it is regular and small enough."""
        own = copied = 0
        for node in tree.walk(expr):
            own += 1
            if isinstance(node, Ref) and node.name in self.regular:
                copied += self.regular[node.name][1]
            elif isinstance(node, Ref | Call):
                return None
        if copied > _MOST_INLINED_NODES:
            return None
        burn(10 * own + 3 * copied)
        body = tree.map_leaves(expr, lambda e: self.regular[e.name][0] if isinstance(e, Ref) else e)
        return (body, own + copied) if body.depth <= limits.NESTING else None

    def _with_calls(self, expr: Expr, caller: str) -> Expr:
        burn(10)
        if isinstance(expr, Ref):
            # Only recursion makes tail calls: elsewhere they would just cost the stack a name.
            return Call(
                self.rules[expr.name], self.tail_cycle[expr.name] == self.tail_cycle[caller]
            )
        is_wide = isinstance(expr, Chars) or (isinstance(expr, Repeat) and expr.high != 1)
        if is_wide and (found := self._inline(expr)):
            return Call(lexical_rule(found[0]))
        return tree.map_children(expr, lambda child: self._with_calls(child, caller))

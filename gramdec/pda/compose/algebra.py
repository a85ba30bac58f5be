"""Hands intersections and complements to the regex engine, with the rules that they use."""

from collections.abc import Callable, Mapping

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.fuel import burn
from gramdec.pda.characters import regular_rule
from gramdec.pda.trees import analysis
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import tree
from gramdec.syntax.tree import Complement, Embed, Expr, Intersection, Ref, Repeat, Token, Until

# Gives an error its place, which is the definition of the named rule.
Place = Callable[[GrammarError, str], GrammarError]


def without_algebra(bodies: Mapping[str, Expr], place: Place) -> Mapping[str, Expr]:
    """The same rules, with a call for each intersection and complement."""
    nodes = (node for body in bodies.values() for node in tree.walk(body))
    if not any(isinstance(node, Intersection | Complement) for node in nodes):
        return bodies
    expander = _Expander(bodies)
    lowered = {}
    for name, body in bodies.items():
        try:
            lowered[name] = expander.lower(body)
        except GrammarError as error:
            raise place(error, name) from None
    return lowered


class _Expander:
    """Pastes regular rules into the trees that use them, as the regex engine knows no names."""

    def __init__(self, bodies: Mapping[str, Expr]) -> None:
        # Each regular rule's tree without references, and its number of nodes.
        self._regular: dict[str, tuple[Expr, int]] = {}
        self._algebraic: set[str] = set()
        for component in analysis.components(analysis.call_graph(bodies)):
            for name in component:
                if self._obstacle(bodies[name]) is None:
                    self._regular[name] = self._pasted(bodies[name])
                    if self._has_algebra(bodies[name]):
                        self._algebraic.add(name)

    def lower(self, expr: Expr) -> Expr:
        is_algebra = isinstance(expr, Intersection | Complement)
        # A whole repetition becomes one rule, or masks would return from it at every character.
        if is_algebra or (isinstance(expr, Repeat) and expr.high != 1 and self._has_algebra(expr)):
            try:
                return self._call(expr)
            except GrammarError:
                if is_algebra:
                    raise
        return tree.map_children(expr, self.lower)

    def _call(self, expr: Expr) -> Expr:
        subject = "a difference or an intersection"
        if obstacle := self._obstacle(expr):
            raise UnsupportedError(f"{subject} must be regular, but {obstacle}")
        pasted, size = self._pasted(expr)
        if pasted.depth > limits.NESTING:
            raise LimitError(f"the rules in {subject} nest too deeply (limit NESTING)")
        if size > limits.PATTERN_STEPS:
            raise LimitError(f"the rules in {subject} are too large (limit PATTERN_STEPS)")
        rule = regular_rule(pasted)
        return Call(rule) if rule else tree.NOTHING

    def _has_algebra(self, expr: Expr) -> bool:
        return any(
            isinstance(node, Intersection | Complement)
            or (isinstance(node, Ref) and node.name in self._algebraic)
            for node in tree.walk(expr)
        )

    def _pasted(self, expr: Expr) -> tuple[Expr, int]:
        regular = self._regular
        size = sum(regular[e.name][1] if isinstance(e, Ref) else 1 for e in tree.walk(expr))
        pasted = tree.map_leaves(expr, lambda e: regular[e.name][0] if isinstance(e, Ref) else e)
        return pasted, size

    def _obstacle(self, expr: Expr) -> str | None:
        """Why it is not regular, if it is not."""
        for node in tree.walk(expr):
            burn(3)
            if isinstance(node, Ref) and node.name not in self._regular:
                return f"rule '{node.name}' recurs, or uses a token or another grammar"
            if isinstance(node, Embed | Token | Until | Call):
                return "this one uses a token or another grammar"
        return None

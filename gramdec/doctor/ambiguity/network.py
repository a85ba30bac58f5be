"""Rules as a recursive transition network, which is what the search writes and parses texts with.

A symbol is a code point or, above those, a leaf that is taken whole: a Lark terminal, a token,
another grammar. The network may lack some of the rules' texts, but has no others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gramdec.fuel import burn
from gramdec.syntax import charset, tree
from gramdec.syntax.charset import Charset
from gramdec.syntax.tree import Chars, Choice, Concat, Expr, Literal, Ref, Repeat

Symbols = tuple[int, ...]

FIRST_LEAF = charset.LAST + 1
# No longer text is tried, so a higher bound on a repetition is as good as none.
LONGEST_TRIED = 80
_MOST_OPTIONAL_ROUNDS = 4


class Exhausted(Exception):
    """The search has used up its steps."""


class Budget:
    """Counts steps, so that the same grammar always gets the same answer."""

    def __init__(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        burn(steps)
        self._left -= steps
        if self._left < 0:
            raise Exhausted


class Edge(NamedTuple):
    """It reads one of `symbols`, or calls `rule`, or does neither."""

    target: State
    symbols: Charset = ()
    rule: str | None = None


@dataclass(eq=False, slots=True)
class State:
    """A rule's last state is the one without edges."""

    rule: str
    edges: list[Edge] = field(default_factory=list)


class Network:
    """It holds the rules that `start` reaches. Any other reference is a leaf."""

    def __init__(self, bodies: Mapping[str, Expr], start: str, budget: Budget) -> None:
        self.start = start
        self.states: list[State] = []
        self.entries: dict[str, State] = {}
        self.leaves: list[Expr] = []
        self._bodies, self._budget = bodies, budget
        self._symbols: dict[Hashable, int] = {}
        self._called = [start]
        for name in self._called:
            if name not in self.entries:
                self.entries[name] = self._build(bodies[name], self._state(name))

    def edges_waiting_for(self) -> dict[State, list[tuple[State, Edge]]]:
        """For each state, the edges that lead to it or call the rule that it begins."""
        waiting = defaultdict(list)
        for state in self.states:
            for edge in state.edges:
                waiting[edge.target].append((state, edge))
                if edge.rule is not None:
                    waiting[self.entries[edge.rule]].append((state, edge))
        return waiting

    def _state(self, rule: str, *edges: Edge) -> State:
        self._budget.spend(5 + len(edges))
        self.states.append(State(rule, list(edges)))
        return self.states[-1]

    def _build(self, expr: Expr, after: State) -> State:
        rule = after.rule
        match expr:
            case Ref(name) if name in self._bodies:
                self._called.append(name)
                return self._state(rule, Edge(after, rule=name))
            case Chars(ranges):
                return self._state(rule, Edge(after, ranges))
            case Literal(data) if len(data) <= LONGEST_TRIED:
                for code in map(ord, reversed(data.decode(errors="surrogateescape"))):
                    after = self._state(rule, Edge(after, ((code, code),)))
                return after
            case Concat(parts):
                for part in reversed(parts):
                    after = self._build(part, after)
                return after
            case Choice(parts) if expr is not tree.NOTHING:
                return self._state(rule, *[Edge(self._build(part, after)) for part in parts])
            case Repeat(body, low, high) if low <= LONGEST_TRIED:
                if high is None or high >= LONGEST_TRIED:
                    rest = self._state(rule, Edge(after))
                    rest.edges.append(Edge(self._build(body, rest)))
                else:
                    rest = after
                    for _ in range(min(high - low, _MOST_OPTIONAL_ROUNDS)):
                        rest = self._state(rule, Edge(after), Edge(self._build(body, rest)))
                for _ in range(low):
                    rest = self._build(body, rest)
                return rest
        key = expr.name if isinstance(expr, Ref) else expr
        if key not in self._symbols:
            self._symbols[key] = FIRST_LEAF + len(self.leaves)
            self.leaves.append(expr)
        return self._state(rule, Edge(after, ((self._symbols[key],) * 2,)))

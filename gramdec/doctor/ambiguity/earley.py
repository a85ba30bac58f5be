"""Earley's parser, which notes where one rule reads one stretch of a text in two ways.

A way is the rules that it calls, each with its stretch. Calls that read nothing are left out, so
two ways differ only if their trees do in a node that holds text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gramdec.doctor.ambiguity.network import Budget, Edge, Network, State, Symbols
from gramdec.syntax import charset


class Child(NamedTuple):
    rule: str
    start: int
    end: int


Children = tuple[Child, ...]
_Item = tuple[State, int, Children]


class Ambiguity(NamedTuple):
    """Two lists of children for one text of a rule."""

    rule: str
    text: Symbols
    parses: tuple[Children, ...]


class _Moves(NamedTuple):
    reads: list[State]
    calls: list[tuple[str, State]]
    is_final: bool


class Earley:
    """Earley's parser over a network of rules, within a budget of work."""

    def __init__(self, network: Network, nullable: Collection[str], budget: Budget) -> None:
        self._entries, self._nullable, self._budget = network.entries, nullable, budget
        self._closures: dict[State, tuple[list[Edge], bool]] = {}
        self._moves: dict[tuple[State, int], _Moves] = {}
        self._beginners: dict[int, set[str]] = {}
        self._first_reads: dict[charset.Charset, list[str]] = defaultdict(list)
        self._first_callers: dict[str, list[str]] = defaultdict(list)
        for name, entry in self._entries.items():
            for edge in self._closure(entry)[0]:
                if edge.rule is None:
                    self._first_reads[edge.symbols].append(name)
                else:
                    self._first_callers[edge.rule].append(name)

    def ambiguities(self, start: str, text: Symbols) -> Iterator[Ambiguity]:
        """Of any rule that is tried on the way, whether or not the whole text has use for it."""
        items: list[_Item] = [(self._entries[start], 0, ())]
        callers: list[dict[str, list[_Item]]] = []
        for offset, symbol in enumerate((*text, -1)):
            callers.append({} if offset else {start: []})
            seen: dict[tuple[State, int], list[Children]] = defaultdict(list)
            finished: dict[tuple[str, int], Children] = {}
            following: list[_Item] = []
            for state, origin, children in items:
                known = seen[state, origin]
                if len(known) > 1 or children in known:
                    continue
                known.append(children)
                reads, calls, is_final = self._moves.get((state, symbol)) or self._on(state, symbol)
                if is_final and origin < offset:
                    first = finished.get((state.rule, origin))
                    if first is None:
                        finished[state.rule, origin] = children
                        child = Child(state.rule, origin, offset)
                        items += [(s, o, (*c, child)) for s, o, c in callers[origin][state.rule]]
                    elif first != children:
                        parses = tuple(_shifted(parse, origin) for parse in (first, children))
                        yield Ambiguity(state.rule, text[origin:offset], parses)
                for target in reads:
                    following.append((target, origin, children))
                for callee, target in calls:
                    if callee not in callers[offset]:
                        callers[offset][callee] = []
                        items.append((self._entries[callee], offset, ()))
                    callers[offset][callee].append((target, origin, children))
            self._budget.spend(2 + 2 * len(items))
            items = following

    def _on(self, state: State, symbol: int) -> _Moves:
        edges, is_final = self._closure(state)
        self._budget.spend(3 + len(edges))
        beginners = self._rules_that_begin_with(symbol)
        moves = self._moves[state, symbol] = _Moves(
            [edge.target for edge in edges if _holds(edge.symbols, symbol)],
            [(edge.rule, edge.target) for edge in edges if edge.rule in beginners],
            is_final,
        )
        return moves

    def _closure(self, state: State) -> tuple[list[Edge], bool]:
        """The reads and calls that can come next, and whether the rule's end can."""
        if state not in self._closures:
            reached, seen, edges = [state], {state}, []
            for edge in (edge for each in reached for edge in each.edges):
                if takes_text := bool(edge.symbols or edge.rule is not None):
                    edges.append(edge)
                if (not takes_text or edge.rule in self._nullable) and edge.target not in seen:
                    seen.add(edge.target)
                    reached.append(edge.target)
            self._budget.spend(3 + len(reached))
            self._closures[state] = edges, any(not each.edges for each in reached)
        return self._closures[state]

    def _rules_that_begin_with(self, symbol: int) -> set[str]:
        if symbol not in self._beginners:
            reads = self._first_reads.items()
            todo = [name for symbols, names in reads if _holds(symbols, symbol) for name in names]
            found = self._beginners[symbol] = set(todo)
            for name in todo:
                todo += [caller for caller in self._first_callers[name] if caller not in found]
                found.update(self._first_callers[name])
            self._budget.spend(len(reads) // 2 + len(todo))
        return self._beginners[symbol]


def _holds(symbols: charset.Charset, symbol: int) -> bool:
    return symbols == ((symbol, symbol),) or charset.contains(symbols, symbol)


def _shifted(children: Children, origin: int) -> Children:
    return tuple(Child(rule, start - origin, end - origin) for rule, start, end in children)

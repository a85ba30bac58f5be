"""Finds the loops that can go round on whitespace alone, where a model may stall for good.

A loop that also takes any letter or digit as a round is free text, which is meant to go on.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from enum import Flag, auto
from functools import lru_cache, reduce
from itertools import accumulate
from operator import and_, or_

from gramdec.fuel import burn
from gramdec.pda.trees import analysis
from gramdec.syntax import charset, tree
from gramdec.syntax.tree import Choice, Complement, Concat, Expr, Intersection, Ref, Repeat

_BLANKS = charset.of(" \t\n\r\f\v")


class _Matches(Flag):
    """Which of these kinds of text a tree matches."""

    NONE = 0
    EMPTY = auto()
    BLANKS = auto()
    LETTER = auto()


def rules_that_stall(bodies: Mapping[str, Expr]) -> list[str]:
    """The rules that repeat, or recur on, whitespace. Names that `bodies` lacks match none."""
    facts = _Facts(bodies)
    recurring = facts.recurring_on(_Matches.BLANKS) - facts.recurring_on(_Matches.LETTER)
    return [name for name, body in bodies.items() if name in recurring or facts.repeats(body)]


class _Facts:
    """What each rule can match, found by a fixed point over the calls."""

    def __init__(self, bodies: Mapping[str, Expr]) -> None:
        self._of_rule: dict[str, _Matches] = {}
        self._settled: dict[Expr, _Matches] | None = None
        graph = {n: [c for c in cs if c in bodies] for n, cs in analysis.call_graph(bodies).items()}
        callers = defaultdict(list)
        for name, callees in graph.items():
            for callee in callees:
                callers[callee].append(name)
        todo = deque(name for component in analysis.components(graph) for name in component)
        queued = set(todo)
        while todo:
            queued.remove(name := todo.popleft())
            known = self._of_rule.get(name, _Matches.NONE)
            if (found := known | self._matches(bodies[name])) != known:
                self._of_rule[name] = found
                todo += [caller for caller in callers[name] if caller not in queued]
                queued.update(callers[name])
        self._settled = {}
        self._calls = {
            name: [call for call in self._calls_in(body, _Matches.EMPTY) if call[0] in bodies]
            for name, body in bodies.items()
        }

    def repeats(self, body: Expr) -> bool:
        todo, seen = [body], {body}
        for node in todo:
            if isinstance(node, Repeat) and node.high is None:
                once = self._matches(node.body)
                if _Matches.LETTER in once:
                    continue
                if _Matches.BLANKS in once:
                    return True
            # What is intersected may well be bounded by the other parts.
            is_algebra = isinstance(node, Intersection) and len(node.parts) > 1
            if not (is_algebra or isinstance(node, Complement)):
                todo += [child for child in tree.children(node) if child not in seen]
                seen.update(tree.children(node))
        return False

    def recurring_on(self, kind: _Matches) -> set[str]:
        """The rules that read such text, and no other, on a way back to themselves."""
        graph = {
            name: [callee for callee, around in calls if around & (kind | _Matches.EMPTY)]
            for name, calls in self._calls.items()
        }
        cycle_of = {name: cycle[0] for cycle in analysis.components(graph) for name in cycle}
        return {
            name
            for name, calls in self._calls.items()
            for callee, around in calls
            if kind in around and cycle_of[name] == cycle_of[callee]
        }

    def _calls_in(self, expr: Expr, around: _Matches) -> Iterator[tuple[str, _Matches]]:
        """Each reference, with what the rest of its rule matches."""
        match expr:
            case Ref(name):
                yield name, around
            case Concat(parts):
                each = list(map(self._matches, parts))
                before = list(accumulate(each, _joined, initial=around))
                after = list(accumulate(reversed(each), _joined, initial=_Matches.EMPTY))
                for index, part in enumerate(parts):
                    if rest := _joined(before[index], after[-index - 2]):
                        yield from self._calls_in(part, rest)
            case Choice() | Repeat():
                for part in tree.children(expr):
                    yield from self._calls_in(part, around)

    def _matches(self, expr: Expr) -> _Matches:
        if self._settled is None:
            return self._work_out(expr)
        if expr not in self._settled:
            self._settled[expr] = self._work_out(expr)
        return self._settled[expr]

    def _work_out(self, expr: Expr) -> _Matches:
        burn(2)
        match expr:
            case Ref(name):
                return self._of_rule.get(name, _Matches.NONE)
            case tree.Literal(data):
                if data.isspace() or not data:
                    return _Matches.BLANKS if data else _Matches.EMPTY
                text = data.decode(errors="replace")
                return _Matches.LETTER if len(text) == 1 and text.isalnum() else _Matches.NONE
            case tree.Chars(ranges):
                return _of_class(ranges)
            case Concat(parts):
                return reduce(_joined, map(self._matches, parts))
            case Choice(parts):
                return reduce(or_, map(self._matches, parts), _Matches.NONE)
            case Intersection(parts):
                return reduce(and_, map(self._matches, parts))
            case Complement(body):
                return ~self._matches(body) | _Matches.LETTER
            case Repeat(body, low, high):
                once = self._matches(body)
                if _Matches.LETTER in once and high != 1:
                    once &= ~_Matches.BLANKS
                return _joined(once, once) if low > 1 else once | _Matches(not low)
            case tree.Assertion():
                return _Matches.EMPTY
        return _Matches.NONE


@lru_cache
def _joined(first: _Matches, second: _Matches) -> _Matches:
    found = first & second & _Matches.BLANKS
    for one, other in ((first, second), (second, first)):
        if _Matches.EMPTY in one:
            found |= other
    return found


@lru_cache(maxsize=1024)
def _of_class(ranges: charset.Charset) -> _Matches:
    found = _Matches.BLANKS if charset.intersection(ranges, _BLANKS) else _Matches.NONE
    codes = (code for low, high in ranges for code in range(low, min(high, low + 127) + 1))
    return found | _Matches.LETTER if any(chr(code).isalnum() for code in codes) else found

"""How each rule can begin, so that a parser need not enter those that cannot read the next byte."""

from collections.abc import Set
from typing import Any, NamedTuple

from gramdec.cache import Cache
from gramdec.pda.rule import Rule, State

# A rule that can begin with more is always entered: long chains would cost their square.
_MOST_RULES = 150


class Opening(NamedTuple):
    """The bytes that a rule can read first, and the innermost rules that it may begin with."""

    first: Set[int]
    expected: Set[Rule[Any]]


class Openings:
    """The first bytes of rules, worked out when first asked for."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known: dict[Rule[Any], Opening] = {}

    def skips(self, rule: Rule[Any], wanted: Set[int], expected: set[Rule[Any]]) -> bool:
        """Whether the rule can read no wanted byte. What it begins with is still `expected`."""
        opening = self._known.get(rule) or self._find(rule)
        if skipped := wanted.isdisjoint(opening.first):
            expected |= opening.expected
        return skipped

    def _find(self, rule: Rule[Any]) -> Opening:
        first: set[int] = set()
        rules, seen = {rule}, set[State]()
        todo = [rule.start]
        for state in todo:
            if len(rules) > _MOST_RULES:
                first, rules = set(range(256)), set()
                break
            if state not in seen:
                seen.add(state)
                moves = state.moves or state.expand()
                first.update(state.rule.first_bytes() if state.rule.contextual else moves.edges)
                for callee, resume in moves.calls:
                    rules.add(callee)
                    todo += [callee.start, resume] if callee.nullable else [callee.start]
        expected = {r for r in rules if not (r.start.moves or r.start.expand()).calls}
        self._cache.charge(self, 500 + 60 * (len(first) + len(expected)))
        self._known[rule] = opening = Opening(first, expected)
        return opening

    def forget(self) -> None:
        self._known = {}

"""The rule for a rule tree: its NFA, made deterministic one state at a time."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from gramdec.cache import SHARED, Cache
from gramdec.pda import utf8
from gramdec.pda.rule import TAIL, Likeness, Moves, Rule, State
from gramdec.pda.trees import items, nfa
from gramdec.pda.trees.items import Item, Items
from gramdec.pda.trees.nfa import FINISH
from gramdec.regular.counters import relaxed, strongest
from gramdec.syntax.tree import EMPTY, Chars, Expr, Literal, Repeat, children

_START: Items = frozenset()


class ExpressionRule(Rule[Items]):
    # Left to the parser, each empty round of `x{1,900000}` would be a parse of its own.
    passes_nullable_calls = True

    def __init__(self, cache: Cache, name: str | None, body: Expr = EMPTY) -> None:
        """Rules that call each other get their `body` and `min_length` once they all exist."""
        super().__init__(_START, cache, name)
        self.body = body

    @cached_property
    def _first(self) -> Items:
        return frozenset([(nfa.build(self.body, FINISH, (), ()), 0, ())])

    def expand(self, key: Items) -> Moves:
        reads: dict[int, list[Item]] = defaultdict(list)
        calls: dict[tuple[Rule[Any], bool], list[Item]] = defaultdict(list)
        final = False
        ready = items.unfold(key or self._first)
        self.cache.charge(self, 150 * len(ready))
        for node, progress, counters in ready:
            if isinstance(node, nfa.Text):
                more = progress + 1 < len(node.data)
                after = (node, progress + 1, counters) if more else (node.next, 0, counters)
                reads[1 << node.data[progress]].append(after)
            elif isinstance(node, nfa.Character):
                for bits, rest in (progress or node.decoder).edges:
                    reads[bits].append((node, rest, counters) if rest else (node.next, 0, counters))
            elif isinstance(node, nfa.Invoke):
                is_tail = node.call.may_replace_caller and items.only_finishes(node.next, counters)
                calls[node.call.rule, is_tail].append((node.next, 0, counters))
            else:
                final = True
        edges: dict[int, State] = {}
        for group, found in utf8.partition(reads):
            edges.update(dict.fromkeys(group, self._state_of(found)))
        # Unfolded, the states after both calls in `a (op a)*` are one, and so are their stacks.
        resumes = [
            (rule, TAIL if is_tail else self._state_of(items.unfold(after)))
            for (rule, is_tail), after in calls.items()
        ]
        return Moves(edges, resumes, final)

    def _state_of(self, found: list[Item]) -> State:
        return self.state(frozenset(strongest(found) if len(found) > 1 else found))

    def distance(self, key: Items) -> int:
        return min(map(items.distance, key or self._first))

    def names(self, key: Items) -> tuple[str, ...]:
        inner = max((node.names for node, _, _ in key), key=lambda n: (len(n), n), default=())
        return super().names(key) + inner

    def likeness(self, key: Items, horizon: int) -> Likeness | None:
        found = relaxed(key, horizon)
        return found and Likeness(self._state_of(found[0]), found[1])


_lexical_rules: WeakValueDictionary[bytes, ExpressionRule] = WeakValueDictionary()


def lexical_rule(body: Expr, name: str | None = None) -> ExpressionRule:
    """The rule for a tree without calls. Equal trees get one rule, and so share token tables."""
    key = _fingerprint(nfa.Inlined(name, body))
    rule = _lexical_rules.get(key)
    if rule is None:
        rule = ExpressionRule(SHARED, name, body)
        rule.lexical = True
        SHARED.charge(rule, len(key) + 400 * len(children(body)))
        _lexical_rules[key] = rule
    return rule


def _fingerprint(expr: Expr) -> bytes:
    digest = hashlib.blake2b()
    todo = [expr]
    while todo:
        node = todo.pop()
        parts = children(node)
        detail: object = len(parts)
        match node:
            case Literal(detail) | Chars(detail):
                pass
            case Repeat(_, low, high):
                detail = (low, high)
            case nfa.Inlined(detail, body):
                parts = (body,)
        digest.update(f"{type(node).__name__}{detail!r};".encode())
        todo += parts
    return digest.digest()

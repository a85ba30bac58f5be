"""The rule for a rule tree: its NFA, made deterministic one state at a time."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from gramdec.pda import nfa, utf8
from gramdec.pda.cache import SHARED, Cache
from gramdec.pda.nfa import FINISH, UNBOUNDED, Node
from gramdec.pda.rule import TAIL, Likeness, Moves, Rule, State
from gramdec.syntax.tree import EMPTY, Chars, Expr, Literal, Repeat, children

# For each open repetition, the fewest and the most rounds still to begin.
Counters = tuple[tuple[int, int], ...]
# A node, how far into its literal or character we are, and the counters.
Item = tuple[Node, Any, Counters]
Items = frozenset[Item]

_START: Items = frozenset()
# Nearer to its bound than this, a counter gains nothing by borrowing the unbounded token table.
_WORTH_RELAXING = 6


class ExpressionRule(Rule[Items]):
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
        items = _unfold(key or self._first)
        self.cache.charge(self, 150 * len(items))
        for node, progress, counters in items:
            if isinstance(node, nfa.Text):
                more = progress + 1 < len(node.data)
                after = (node, progress + 1, counters) if more else (node.next, 0, counters)
                reads[1 << node.data[progress]].append(after)
            elif isinstance(node, nfa.Character):
                for bits, rest in (progress or node.decoder).edges:
                    reads[bits].append((node, rest, counters) if rest else (node.next, 0, counters))
            elif isinstance(node, nfa.Invoke):
                is_tail = node.call.may_replace_caller and _only_finishes(node.next, counters)
                calls[node.call.rule, is_tail].append((node.next, 0, counters))
            else:
                final = True
        edges: dict[int, State] = {}
        byte_sets = tuple(sorted(reads))
        for group, indexes in utf8.partition(byte_sets):
            target = self._state_of([item for i in indexes for item in reads[byte_sets[i]]])
            edges.update(dict.fromkeys(group, target))
        resumes = [
            (rule, TAIL if is_tail else self._state_of(after))
            for (rule, is_tail), after in calls.items()
        ]
        return Moves(edges, resumes, final)

    def _state_of(self, items: list[Item]) -> State:
        return self.state(frozenset(_strongest(items) if len(items) > 1 else items))

    def distance(self, key: Items) -> int:
        return min(map(_item_distance, key or self._first))

    def names(self, key: Items) -> tuple[str, ...]:
        inner = max((node.names for node, _, _ in key), key=lambda n: (len(n), n), default=())
        return super().names(key) + inner

    def likeness(self, key: Items, horizon: int) -> Likeness | None:
        highs = {high for _, _, counters in key for _, high in counters} - {UNBOUNDED}
        lows = [low for _, _, counters in key for low, _ in counters]
        exact = max([0, *highs, *lows]) > horizon + 1
        nearest = horizon + 2 if exact else _WORTH_RELAXING
        lifted = {high for high in highs if high >= nearest}
        if not (lifted or exact):
            return None

        def relax(counters: Counters) -> Counters:
            return tuple(
                (min(a, horizon + 1), UNBOUNDED if b in lifted else b) for a, b in counters
            )

        twin = self._state_of([(node, at, relax(counters)) for node, at, counters in key])
        return Likeness(twin, None if exact else min(lifted))


def _item_distance(item: Item) -> int:
    node, progress, counters = item
    owed = sum(low * length for (low, _), length in zip(counters, node.body_lengths, strict=True))
    if isinstance(node, nfa.Character) and progress:
        return int(node.next.distance + progress.distance + owed)
    return int(node.distance - progress + owed)


def _only_finishes(node: Node, counters: Counters) -> bool:
    while isinstance(node, nfa.Loop) and counters[-1][1] == 0:
        node, counters = node.next, counters[:-1]
    return node is FINISH


def _covers(first: Counters, second: Counters) -> bool:
    return all(a[0] <= b[0] and a[1] >= b[1] for a, b in zip(first, second, strict=True))


def _strongest(items: list[Item]) -> list[Item]:
    """Drop each item that another one covers, so that ambiguous counting stays small."""
    kept: dict[tuple[Node, Any], list[Counters]] = {}
    for node, progress, counters in items:
        rivals = kept.setdefault((node, progress), [])
        if not any(_covers(rival, counters) for rival in rivals):
            rivals[:] = [rival for rival in rivals if not _covers(counters, rival)]
            rivals.append(counters)
    return [(node, progress, c) for (node, progress), rivals in kept.items() for c in rivals]


def _unfold(items: Iterable[Item]) -> list[Item]:
    """Follow the moves that read nothing, to the items that read, call or finish."""
    ready: list[Item] = []
    seen: set[Item] = set()
    rounds: dict[Node, list[Counters]] = defaultdict(list)
    todo = list(items)
    while todo:
        item = todo.pop()
        if item in seen:
            continue
        seen.add(item)
        node, _, counters = item
        if isinstance(node, nfa.Fork):
            todo += [(option, 0, counters) for option in node.options]
        elif isinstance(node, nfa.OpenCounter):
            todo.append((node.loop, 0, (*counters, node.bounds)))
        elif isinstance(node, nfa.Loop):
            low, high = counters[-1]
            if not low:
                # A round that read nothing only wastes the count.
                if any(_covers(earlier, counters) for earlier in rounds[node]):
                    continue
                rounds[node].append(counters)
                todo.append((node.next, 0, counters[:-1]))
            if high:
                left = (max(low - 1, 0), high if high == UNBOUNDED else high - 1)
                todo.append((node.body, 0, (*counters[:-1], left)))
        else:
            ready.append(item)
    return ready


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

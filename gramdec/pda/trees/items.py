"""Places in an NFA with their counters, which sets of them make into deterministic states."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gramdec.pda.trees import nfa
from gramdec.pda.trees.nfa import FINISH, UNBOUNDED, Node

# For each open repetition, the fewest and the most rounds still to begin.
Counters = tuple[tuple[int, int], ...]
# A node, how far into its literal or character we are, and the counters.
Item = tuple[Node, Any, Counters]
Items = frozenset[Item]

# Nearer to its bound than this, a counter gains nothing by borrowing the unbounded token table.
WORTH_RELAXING = 6


def distance(item: Item) -> int:
    node, progress, counters = item
    owed = sum(low * length for (low, _), length in zip(counters, node.body_lengths, strict=True))
    if isinstance(node, nfa.Character) and progress:
        return int(node.next.distance + progress.distance + owed)
    return int(node.distance - progress + owed)


def only_finishes(node: Node, counters: Counters) -> bool:
    while isinstance(node, nfa.Loop) and counters[-1][1] == 0:
        node, counters = node.next, counters[:-1]
    return node is FINISH


def _covers(first: Counters, second: Counters) -> bool:
    return all(a[0] <= b[0] and a[1] >= b[1] for a, b in zip(first, second, strict=True))


def _joined(first: Counters, second: Counters) -> Counters | None:
    """Counters that allow just what either does, if there are such."""
    if _covers(first, second) or _covers(second, first):
        return first if _covers(first, second) else second
    (index, *others) = (i for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
    lower, upper = sorted([first[index], second[index]])
    if others or lower[1] + 1 < upper[0]:
        return None
    return (*first[:index], (lower[0], max(lower[1], upper[1])), *first[index + 1 :])


def strongest(items: list[Item]) -> list[Item]:
    """Join the items that differ only in their counts, so that ambiguous counting stays small."""
    groups: dict[tuple[Node, Any], set[Counters]] = defaultdict(set)
    for node, progress, counters in items:
        groups[node, progress].add(counters)
    kept: list[Item] = []
    for (node, progress), group in groups.items():
        rivals: list[Counters] = []
        for counters in sorted(group):
            apart = []
            for rival in rivals:
                if (both := _joined(rival, counters)) is None:
                    apart.append(rival)
                else:
                    counters = both
            rivals = [*apart, counters]
        kept += [(node, progress, counters) for counters in rivals]
    return kept


def unfold(items: Iterable[Item]) -> list[Item]:
    """Follow the moves that read nothing, to the items that read, call, step or finish."""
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
            if isinstance(node, nfa.Invoke) and node.call.rule.nullable:
                todo.append((node.next, 0, counters))
    return ready


def relaxed(items: Items, horizon: int) -> tuple[list[Item], int | None] | None:
    """The items with bounds lifted, and for how many rounds that is the same (None: `horizon`)."""
    highs = {high for _, _, counters in items for _, high in counters} - {UNBOUNDED}
    lows = [low for _, _, counters in items for low, _ in counters]
    is_far = max([0, *highs, *lows]) > horizon + 1
    lifted = {high for high in highs if high >= (horizon + 2 if is_far else WORTH_RELAXING)}
    if not (lifted or is_far):
        return None

    def relax(counters: Counters) -> Counters:
        return tuple((min(a, horizon + 1), UNBOUNDED if b in lifted else b) for a, b in counters)

    twins = strongest([(node, progress, relax(counters)) for node, progress, counters in items])
    return twins, None if is_far else min(lifted)

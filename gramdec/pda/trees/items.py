"""Places in an NFA with their counters, which sets of them make into deterministic states."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gramdec.pda.trees import nfa
from gramdec.pda.trees.nfa import FINISH, Node
from gramdec.regular.counters import Counters, covers, next_round

# A node, how far into its literal or character we are, and the counters.
Item = tuple[Node, Any, Counters]
Items = frozenset[Item]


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
                if any(covers(earlier, counters) for earlier in rounds[node]):
                    continue
                rounds[node].append(counters)
                todo.append((node.next, 0, counters[:-1]))
            if high:
                todo.append((node.body, 0, next_round(counters)))
        else:
            ready.append(item)
            if isinstance(node, nfa.Invoke) and node.call.rule.nullable:
                todo.append((node.next, 0, counters))
    return ready

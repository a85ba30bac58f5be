"""Counted repetition without copies: a thread of an NFA carries the rounds that it has left."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
Detail = TypeVar("Detail", bound=Hashable)

# For each open repetition, outermost first, the fewest and the most rounds still to begin.
Counters = tuple[tuple[int, int], ...]

# The upper bound of an unbounded repetition. It is never counted down.
UNBOUNDED = 1 << 62
# Nearer to its bound than this, a counter gains nothing by borrowing the unbounded token table.
WORTH_RELAXING = 6


def next_round(counters: Counters) -> Counters:
    """The counters once another round of the innermost repetition has begun."""
    low, high = counters[-1]
    return (*counters[:-1], (max(low - 1, 0), high if high == UNBOUNDED else high - 1))


def covers(first: Counters, second: Counters) -> bool:
    return all(a[0] <= b[0] and a[1] >= b[1] for a, b in zip(first, second, strict=True))


def _joined(first: Counters, second: Counters) -> Counters | None:
    """Counters that allow just what either does, if there are such."""
    if covers(first, second) or covers(second, first):
        return first if covers(first, second) else second
    (index, *others) = (i for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
    lower, upper = sorted([first[index], second[index]])
    if others or lower[1] + 1 < upper[0]:
        return None
    return (*first[:index], (lower[0], max(lower[1], upper[1])), *first[index + 1 :])


def strongest(
    threads: Iterable[tuple[Node, Detail, Counters]],
) -> list[tuple[Node, Detail, Counters]]:
    """Join the threads that differ only in their counts, so that ambiguous counting stays small."""
    groups: dict[tuple[Node, Detail], set[Counters]] = defaultdict(set)
    for node, detail, counters in threads:
        groups[node, detail].add(counters)
    kept: list[tuple[Node, Detail, Counters]] = []
    for (node, detail), group in groups.items():
        rivals: list[Counters] = []
        for counters in sorted(group):
            apart = []
            for rival in rivals:
                if (both := _joined(rival, counters)) is None:
                    apart.append(rival)
                else:
                    counters = both
            rivals = [*apart, counters]
        kept += [(node, detail, counters) for counters in rivals]
    return kept


def lifted(counters: Counters, most_owed: int, lowest_lifted: int) -> Counters:
    """With no lower bound above `most_owed`, and no upper bound from `lowest_lifted` on."""
    return tuple(
        (min(low, most_owed), UNBOUNDED if high >= lowest_lifted else high)
        for low, high in counters
    )


def relaxed(
    threads: Collection[tuple[Node, Detail, Counters]], horizon: int
) -> tuple[list[tuple[Node, Detail, Counters]], int | None] | None:
    """The threads with bounds lifted, and for how many rounds that is alike (None: `horizon`)."""
    highs = {high for _, _, counters in threads for _, high in counters} - {UNBOUNDED}
    lows = [low for _, _, counters in threads for low, _ in counters]
    is_far = max([0, *highs, *lows]) > horizon + 1
    lowest = horizon + 2 if is_far else WORTH_RELAXING
    depth = min((high for high in highs if high >= lowest), default=None)
    if depth is None and not is_far:
        return None
    twins = [(node, detail, lifted(c, horizon + 1, lowest)) for node, detail, c in threads]
    return strongest(twins), None if is_far else depth

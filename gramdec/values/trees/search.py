"""Finds one derivation of a text: generalised LL parsing, depth first and without recursion.

Earlier options and longer repetitions are tried first, as in a regex. Each rule is parsed once at
each place, whoever calls it, so left recursion is fine and the worst case is cubic.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from gramdec.fuel import burn
from gramdec.syntax.tree import Expr
from gramdec.values.trees.steps import Call, EnterLoop, Fork, Loop, Note, Read, Step

# More empty rounds than this that a repetition owes are left out of the tree.
_MOST_EMPTY_ROUNDS = 100


class Match(NamedTuple):
    """A leaf of a rule tree, and the characters that it took."""

    leaf: Expr
    start: int
    end: int


class Scanner(Protocol):
    """Reads leaves. A cursor is a place in the text, and whatever else their meaning depends on."""

    start: Any

    def scan(self, leaf: Expr, cursor: Any) -> Sequence[tuple[Match, Any]]:
        """Each match with the cursor after it, the best first."""

    def is_end(self, cursor: Any) -> bool: ...


# The events so far, as the trail before and the latest. The event of a call is the callee's trail.
Trail = tuple["Trail", Any] | None
# For each open loop, innermost first: its rounds and, while it owes some, where the last began.
Counters = tuple[int, Any, "Counters"] | None


@dataclass(eq=False, slots=True)
class _Frame:
    """One rule at one cursor: who called it, and where it has ended."""

    callers: list[tuple[Step, "_Frame", Counters, Trail]] = field(default_factory=list)
    ends: dict[Any, Trail] = field(default_factory=dict)


def derive(start: Fork, scanner: Scanner) -> Trail:
    """None if the text has no derivation."""
    root = _Frame()
    frames = {(start, scanner.start): root}
    # For a loop, the fewest rounds with which it was reached, since more allow nothing new.
    seen: dict[Hashable, int] = {}
    todo: list[tuple[Any, Any, _Frame, Counters, Trail]] = [
        (start, scanner.start, root, None, None)
    ]
    while todo:
        step, cursor, frame, counters, trail = todo.pop()
        burn(2)
        if (kind := type(step)) is Note:
            todo.append((step.next, cursor, frame, counters, (trail, step.event)))
        elif kind is EnterLoop:
            todo.append((step.loop, cursor, frame, (0, None, counters), trail))
        elif kind is Loop:
            assert counters
            rounds, began, outer = counters
            if began == cursor and step.low - rounds > _MOST_EMPTY_ROUNDS:
                rounds = step.low
            key = step, cursor, frame, outer, min(rounds, step.low)
            if seen.get(key, rounds + 1) <= rounds:
                continue
            seen[key] = rounds
            if is_met := rounds >= step.low:
                todo.append((step.next, cursor, frame, outer, trail))
            if rounds != step.high:
                counted = rounds if is_met and step.high is None else rounds + 1
                more = counted, None if counted >= step.low else cursor, outer
                todo.append((step.body, cursor, frame, more, trail))
        elif kind is Step:
            if frame is root and scanner.is_end(cursor):
                return trail
            if cursor not in frame.ends:
                frame.ends[cursor] = trail
                todo += [(n, cursor, f, c, (before, trail)) for n, f, c, before in frame.callers]
        elif kind is Read:
            matches = scanner.scan(step.leaf, cursor)
            if len(matches) < 2 or _is_new(seen, (step, cursor, frame, counters)):
                for match, after in reversed(matches):
                    todo.append((step.next, after, frame, counters, (trail, match)))
        elif not _is_new(seen, (step, cursor, frame, counters)):
            continue
        elif kind is Fork:
            todo += [(option, cursor, frame, counters, trail) for option in reversed(step.options)]
        elif kind is Call and step.reuses_frame:
            todo.append((step.rule, cursor, frame, None, trail))
        else:
            callee = frames.get((step.rule, cursor))
            if callee is None:
                callee = frames[step.rule, cursor] = _Frame()
                todo.append((step.rule, cursor, callee, None, None))
            callee.callers.append((step.next, frame, counters, trail))
            for end, inner in reversed(callee.ends.items()):
                todo.append((step.next, end, frame, counters, (trail, inner)))
    return None


def _is_new(seen: dict[Hashable, int], key: Hashable) -> bool:
    known = len(seen)
    seen[key] = 0
    return len(seen) > known

"""The nodes of an NFA, made as threads reach them. A node is a term and the node after it."""

from __future__ import annotations

from enum import Enum, auto

from gramdec.regular.counters import Counters
from gramdec.regular.languages import intern
from gramdec.regular.terms import EMPTY, Kind, Term


class Mode(Enum):
    """What it means that a thread has reached the end."""

    WHOLE = auto()  # The text is a string, if it ends here.
    OPEN = auto()  # A match can end here.
    FIRST = auto()  # Likewise, and threads are in order of preference: the later ones have lost.


class Node:
    """`length`, `size`, `is_plain` and `lookbehinds` are as a term's, for all up to the end."""

    __slots__ = (
        *("term", "next", "mode", "length", "size"),
        *("is_plain", "lookbehinds", "rounds", "_ways"),
    )

    def __init__(self, parts: tuple[Term, Node | Mode]) -> None:
        term, after = parts
        self.term = term
        self._ways: tuple[Node, ...] | None = None
        if isinstance(after, Mode):
            self.next, self.mode = self, after
            self.length = self.size = 0
            self.is_plain, self.lookbehinds = True, term.lookbehinds
            # The bodies of the repetitions around the node, outermost first.
            self.rounds: tuple[Term, ...] = ()
            return
        self.next, self.mode = after, after.mode
        self.length, self.size = term.length + after.length, term.size + after.size
        self.is_plain = term.is_plain and after.is_plain
        self.lookbehinds = after.lookbehinds
        if term.lookbehinds:
            self.lookbehinds |= term.lookbehinds
        self.rounds = after.rounds + term.parts if term.kind is Kind.LOOP else after.rounds

    @property
    def ways(self) -> tuple[Node, ...]:
        """Into its parts: to each option, to a sequence's start, to a loop, or into a round."""
        if self._ways is None:
            term = self.term
            after = self if term.kind is Kind.LOOP else self.next
            if term.kind is Kind.SEQUENCE:
                for part in reversed(term.parts):
                    after = before(part, after)
                self._ways = (after,)
            else:
                self._ways = tuple(before(part, after) for part in term.parts)
        return self._ways

    def fewest_characters(self, counters: Counters) -> int:
        length = self.length
        for (owed, _), body in zip(counters, self.rounds, strict=True):
            length += owed * body.length
        return length

    def fewest_bytes(self, counters: Counters) -> int:
        size = self.size
        for (owed, _), body in zip(counters, self.rounds, strict=True):
            size += owed * body.size
        return size


def before(term: Term, after: Node) -> Node:
    return after if term is EMPTY else intern(Node, (term, after))


# An end is the one node that is its own `next`.
ENDS = {mode: Node((EMPTY, mode)) for mode in Mode}

"""A regular tree in the few forms that the engine runs. Equal terms are one object.

So patterns share the states of what they have in common, and with them their token tables.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum, auto
from functools import reduce
from operator import or_
from typing import Any
from weakref import WeakValueDictionary

from gramdec import limits
from gramdec.errors import LimitError, UnsupportedError
from gramdec.fuel import burn
from gramdec.regular.alphabet import ANY_CHARACTER, CharClass
from gramdec.regular.counters import UNBOUNDED
from gramdec.syntax import tree
from gramdec.syntax.tree import Assertion, Expr

# An automaton inside another takes as much of Python's stack as this many levels of a tree.
_LEVELS_AN_AUTOMATON = 8


class Kind(Enum):
    """Each is followed by what a term of that kind has as its `detail`."""

    READ = auto()  # The characters.
    SEQUENCE = auto()
    CHOICE = auto()
    REPEAT = auto()  # The fewest and the most rounds.
    LOOP = auto()  # Between two rounds: whether it is lazy. It is a repeat's only part.
    AHEAD = auto()  # Whether the rest of the text must match its part, or must not.
    BEHIND = auto()  # Likewise for the text so far.
    AND = auto()
    NOT = auto()
    RUNNING = auto()  # The open language that is left of an AND or a NOT.
    FOUND = auto()  # A search has succeeded, whatever follows.


_PLAIN = frozenset([Kind.READ, Kind.SEQUENCE, Kind.CHOICE, Kind.REPEAT, Kind.LOOP, Kind.FOUND])


class Term:
    """`length` counts characters and `size` bytes: the fewest, or if not `is_plain` no more."""

    __slots__ = (
        *("kind", "parts", "detail", "length", "size"),
        *("is_plain", "lookbehinds", "nesting", "__weakref__"),
    )

    def __init__(self, kind: Kind, parts: tuple[Term, ...], detail: Any) -> None:
        self.kind, self.parts, self.detail = kind, parts, detail
        self.is_plain: bool = kind in _PLAIN and all(part.is_plain for part in parts)
        # What must be watched all along for it. A lookbehind watches its inner ones itself.
        self.lookbehinds: frozenset[Term] = frozenset(parts if kind is Kind.BEHIND else ())
        self.nesting = 0
        if not self.is_plain:
            if kind is not Kind.BEHIND:
                self.lookbehinds = self.lookbehinds.union(*(part.lookbehinds for part in parts))
            self.nesting = (kind not in _PLAIN) + max((p.nesting for p in parts), default=0)
        self.length, self.size = self._shortest()

    def _shortest(self) -> tuple[int, int]:
        match self.kind:
            case Kind.READ:
                return 1, self.detail.width
            case Kind.SEQUENCE | Kind.CHOICE | Kind.AND:
                combine: Any = {Kind.SEQUENCE: sum, Kind.CHOICE: min, Kind.AND: max}[self.kind]
                return combine(p.length for p in self.parts), combine(p.size for p in self.parts)
            case Kind.REPEAT:
                body = self.parts[0].parts[0]
                return self.detail[0] * body.length, self.detail[0] * body.size
            case Kind.RUNNING:
                return self.detail.estimate, self.detail.byte_estimate
        return 0, 0


_known: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()


def term(kind: Kind, *parts: Term, detail: Hashable = None) -> Term:
    key = kind, parts, detail
    found = _known.get(key)
    if found is None:
        burn(8 + len(parts))
        found = _known[key] = Term(kind, parts, detail)
        if found.nesting > (most := limits.NESTING // _LEVELS_AN_AUTOMATON):
            raise LimitError(
                f"lookarounds, intersections and complements nest over {most} deep (limit NESTING)"
            )
    return found


def read(chars: CharClass) -> Term:
    return term(Kind.READ, detail=chars)


def sequence(parts: Iterable[Term]) -> Term:
    kept = [part for part in parts if part is not EMPTY]
    return kept[0] if len(kept) == 1 else term(Kind.SEQUENCE, *kept)


def choice(parts: Iterable[Term]) -> Term:
    kept = list(dict.fromkeys(parts))
    if len(kept) > 1 and all(part.kind is Kind.READ for part in kept):
        return read(reduce(or_, (part.detail for part in kept)))
    return term(Kind.CHOICE, *kept) if len(kept) > 1 else kept[0] if kept else _NOTHING


def repeat(body: Term, low: int, high: int | None, lazy: bool = False) -> Term:
    if (low, high) == (0, 1):
        return choice([EMPTY, body] if lazy else [body, EMPTY])
    bounds = low, UNBOUNDED if high is None else high
    return term(Kind.REPEAT, term(Kind.LOOP, body, detail=lazy), detail=bounds)


def _ahead(body: Term, wanted: bool) -> Term:
    return term(Kind.AHEAD, open_end(body), detail=wanted)


def _behind(body: Term, wanted: bool) -> Term:
    return term(Kind.BEHIND, sequence([_ANYTHING, body]), detail=wanted)


EMPTY = term(Kind.SEQUENCE)
_FOUND = term(Kind.FOUND)
_NOTHING = term(Kind.AHEAD, _FOUND, detail=False)
_ANY, _NEWLINE, _IN_LINE = map(read, (ANY_CHARACTER, CharClass.of("\n"), ~CharClass.of("\n")))
_ANYTHING = repeat(_ANY, 0, None)
_LAST_NEWLINE = repeat(_NEWLINE, 0, 1)
_TEXT_START, _LINE_START = _behind(_ANY, False), _behind(_IN_LINE, False)
_TEXT_END = term(Kind.AHEAD, EMPTY, detail=True)
_DOLLAR = term(Kind.AHEAD, _LAST_NEWLINE, detail=True)
_LINE_END = term(Kind.AHEAD, sequence([_IN_LINE, _FOUND]), detail=False)


def open_start(body: Term) -> Term:
    """Any text and then `body`. A leading anchor is spent here, which leaves a plain term."""
    if body is _TEXT_START:
        return EMPTY
    if body.lookbehinds and body.kind is Kind.SEQUENCE:
        return sequence([open_start(body.parts[0]), *body.parts[1:]])
    if body.lookbehinds and body.kind is Kind.CHOICE:
        return choice(map(open_start, body.parts))
    return sequence([_ANYTHING, body])


def open_end(body: Term) -> Term:
    """`body` and then any text, up to the end."""
    burn(2)
    if body is _TEXT_END or body is _DOLLAR:
        return body.parts[0]
    if not body.is_plain and body.kind is Kind.SEQUENCE:
        return sequence([*body.parts[:-1], open_end(body.parts[-1])])
    if not body.is_plain and body.kind is Kind.CHOICE:
        return choice(map(open_end, body.parts))
    return sequence([body, _FOUND])


def without_end_anchors(body: Term) -> Term:
    """Less the anchors that the end of a whole match satisfies anyway."""
    burn(2)
    if body in (_TEXT_END, _DOLLAR, _LINE_END):
        return EMPTY
    if not body.is_plain and body.kind is Kind.SEQUENCE:
        return sequence([*body.parts[:-1], without_end_anchors(body.parts[-1])])
    if not body.is_plain and body.kind is Kind.CHOICE:
        return choice(map(without_end_anchors, body.parts))
    return body


def from_tree(expr: Expr) -> Term:
    """A subtree that stands in many places is converted once."""
    done: dict[Expr, Term] = {}
    todo = [expr]
    while todo:
        node = todo[-1]
        parts = (node.body,) if isinstance(node, Assertion) and node.body else tree.children(node)
        if waiting := [part for part in parts if part not in done]:
            todo += waiting
        elif todo.pop() not in done:
            done[node] = _converted(node, [done[part] for part in parts])
    return done[expr]


def _converted(expr: Expr, parts: list[Term]) -> Term:
    match expr:
        case tree.Literal(data):
            return _text(data.decode())
        case tree.Chars(ranges):
            return read(CharClass.from_ranges(ranges))
        case tree.Concat():
            return sequence(parts)
        case tree.Choice():
            return choice(parts)
        case tree.Repeat(_, low, high, lazy):
            return repeat(parts[0], low, high, lazy)
        case tree.Intersection():
            return term(Kind.AND, *parts)
        case tree.Complement():
            return term(Kind.NOT, *parts)
        case tree.Substring(chunks):
            return _substring(chunks)
        case Assertion():
            return _assertion(expr, *parts)
    raise UnsupportedError(f"{type(expr).__name__} cannot stand inside a regular expression")


def _text(text: str) -> Term:
    return sequence(read(CharClass.from_ranges(((code, code),))) for code in map(ord, text))


def _substring(chunks: tuple[str, ...]) -> Term:
    runs = [EMPTY]
    for chunk in reversed(chunks):
        runs.append(choice([sequence([_text(chunk), runs[-1]]), EMPTY]))
    return term(Kind.AND, choice(runs))  # Inside an intersection, no option is preferred.


def _assertion(assertion: Assertion, body: Term = EMPTY) -> Term:
    match assertion.kind:
        case "^" if assertion.multiline:
            return _LINE_START
        case "^" | r"\A":
            return _TEXT_START
        case "$":
            return _LINE_END if assertion.multiline else _DOLLAR
        case r"\Z":
            return _TEXT_END
        case "(?=" | "(?!":
            return _ahead(body, assertion.kind == "(?=")
        case "(?<=" | "(?<!":
            return _behind(body, assertion.kind == "(?<=")
    is_boundary = assertion.kind == r"\b"
    return choice(
        sequence([_behind(body, after_word), _ahead(body, after_word != is_boundary)])
        for after_word in (True, False)
    )

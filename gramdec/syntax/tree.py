"""The rule tree that every dialect is read into.

Build nodes with the functions below: they drop what cannot match and track the depth.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gramdec.syntax.charset import Charset
from gramdec.syntax.source import Source


@dataclass(frozen=True, eq=False)
class Expr:
    depth: int = field(default=1, kw_only=True)


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    data: bytes


@dataclass(frozen=True, eq=False)
class Chars(Expr):
    """One character, in UTF-8."""

    ranges: Charset


@dataclass(frozen=True, eq=False)
class Ref(Expr):
    name: str
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Concat(Expr):
    parts: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Choice(Expr):
    parts: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Repeat(Expr):
    body: Expr
    low: int
    high: int | None
    lazy: bool = False  # Matters only where the first match wins, as in a Lark terminal.


@dataclass(frozen=True, eq=False)
class Assertion(Expr):
    """An anchor or lookaround, spelled as in a regex: `^`, `(?!`. For `\\b`, `body` is `\\w`."""

    kind: str
    body: Expr | None = None
    multiline: bool = False


@dataclass(frozen=True, eq=False)
class Intersection(Expr):
    """The texts that all parts match. The parts, and the rules that they use, are regular."""

    parts: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Complement(Expr):
    """The texts that `body` does not match. It, and the rules that it uses, are regular."""

    body: Expr


@dataclass(frozen=True, eq=False)
class Embed(Expr):
    """A sentence of another grammar, with its own lexing: a compiled `pda.automaton.Automaton`."""

    automaton: Any


@dataclass(frozen=True, eq=False)
class Token(Expr):
    """One token of the model: any of these or, if `negated`, any other but an end token.

    A name is spelled whole, as in `<think>` or `[INST]`. A range of ids includes both its ends.
    """

    names: tuple[str, ...] = ()
    ids: tuple[tuple[int, int], ...] = ()
    negated: bool = False


@dataclass(frozen=True, eq=False)
class Until(Expr):
    """Free text up to and including the first marker in it, which must be one of `markers`.

    A marker is a `Literal`, a `Token` with one name, or a `Concat` of those. The text holds none
    of `avoiding`, and no token outside a marker. With `EMPTY` as a marker it may end at any place.
    """

    markers: tuple[Expr, ...]
    avoiding: tuple[Expr, ...] = ()


@dataclass(frozen=True, eq=False)
class Substring(Expr):
    """Any run of neighbouring chunks, or none."""

    chunks: tuple[str, ...]


_WithParts = Concat | Choice | Intersection
_WithBody = Repeat | Complement

EMPTY = Literal(b"")
NOTHING = Choice(())


@dataclass(frozen=True)
class Definition:
    body: Expr
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class RuleSet:
    """Named rules, each with its span in the source."""

    source: Source
    rules: dict[str, Definition]
    warnings: tuple[str, ...] = ()


def chars(ranges: Charset) -> Expr:
    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return Literal(chr(ranges[0][0]).encode())
    return Chars(ranges) if ranges else NOTHING


def concat(parts: Iterable[Expr]) -> Expr:
    kept = tuple(part for part in parts if part is not EMPTY)
    if NOTHING in kept:
        return NOTHING
    if len(kept) < 2:
        return kept[0] if kept else EMPTY
    return Concat(kept, depth=1 + max(part.depth for part in kept))


def choice(parts: Iterable[Expr]) -> Expr:
    kept = tuple(part for part in parts if part is not NOTHING)
    if len(kept) < 2:
        return kept[0] if kept else NOTHING
    return Choice(kept, depth=1 + max(part.depth for part in kept))


def repeat(body: Expr, low: int, high: int | None, lazy: bool = False) -> Expr:
    if body is NOTHING:
        return NOTHING if low else EMPTY
    if high == 0 or body is EMPTY:
        return EMPTY
    return body if low == high == 1 else Repeat(body, low, high, lazy, depth=1 + body.depth)


def intersection(parts: Iterable[Expr]) -> Expr:
    """Of at least one part."""
    kept = tuple(parts)
    if NOTHING in kept:
        return NOTHING
    if len(kept) == 1:
        return kept[0]
    return Intersection(kept, depth=1 + max(part.depth for part in kept))


def complement(body: Expr) -> Expr:
    return Complement(body, depth=1 + body.depth)


def until(markers: Iterable[Expr], avoiding: Iterable[Expr] = ()) -> Expr:
    kept = tuple(marker for marker in markers if marker is not NOTHING)
    return Until(kept, tuple(avoiding)) if kept else NOTHING


def children(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, _WithParts):
        return expr.parts
    return (expr.body,) if isinstance(expr, _WithBody) else ()


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, in the order of the text."""
    todo = [expr]
    while todo:
        yield (node := todo.pop())
        todo += reversed(children(node))


def references(expr: Expr) -> list[Ref]:
    return [node for node in walk(expr) if isinstance(node, Ref)]


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    match expr:
        case Concat(parts):
            return concat(list(map(change, parts)))
        case Choice(parts):
            return choice(list(map(change, parts)))
        case Repeat(body, low, high, lazy):
            return repeat(change(body), low, high, lazy)
        case Intersection(parts):
            return intersection(list(map(change, parts)))
        case Complement(body):
            return complement(change(body))
    return expr


def map_leaves(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if not children(expr):
        return change(expr)
    return map_children(expr, lambda child: map_leaves(child, change))

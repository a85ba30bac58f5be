"""A rule tree as linked nodes. A bounded repetition is one node and a counter, never copies."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gramdec.pda import utf8
from gramdec.pda.rule import Rule
from gramdec.regular.counters import UNBOUNDED
from gramdec.syntax.tree import Chars, Choice, Concat, Expr, Literal, Repeat


@dataclass(frozen=True, eq=False)
class Call(Expr):
    rule: Rule[Any]
    may_replace_caller: bool = False


@dataclass(frozen=True, eq=False)
class Inlined(Expr):
    """Another rule's body, with its name kept for the parse stack."""

    name: str | None
    body: Expr


@dataclass(frozen=True, eq=False)
class Opaque(Expr):
    """A step whose meaning is its maker's own, for automata that do not run on bytes."""

    payload: Any
    length: int


@dataclass(eq=False, slots=True)
class Node:
    """`distance` counts the bytes to the rule's end, less what the open counters still owe."""

    distance: int
    names: tuple[str, ...] = ()
    body_lengths: tuple[int, ...] = ()  # Of the repetitions around this node, outermost first.


@dataclass(eq=False, slots=True, kw_only=True)
class Text(Node):
    data: bytes
    next: Node


@dataclass(eq=False, slots=True, kw_only=True)
class Character(Node):
    decoder: utf8.Decoder
    next: Node


@dataclass(eq=False, slots=True, kw_only=True)
class Invoke(Node):
    call: Call
    next: Node


@dataclass(eq=False, slots=True, kw_only=True)
class Step(Node):
    payload: Any
    next: Node


@dataclass(eq=False, slots=True, kw_only=True)
class Fork(Node):
    options: list[Node]


@dataclass(eq=False, slots=True, kw_only=True)
class Loop(Node):
    """Between two rounds of a repetition, whose counter is the innermost one."""

    next: Node
    body: Node = field(init=False)


@dataclass(eq=False, slots=True, kw_only=True)
class OpenCounter(Node):
    bounds: tuple[int, int]
    loop: Loop


FINISH = Node(0)


def build(expr: Expr, after: Node, names: tuple[str, ...], lengths: tuple[int, ...]) -> Node:
    """The node that matches `expr` and goes on at `after`."""
    match expr:
        case Literal(data):
            if not data:
                return after
            return Text(after.distance + len(data), names, lengths, data=data, next=after)
        case Chars(ranges):
            decoder = utf8.decoder(ranges)
            distance = after.distance + decoder.distance
            return Character(distance, names, lengths, decoder=decoder, next=after)
        case Call(rule):
            return Invoke(after.distance + rule.min_length, names, lengths, call=expr, next=after)
        case Opaque(payload, length):
            return Step(after.distance + length, names, lengths, payload=payload, next=after)
        case Inlined(name, body):
            return build(body, after, (*names, name) if name else names, lengths)
        case Concat(parts):
            for part in reversed(parts):
                after = build(part, after, names, lengths)
            return after
        case Choice(parts):
            options = [build(part, after, names, lengths) for part in parts]
            return Fork(min(o.distance for o in options), names, lengths, options=options)
        case Repeat(body, low, high):
            length = min_length(body)
            low = low if length else 0  # Empty rounds can make up any count.
            loop = Loop(after.distance, names, (*lengths, length), next=after)
            loop.body = build(body, loop, names, loop.body_lengths)
            bounds = (low, UNBOUNDED if high is None else high)
            distance = after.distance + low * length
            return OpenCounter(distance, names, lengths, bounds=bounds, loop=loop)
    raise TypeError(f"{type(expr).__name__} must be lowered first")


def min_length(expr: Expr) -> int:
    match expr:
        case Literal(data):
            return len(data)
        case Chars(ranges):
            return len(chr(ranges[0][0]).encode())
        case Call(rule):
            return rule.min_length
        case Opaque(_, length):
            return length
        case Inlined(_, body):
            return min_length(body)
        case Concat(parts):
            return sum(map(min_length, parts))
        case Choice(parts):
            return min(map(min_length, parts))
        case Repeat(body, low):
            return low and low * min_length(body)
    raise TypeError(f"{type(expr).__name__} must be lowered first")

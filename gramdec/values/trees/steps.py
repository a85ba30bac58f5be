"""Rule trees as linked steps, which also say what the parse tree gets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gramdec.pda.trees import analysis
from gramdec.syntax import tree
from gramdec.syntax.lark.productions import Maybe, Production
from gramdec.syntax.tree import Choice, Concat, Expr, Ref, Repeat


class Opening(NamedTuple):
    """A node begins. It ends where its rule does."""

    name: str
    dissolves: bool = False
    inlines_single: bool = False
    is_token: bool = False  # A terminal that `rules=` has replaced.


class Absence(NamedTuple):
    """An optional part is missing, and leaves so many `None`s."""

    placeholders: int


class Step:
    __slots__ = ()


@dataclass(eq=False, slots=True)
class Read(Step):
    leaf: Expr
    next: Step


@dataclass(eq=False, slots=True)
class Note(Step):
    event: Opening | Absence
    next: Step


@dataclass(eq=False, slots=True)
class Fork(Step):
    """The preferred option is the first."""

    options: list[Step]


@dataclass(eq=False, slots=True)
class Call(Step):
    """A rule that recurs at its end is a loop: such a call takes over its caller's frame."""

    rule: Fork
    next: Step
    reuses_frame: bool = False


@dataclass(eq=False, slots=True)
class Loop(Step):
    """Between two rounds of a repetition."""

    low: int
    high: int | None
    next: Step
    body: Step = field(init=False)


@dataclass(eq=False, slots=True)
class EnterLoop(Step):
    loop: Loop


RETURN = Step()


def link(
    productions: Mapping[str, Production], start: str, is_lark: bool, rank: Callable[[Expr], int]
) -> Fork:
    """The start rule's first step. Of a rule's options, those of higher `rank` are preferred."""
    rules = {name: Fork([]) for name in productions}
    last_calls: dict[str, list[tuple[str, Call]]] = defaultdict(list)

    def build(expr: Expr, after: Step, caller: str) -> Step:
        match expr:
            case Ref(name) if name in rules:
                call = Call(rules[name], after)
                if after is RETURN:
                    last_calls[caller].append((name, call))
                return call
            case Concat(parts):
                for part in reversed(parts):
                    after = build(part, after, caller)
                return after
            case Choice(parts):
                ranked = sorted(parts, key=rank, reverse=True)
                return Fork([build(part, after, caller) for part in ranked])
            case Repeat(body, 0, 1):
                absent = Note(Absence(expr.placeholders), after) if type(expr) is Maybe else after
                return Fork([build(body, after, caller), absent])
            case Repeat(body, low, high):
                loop = Loop(low, high, after)
                loop.body = build(body, loop, caller)
                return EnterLoop(loop)
        return after if expr is tree.EMPTY else Read(expr, after)

    for key, production in productions.items():
        dissolves = is_lark and production.name.startswith("_")
        is_token = is_lark and production.name.isupper()
        plain = Opening(production.name, dissolves, production.inlines_single, is_token)
        for alias, body in sorted(production.options, key=lambda o: rank(o[1]), reverse=True):
            opening = Opening(alias, dissolves) if alias else plain
            rules[key].options.append(Note(opening, build(body, RETURN, key)))
    graph = {key: [callee for callee, _ in last_calls[key]] for key in rules}
    cycle_of = {key: cycle[0] for cycle in analysis.components(graph) for key in cycle}
    for caller, calls in last_calls.items():
        for callee, call in calls:
            call.reuses_frame = cycle_of[caller] == cycle_of[callee]
    return rules[start]

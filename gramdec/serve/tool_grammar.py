"""The grammar of an answer that may call tools. Each tool's schema is compiled on its own."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gramdec.cache import Cache
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.automaton import Automaton
from gramdec.pda.trees.link import link
from gramdec.pda.trees.nfa import Call
from gramdec.serve.constraints import CACHED_GRAMMARS, Constraint, Toolbox, compile_constraint
from gramdec.serve.tool_format import ToolFormat
from gramdec.syntax import charset
from gramdec.syntax.tree import EMPTY, Expr, Literal, Ref, chars, choice, concat, repeat

_SPACE = repeat(Literal(b" "), 0, 1)
_GAP = repeat(chars(charset.of(" \n")), 0, 1)


class ToolGrammars(NamedTuple):
    answer: Grammar
    calls: Grammar


@lru_cache(CACHED_GRAMMARS)
def tool_grammars(
    toolbox: Toolbox, constraint: Constraint | None, format: ToolFormat
) -> ToolGrammars:
    """`constraint` holds for an answer that calls no tool."""
    schemas = [automaton_of(compile_constraint(tool.parameters)) for tool in toolbox.tools]
    other = automaton_of(compile_constraint(constraint)) if constraint else None
    named = choice(
        _joined(_quoted(tool.name), b",", _SPACE, b'"arguments":', _SPACE, Call(schema.start))
        for tool, schema in zip(toolbox.tools, schemas, strict=True)
    )
    # The envelope is not what the model was trained on, and it may not know when to stop.
    may_repeat = toolbox.in_parallel and format.is_native
    more = repeat(_joined(_GAP, Ref("call")), 0, None) if may_repeat else EMPTY
    if toolbox.is_required:
        answer: Expr = Ref("calls")
    elif other:
        answer = choice([Ref("calls"), Call(other.start)])
    else:
        answer = _joined(Ref("text"), repeat(Ref("calls"), 0, 1))
    bodies = {
        "answer": answer,
        "text": _text_without(format.opening),
        "calls": _joined(Ref("call"), more),
        "call": _joined(
            format.opening, _GAP, b'{"name":', _SPACE, named, b"}", _GAP, format.closing
        ),
    }
    cache = _Embedding(part.cache for part in [*schemas, other] if part)
    rules = link(bodies, cache)
    describe = other.describe_schema if other and not toolbox.is_required else None
    return ToolGrammars(
        Grammar(Automaton(rules["answer"], cache, describe_schema=describe)),
        Grammar(Automaton(rules["calls"], cache)),
    )


def _joined(*parts: Expr | bytes) -> Expr:
    return concat(Literal(part) if isinstance(part, bytes) else part for part in parts)


def _quoted(name: str) -> bytes:
    return json.dumps(name, ensure_ascii=False).encode()


def _text_without(marker: bytes) -> Expr:
    """So that a call, once opened, cannot pass for prose. The marker's first byte is unique."""

    def other_than(*excluded: int) -> Expr:
        return chars(charset.complement(charset.of(map(chr, excluded))))

    if not marker.isascii():
        return repeat(other_than(), 0, None)
    plain = repeat(other_than(marker[0]), 0, None)
    false_starts = choice(
        _joined(marker[:n], choice([EMPTY, _joined(other_than(marker[0], marker[n]), plain)]))
        for n in range(1, len(marker))
    )
    return _joined(plain, repeat(false_starts, 0, None))


class _Embedding(Cache):
    """A parser trims only its own grammar's cache, which must answer for the embedded ones."""

    def __init__(self, parts: Iterable[Cache]) -> None:
        super().__init__()
        self._parts = list(parts)

    def trim(self) -> None:
        super().trim()
        for part in self._parts:
            part.trim()

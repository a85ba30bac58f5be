"""JSON's marks with the whitespace around them, as lexical rules that all schemas share."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from gramdec.pda.rule import Rule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.schema_options import Whitespace
from gramdec.syntax import charset, tree

# Enough for pretty-printing thirty levels deep, and too little to stall in.
MOST_WHITESPACE = 128

_BLANKS = tree.repeat(tree.chars(charset.of(" \t\n\r")), 0, MOST_WHITESPACE)
_GAPS = {"flexible": _BLANKS, "spaced": tree.EMPTY, "compact": tree.EMPTY}
_SPACES = _GAPS | {"spaced": tree.Literal(b" ")}


@lru_cache(maxsize=256)
def mark(style: Whitespace, separator: bytes | None = None, then: bytes = b"") -> Rule[Any]:
    """A comma or a colon with its whitespace or, without one, a mere gap; and what follows.

    An empty `separator` has been read already, so only the space after it is left.
    """
    parts = [] if separator == b"" else [_GAPS[style]]
    parts += [] if separator is None else [_literal(separator), _SPACES[style]]
    return lexical_rule(tree.concat([*parts, _literal(then)]))


def _literal(data: bytes) -> tree.Expr:
    return tree.Literal(data) if data else tree.EMPTY


@dataclass(frozen=True)
class ArrayMarks:
    first_item: Rule[Any]
    next_item: Rule[Any]
    close: Rule[Any]


@cache
def array_marks(style: Whitespace) -> ArrayMarks:
    return ArrayMarks(mark(style), mark(style, b","), mark(style, then=b"]"))

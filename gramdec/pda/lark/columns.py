"""Indented blocks at any column. Their rules are linked once, and a column wraps them on demand."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from gramdec import limits
from gramdec.cache import SHARED, Cache
from gramdec.pda.lark.lexicon import Lexicon
from gramdec.pda.rule import TAIL, Moves, Rule, State
from gramdec.pda.trees import analysis
from gramdec.pda.trees.expression import ExpressionRule
from gramdec.pda.trees.link import link
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import tree
from gramdec.syntax.lark import Terminal
from gramdec.syntax.tree import Expr, Ref

# A reference to the indentation of the block that it stands in.
COLUMN = "%column"
_WIDTHS = {" ": 1, "\t": 8}
# Until the column is known, each line's indentation counts as this many bytes.
_LINE = 1 << 256


@dataclass(frozen=True, eq=False)
class Deeper(Expr):
    """A call to the rule `name`, after any indentation that is deeper than the caller's."""

    name: str


class _Placeholder(Rule[None]):
    """Stands in for COLUMN, or for a deeper `block`, until the column is known."""

    def __init__(self, cache: Cache, length: int, block: str | None = None) -> None:
        super().__init__(None, cache)
        self.min_length = length
        self.block = block


class Columns:
    """A grammar's rules at each column of indentation, made on demand."""

    def __init__(
        self,
        bodies: Mapping[str, Expr],
        shown: Mapping[str, str | None],
        lexicon: Lexicon,
        newline: Terminal,
        grammar_cache: Cache,
    ) -> None:
        self.cache = grammar_cache
        blanks = [blank for blank in _WIDTHS if lexicon.indentation.has(blank)]
        self.widths = {ord(blank): _WIDTHS[blank] for blank in blanks}
        self.last_indents = {
            _WIDTHS[blank]: ExpressionRule(self.cache, None, lexicon.last_indent(newline, blank))
            for blank in blanks
        }
        self.at = cache(self._at)
        no_indent = [lexicon.after(lexicon.indentation), Call(lexicon.no_indent)]
        column = tree.concat([Call(_Placeholder(self.cache, _LINE)), *no_indent])
        lengths = analysis.min_lengths(_lowered(bodies, column, Ref))

        @cache
        def deeper(block: str) -> Expr:
            if block not in lengths:
                return tree.NOTHING
            return Call(
                _Placeholder(
                    self.cache, _LINE + 1 + lengths[block] + lengths[block] // _LINE, block
                )
            )

        def first_block(block: str) -> Expr:
            call = deeper(block)
            return Call(self.at(call.rule, 0)) if isinstance(call, Call) else call

        self.templates = link(_lowered(bodies, column, deeper), self.cache, shown.get)
        self._own = set(self.templates.values())
        self.outermost = link(_lowered(bodies, tree.EMPTY, first_block), self.cache, shown.get)

    def bytes_at(self, column: int, length: int) -> int:
        lines, rest = divmod(length, _LINE)
        return lines * column // min(self.widths.values()) + rest

    def _at(self, rule: Rule[Any], column: int) -> Rule[Any]:
        if isinstance(rule, _Placeholder):
            if rule.block is None:
                return _ColumnRule(column, self.widths)
            return _BlockRule(self, column, self.templates[rule.block])
        return _RuleAtColumn(self, rule, column) if rule in self._own else rule


def _lowered(
    bodies: Mapping[str, Expr], column: Expr, deeper: Callable[[str], Expr]
) -> dict[str, Expr]:
    def lower(leaf: Expr) -> Expr:
        if isinstance(leaf, Deeper):
            return deeper(leaf.name)
        return column if isinstance(leaf, Ref) and leaf.name == COLUMN else leaf

    return {name: tree.map_leaves(body, lower) for name, body in bodies.items()}


class _RuleAtColumn(Rule[State]):
    """A linked rule at one column. It only ever calls."""

    def __init__(self, columns: Columns, rule: Rule[Any], column: int) -> None:
        super().__init__(rule.start, columns.cache)
        self._columns, self._column = columns, column

    def expand(self, key: State) -> Moves:
        moves = key.moves or key.expand()
        calls = [
            (self._columns.at(rule, self._column), TAIL if resume is TAIL else self.state(resume))
            for rule, resume in moves.calls
        ]
        return Moves({}, calls, moves.final)

    def distance(self, key: State) -> int:
        return self._columns.bytes_at(self._column, key.distance)

    def names(self, key: State) -> tuple[str, ...]:
        return key.rule.names(key.key)


class _ColumnRule(Rule[int]):
    """Exactly a block's indentation. A state is the width still to be read."""

    lexical = True
    contextual = True

    def __init__(self, column: int, widths: dict[int, int]) -> None:
        super().__init__(column, SHARED)
        self._widths = widths

    def expand(self, key: int) -> Moves:
        edges = {byte: self.state(key - n) for byte, n in self._widths.items() if n <= key}
        return Moves(edges, final=not key)

    def distance(self, key: int) -> int:
        return key // min(self._widths.values())


class _BlockRule(Rule[tuple[int, bool]]):
    """Indentation deeper than `outer`, then the block at that column.

    A state is the width read, and whether that was all. The last blank is read by a guarded rule,
    so that a mask need not open the block at every column that a run of spaces passes.
    """

    def __init__(self, columns: Columns, outer: int, block: Rule[Any]) -> None:
        super().__init__((0, False), columns.cache)
        self._columns, self._outer, self._block = columns, outer, block
        self._step = min(columns.widths.values())
        # Past the bound, a block that has to open still can.
        self._deepest = max(limits.WHITESPACE_RUN, outer + self._step)

    def expand(self, key: tuple[int, bool]) -> Moves:
        width, is_all = key
        if is_all:
            return Moves({}, [(self._columns.at(self._block, width), TAIL)])
        edges = {
            byte: self.state((width + more, False))
            for byte, more in self._columns.widths.items()
            if width + more + self._step <= self._deepest
        }
        calls = [
            (rule, self.state((width + more, True)))
            for more, rule in self._columns.last_indents.items()
            if self._outer < width + more <= self._deepest
        ]
        return Moves(edges, calls)

    def distance(self, key: tuple[int, bool]) -> int:
        width, is_all = key
        column = width if is_all else max(width, self._outer) + self._step
        inside = self._columns.bytes_at(column, self._block.min_length)
        return (column - width) // self._step + inside

"""The scanner for a Lark grammar: terminals, ignored text and indentation.

Where a terminal may begin and end depends on its rivals there, which the grammar's own parser has
worked out. So the text is run through that parser, and the lexemes that it enters are noted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gramdec.fuel import burn
from gramdec.pda.lark.lexeme import Lexeme, Role
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.rule import State
from gramdec.pda.texts.explain import positions_along
from gramdec.syntax.lark import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.lark.terminals import Terminal
from gramdec.syntax.tree import (
    Choice,
    Complement,
    Concat,
    Expr,
    Intersection,
    Literal,
    Ref,
    Repeat,
    Substring,
)
from gramdec.values.trees.characters import CharacterScanner
from gramdec.values.trees.search import Match
from gramdec.values.trees.text import Text

_INDENTATION = re.compile(r"[ \t]*")
_TAB_COLUMNS = 8

# The states in which each terminal is entered. Under None, those of ignored text.
Entries = dict[Terminal | None, set[State]]


class Cursor(NamedTuple):
    offset: int
    # The column of the latest line, and those of the open blocks. They differ until the rules have
    # read the indent or dedents that lead from one to the other.
    column: int = 0
    blocks: tuple[int, ...] = (0,)


class Lattice:
    """Every stretch of a sentence that the parser could read as a terminal or as ignored text."""

    def __init__(self, grammar: LarkGrammar, parser: Parser, text: Text) -> None:
        self._text = text
        self._own = {*grammar.terminals.values(), *grammar.ignored}
        self._entries: dict[int, Entries] = {}
        known: dict[tuple[Position, int], Entries] = {}
        for position, byte in positions_along(parser, text.data):
            if byte < len(text.data) and byte in text.offset_at:
                if (key := (position, text.data[byte])) not in known:
                    known[key] = self._entered(parser, *key)
                self._entries[text.offset_at[byte]] = known[key]

    def ends(self, terminal: Terminal | None, start: int) -> list[int]:
        """The farthest first."""
        entries = self._entries.get(start)
        if not entries or terminal not in entries:
            return []
        data, ends = self._text.data, set()
        for entry in entries[terminal]:
            byte, moves = self._text.byte_at[start], entry.moves or entry.expand()
            while byte < len(data) and (state := moves.edges.get(data[byte])):
                byte, moves = byte + 1, state.moves or state.expand()
                if moves.final and self._passes(moves.guard, byte):
                    ends.add(self._text.offset_at[byte])
            burn(1 + (byte - self._text.byte_at[start]) // 4)
        return sorted(ends, reverse=True)

    def _entered(self, parser: Parser, position: Position, byte: int) -> Entries:
        entries: Entries = defaultdict(set)
        for parse, count in Counter(parser.readers(position, {byte})).items():
            state, rule = parse[0], parse[0].rule
            is_new = count > (parse in position.parses) or state is rule.start
            if is_new and isinstance(rule, Lexeme) and rule.terminal in self._own:
                is_ignored = rule.role not in (Role.PLAIN, Role.NEWLINE)
                if byte in (state.moves or state.expand()).edges:
                    entries[None if is_ignored else rule.terminal].add(state)
        return entries

    def _passes(self, guard: State | None, byte: int) -> bool:
        data = self._text.data
        while guard and byte < len(data):
            guard, byte = (guard.moves or guard.expand()).edges.get(data[byte]), byte + 1
            if guard and (guard.moves or guard.expand()).final:
                return False
        return not (guard and guard.rule.awaits_text(guard.key))


class TerminalScanner:
    """If it `is_greedy`, a terminal takes only its longest match, as in Lark."""

    start = Cursor(0)

    def __init__(
        self,
        grammar: LarkGrammar,
        text: Text,
        lattice: Lattice,
        others: CharacterScanner,
        is_greedy: bool,
    ) -> None:
        self._terminals, self._characters = grammar.terminals, text.characters
        self._lattice, self._others = lattice, others
        self._most_ends = 1 if is_greedy else None
        self._starts: dict[int, list[int]] = {}
        self._may_be_empty: dict[str, bool] = {}

    def scan(self, leaf: Expr, cursor: Cursor) -> Sequence[tuple[Match, Cursor]]:
        offset, column, blocks = cursor
        name = leaf.name if isinstance(leaf, Ref) else None
        if name == INDENT and column > blocks[-1]:
            return [(Match(leaf, offset, offset), Cursor(offset, column, (*blocks, column)))]
        if name == DEDENT and len(blocks) > 1:
            column = 0 if self._is_last(offset) else column
            after = Cursor(offset, column, blocks[:-1])
            return [(Match(leaf, offset, offset), after)] if column < blocks[-1] else ()
        if name in (INDENT, DEDENT) or column != blocks[-1]:
            return ()
        found = []
        for start in self._past_ignored(offset):
            if name is None:
                ends = self._others.ends(leaf, start)
            else:
                ends = self._lattice.ends(self._terminals[name], start)[: self._most_ends]
            for end in ends:
                if name == NEWLINE and (blanks := _INDENTATION.match(self._characters, end)):
                    end, column = blanks.end(), len(blanks[0].replace("\t", " " * _TAB_COLUMNS))
                found.append((Match(leaf, start, end), Cursor(end, column, blocks)))
        if name and self._is_optional(name):
            found.append((Match(leaf, offset, offset), cursor))
        return found

    def is_end(self, cursor: Cursor) -> bool:
        return self._is_last(cursor.offset)

    def _is_last(self, offset: int) -> bool:
        return self._past_ignored(offset)[0] == len(self._characters)

    def _past_ignored(self, offset: int) -> list[int]:
        """Where the next terminal may begin, the farthest first."""
        if offset not in self._starts:
            reached, todo = {offset}, [offset]
            for start in todo:
                ends = set(self._lattice.ends(None, start)[: self._most_ends])
                todo += ends - reached
                reached |= ends
            self._starts[offset] = sorted(reached, reverse=True)
        return self._starts[offset]

    def _is_optional(self, name: str) -> bool:
        if name not in self._may_be_empty:
            self._may_be_empty[name] = _is_nullable(self._terminals[name].regex())
        return self._may_be_empty[name]


def _is_nullable(expr: Expr) -> bool:
    match expr:
        case Concat(parts) | Intersection(parts):
            return all(map(_is_nullable, parts))
        case Choice(parts):
            return any(map(_is_nullable, parts))
        case Repeat(body, low):
            return not low or _is_nullable(body)
        case Complement(body):
            return not _is_nullable(body)
    return isinstance(expr, Substring) or (isinstance(expr, Literal) and not expr.data)

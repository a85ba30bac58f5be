"""What the readers of EBNF, GBNF and ABNF share: statements into a checked set of rules."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar

from lark import Token

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.syntax import charset, tree
from gramdec.syntax.reading.elements import postfix_bounds, utf8
from gramdec.syntax.reading.notation import (
    Node,
    Notation,
    end_of,
    fold,
    line_openers,
    start_of,
    too_deep,
)
from gramdec.syntax.reading.problems import MOST_ERRORS, Problems
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Definition, Expr, Ref, RuleSet
from gramdec.text import suggestion


class Reader:
    """A dialect gives its `notation`, and a method for each kind of node in that."""

    title: ClassVar[str]
    notation: ClassVar[Notation]

    def __init__(self, source: Source) -> None:
        self.source = source
        self.problems = Problems()
        self.rules: dict[str, Definition] = {}
        # Names that a broken statement may have meant to define: using one is no further error.
        self._excused: set[str] = set()

    def read(self, given: Collection[str] = (), start: str | None = None) -> RuleSet:
        """The caller defines or replaces the rules that are `given`."""
        self._read_statements([*given, *filter(None, [start])])
        if not (self.rules or self.problems.errors):
            raise self.source.error(f"there is no rule; one reads {self.notation.example}", 0)
        if len(self.rules) > limits.RULES:
            message = f"more than {limits.RULES:,} rules (limit RULES)"
            raise LimitError(message, file=self.source.file)
        known = {*self.rules, *given, *self._excused}
        self._supply_built_in_rules(known)
        for name, rule in self.rules.items():
            for ref in tree.references(rule.body) if name not in given else ():
                if ref.name not in known:
                    known.add(ref.name)
                    self.problems.add(self._undefined(ref))
        self.problems.raise_any()
        return RuleSet(self.source, self.rules, tuple(self.problems.warnings))

    def count_mistakes(self) -> int:
        """How badly the text fits this dialect, whatever names it leaves undefined."""
        try:
            self._read_statements([])
        except GrammarError:
            return MOST_ERRORS
        return len(self.problems.errors)

    def _read_statements(self, names: list[str]) -> None:
        """`names` are those that the caller has for rules."""
        self.source.check_size()
        for statement in self._statements(names):
            try:
                parsed = self.notation.parse(statement, self.source)
                head, operator, body, *_ = fold(parsed, self._lower)
                span = start_of(head), end_of(statement[-1])
                self._define(head, operator, Definition(body, *span))
            except GrammarError as error:
                self.problems.add(error)
                self._excused |= set(map(str, line_openers(statement, self.source.text)))

    def _statements(self, names: list[str]) -> Iterable[list[Token]]:
        return self.notation.statements(self.source)

    def _lower(self, node: Node, parts: list[Any]) -> Any:
        try:
            return getattr(self, node.data)(parts)
        except GrammarError as error:
            self.problems.add(error)
            return tree.EMPTY

    def _define(self, head: Token, operator: Token, definition: Definition) -> None:
        if head in self.rules:
            raise self.source.error(f"rule '{head}' is defined twice", definition.start)
        self._keep(head, definition)

    def _keep(self, name: str, definition: Definition) -> None:
        if definition.body.depth > limits.NESTING:
            raise too_deep(self.source, definition.start)
        self.rules[str(name)] = definition

    def _supply_built_in_rules(self, known: set[str]) -> None:
        """A dialect may know some names without their being defined."""

    def _undefined(self, ref: Ref) -> GrammarError:
        message = f"undefined rule '{ref.name}'{suggestion(ref.name, self.rules)}"
        return self.source.error(message, ref.offset)

    def warn(self, message: str, offset: int) -> None:
        if self.problems.wants_warnings:
            self.problems.warn(self.source.warning(message, offset))

    def unescape(self, token: Token, escape: str, meaning: Callable[[str], bytes | None]) -> bytes:
        """The bytes between a literal's quotes. `meaning` gives None for a bad escape."""
        data = bytearray()
        for piece in re.finditer(rf"{escape}|[^\\]+", token[1:-1], re.DOTALL):
            value = meaning(piece[0]) if piece[0][0] == "\\" else utf8(piece[0])
            if value is None:
                offset = start_of(token) + 1 + piece.start()
                raise self.source.error(f"'{piece[0][:10]}' is not a valid escape", offset)
            data += value
        return bytes(data)

    def class_of(self, token: Token, member: str, meaning: Callable[[str], int | None]) -> Expr:
        """`[a-z_]` or `[^a-z]`. `meaning` gives a member's code point, or None for a bad one."""
        negated = token[1] == "^"
        ranges = []
        members = re.compile(rf"({member})(?:-({member}))?", re.DOTALL)
        for found in members.finditer(token, 1 + negated, len(token) - 1):
            low, high = meaning(found[1]), meaning(found[2] or found[1])
            offset = start_of(token) + found.start()
            if low is None or high is None:
                escape = found[1] if low is None else found[2]
                raise self.source.error(f"'{escape[:20]}' is not a valid escape", offset)
            if low > high:
                raise self.source.error(f"the range {found[0]} runs backwards", offset)
            ranges.append((low, high))
        listed = charset.charset(ranges)
        return tree.chars(charset.complement(listed) if negated else listed)

    def start(self, parts: list[Any]) -> list[Any]:
        return parts

    def choice(self, parts: list[Expr]) -> Expr:
        return tree.choice(parts)

    def concat(self, parts: list[Expr]) -> Expr:
        return tree.concat(parts)

    def option(self, parts: list[Expr]) -> Expr:
        return tree.repeat(parts[0], 0, 1)

    def difference(self, parts: list[Expr]) -> Expr:
        kept, excluded = parts
        return tree.intersection([kept, tree.complement(excluded)])

    def reference(self, parts: list[Token]) -> Expr:
        return Ref(str(parts[0]), start_of(parts[0]))

    def postfix(self, parts: list[Any]) -> Expr:
        body, operator = parts
        return tree.repeat(body, *postfix_bounds(operator, self.source))

"""What the EBNF and GBNF readers share: running Lark, postfix operators, and error messages."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedCharacters, UnexpectedToken

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.syntax import tree
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Definition, Expr, RuleSet

BOUNDS = r"\{\s*(\d+\s*(,\s*\d*\s*)?|,\s*\d+\s*)\}"
_OPERATORS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def start_of(token: Token) -> int:
    return token.start_pos or 0


def too_deep(source: Source, offset: int) -> GrammarError:
    message = f"nested more than {limits.NESTING} levels deep (limit NESTING)"
    return source.error(message, offset, LimitError)


def too_many_repeats(source: Source, offset: int) -> GrammarError:
    message = f"a repetition bound above {limits.REPEAT_BOUND:,} (limit REPEAT_BOUND)"
    return source.error(message, offset, LimitError)


@cache
def _parser(syntax: str) -> Lark:
    return Lark(syntax, parser="lalr", lexer="basic")


class Reader(Transformer_NonRecursive[Token, list[tuple[Token, Expr]]]):
    """A dialect gives its `syntax` and a method for each kind of atom."""

    syntax: ClassVar[str]
    example: ClassVar[str]

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self.source = source

    def read(self) -> RuleSet:
        self.source.check_size()
        parser = _parser(self.syntax).parse_interactive(self.source.text)
        brackets: list[Token] = []
        ends: dict[int, int] = {}
        head = 0
        try:
            for token in parser.iter_parse():
                if token.type == "HEAD":
                    head = start_of(token)
                ends[head] = token.end_pos or 0
                self._track(token, brackets)
            parsed = parser.feed_eof()
        except UnexpectedCharacters as error:
            raise self._bad_character(error.pos_in_stream or 0) from None
        except UnexpectedToken as error:
            raise self._bad_token(error.token, brackets, error.expected) from None
        rules: dict[str, Definition] = {}
        for name, body in self.transform(parsed):
            start = start_of(name)
            if name in rules:
                raise self.source.error(f"rule '{name}' is defined twice", start)
            if body.depth > limits.NESTING:
                raise too_deep(self.source, start)
            rules[str(name)] = Definition(body, start, ends[start])
        return RuleSet(self.source, rules)

    def _track(self, token: Token, brackets: list[Token]) -> None:
        if token in _CLOSERS:
            brackets.append(token)
            if len(brackets) > limits.NESTING:
                raise too_deep(self.source, start_of(token))
        elif brackets and token == _CLOSERS[brackets[-1]]:
            brackets.pop()

    def _bad_character(self, offset: int) -> GrammarError:
        rest = self.source.text[offset : offset + 2]
        if rest[0] in "\"'`[":
            return self.source.error(f"this {rest[0]} is never closed", offset)
        if rest[0] in "“”‘’":
            return self.source.error(f"unexpected {rest[0]}; use straight quotes", offset)
        if rest == "/*":
            return self.source.error("this comment is never closed", offset)
        return self.source.error(f"unexpected '{rest[0]}'; a rule reads {self.example}", offset)

    def _bad_token(self, token: Token, brackets: list[Token], expected: set[str]) -> GrammarError:
        if brackets and token.type in ("$END", "HEAD", "STOP"):
            return self.source.error(f"this {brackets[-1]} is never closed", start_of(brackets[-1]))
        if token.type == "$END":
            message = f"the grammar ends too early; a rule reads {self.example}"
            return self.source.error(message, len(self.source.text.rstrip()))
        hint = f"; a rule reads {self.example}" if expected <= {"HEAD", "$END"} else ""
        return self.source.error(f"unexpected '{token[:40]}'{hint}", start_of(token))

    def _call_userfunc(self, tree: Any, new_children: Any = None) -> Any:
        # Lark's own version wraps our errors in a VisitError.
        return getattr(self, tree.data)(new_children)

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

    def start(self, rules: list[tuple[Token, Expr]]) -> list[tuple[Token, Expr]]:
        return rules

    def rule(self, parts: list[Any]) -> tuple[Token, Expr]:
        return parts[0], parts[1]

    def choice(self, parts: list[Expr]) -> Expr:
        return tree.choice(parts)

    def concat(self, parts: list[Expr]) -> Expr:
        return tree.concat(parts)

    def reference(self, parts: list[Token]) -> Expr:
        return tree.Ref(str(parts[0]), start_of(parts[0]))

    def postfix(self, parts: list[Any]) -> Expr:
        body, operator = parts
        if operator in _OPERATORS:
            return tree.repeat(body, *_OPERATORS[operator])
        bounds = [bound.strip() for bound in operator[1:-1].split(",")]
        if any(len(bound) > 20 or int(bound or 0) > limits.REPEAT_BOUND for bound in bounds):
            raise too_many_repeats(self.source, start_of(operator))
        low, high = int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
        if high is not None and high < low:
            raise self.source.error(f"{operator} has its bounds reversed", start_of(operator))
        return tree.repeat(body, low, high)


def utf8(text: str | int) -> bytes | None:
    """The encoding of a text or a code point; None for a surrogate or a number out of range."""
    try:
        return (text if isinstance(text, str) else chr(text)).encode()
    except (ValueError, OverflowError):
        return None

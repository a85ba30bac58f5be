"""llama.cpp's GBNF, with XGrammar's additions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lark import Token

from gramdec.errors import UnsupportedError
from gramdec.syntax import tree
from gramdec.syntax.bnf.gbnf_macros import MACROS, expand_macro
from gramdec.syntax.bnf.reader import Reader
from gramdec.syntax.charset import ANY, LAST
from gramdec.syntax.reading.elements import BOUNDS, literal, shortest, utf8
from gramdec.syntax.reading.notation import Notation, start_of
from gramdec.syntax.reading.token_reference import TOKEN_REFERENCE, read_token_reference
from gramdec.syntax.tree import Definition, Expr

_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_SIMPLE_ESCAPES = dict(zip("abefnrtv0", "\a\b\x1b\f\n\r\t\v\0", strict=True))
_SIMPLE_ESCAPES |= {mark: mark for mark in "\\\"'^$.*+?()[]{}|/-"}
_LONG_HEX = re.compile(r"(\\x[0-9a-fA-F]{3})|\\.", re.DOTALL)
_CHARACTER_CODE = re.compile(r"#x[0-9a-fA-F]+\b")
# A string or a class may hold line breaks, but one that reaches the next rule was left open.
_BREAK = r"\n(?![ \t]*+[\w.-]++[ \t]*+::=)"
_STRING = rf'"(?:\\.|[^"\\\n]|{_BREAK})*+'
_CLASS = rf"\[(?:\\.|[^\]\\\n]|{_BREAK})*+"


def _code_point(spelling: str) -> int | None:
    if len(spelling) == 1:
        return ord(spelling)
    if len(spelling) == 2:
        return ord(_SIMPLE_ESCAPES[spelling[1]]) if spelling[1] in _SIMPLE_ESCAPES else None
    value = int(spelling[2:], 16)
    return value if value <= LAST else None


def _escape_value(escape: str) -> bytes | None:
    value = _code_point(escape)
    return None if value is None else utf8(value)


class GbnfReader(Reader):
    title = "GBNF"
    notation = Notation(
        {
            "COMMENT": r"#[^\n]*",
            "NAME": r"-?\w[\w.-]*+",
            "DEFINE": r"(?:\[[^\[\]\n]*+\][ \t]*+)?::=",
            "STRING": f'{_STRING}"',
            "CLASS": rf"{_CLASS}\]",
            "UNCLOSED": f"{_STRING}|{_CLASS}",
            "TOKEN": f"!?(?:{TOKEN_REFERENCE})",
            "OPERATOR": rf"[?*+]|{BOUNDS}",
            "HINT": r"\(=",
            "MARK": "[|().,=]",
        },
        """
        start: HEAD DEFINE choice (HINT choice ")")?
        choice: concat ("|" concat)*
        concat: term*
        ?term: atom | term OPERATOR -> postfix
        ?atom: NAME -> reference
            | STRING -> literal
            | CLASS -> char_class
            | TOKEN -> token_reference
            | "." -> any_char
            | "(" choice ")"
            | MACRO "(" (argument ("," argument)*)? ")" -> macro
        ?argument: value | NAME "=" value -> named_argument
        ?value: NAME -> reference
            | STRING -> text_argument
            | "(" (value ("," value)* ","?)? ")" -> tuple_argument
        """,
        example='name ::= "text" other',
    )

    def character_codes(self) -> Iterator[tuple[str, int]]:
        """Each `#x20` that W3C's EBNF would take for a character, and its offset."""
        if _CHARACTER_CODE.search(self.source.text):
            for token in self.notation.scan(self.source.text):
                find = _CHARACTER_CODE.match if token.type == "COMMENT" else _CHARACTER_CODE.search
                if token.type in ("COMMENT", "CLASS") and (found := find(token)):
                    yield found[0][:12], start_of(token) + found.start()

    def _statements(self, names: list[str]) -> Iterable[list[Token]]:
        for code, offset in self.character_codes():
            self.warn(f"{code} is a character only in W3C's EBNF (--format ebnf)", offset)
        statements = list(super()._statements(names))
        defined = {*names, *(first for first, *_ in statements if first.type == "HEAD")}
        for statement in statements:
            for token, following in pairwise(statement):
                if token in MACROS and token not in defined and following == "(":
                    token.type = "MACRO"
                elif token.type == "TOKEN" and following.type == "DEFINE":
                    message = f"BNF's {token[:40]} is not supported: in GBNF that names a token"
                    message += " of the model, and a rule's name has no angle brackets"
                    raise self.source.error(message, start_of(token), UnsupportedError)
            yield [piece for token in statement for piece in _split_at_dots(token, defined)]

    def _define(self, head: Token, operator: Token, definition: Definition) -> None:
        """XGrammar puts attributes before the `::=`. A capture changes no sentence."""
        for name in re.findall(r'(\w+)(?:\s*=\s*(?:"[^"]*"|[^,\]]*))?', operator):
            if name == "lazy":
                definition = replace(definition, body=shortest(definition.body))
            elif name != "capture":
                message = f"the attribute '{name}' is not supported"
                raise self.source.error(message, start_of(operator), UnsupportedError)
        super()._define(head, operator, definition)

    def literal(self, parts: list[Token]) -> Expr:
        self._warn_of_long_hex(parts[0])
        return literal(self.unescape(parts[0], _ESCAPE, _escape_value))

    def any_char(self, _: list[Token]) -> Expr:
        return tree.chars(ANY)

    def char_class(self, parts: list[Token]) -> Expr:
        self._warn_of_long_hex(parts[0])
        return self.class_of(parts[0], f"{_ESCAPE}|.", _code_point)

    def token_reference(self, parts: list[Token]) -> Expr:
        return read_token_reference(parts[0], self.source)

    def macro(self, parts: list[Any]) -> Expr:
        return expand_macro(parts[0], parts[1:], self.source)

    def named_argument(self, parts: list[Any]) -> dict[str, Any]:
        return {str(parts[0]): parts[1]}

    def text_argument(self, parts: list[Token]) -> str:
        return self.unescape(parts[0], _ESCAPE, _escape_value).decode()

    def tuple_argument(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts)

    def _warn_of_long_hex(self, token: Token) -> None:
        for found in _LONG_HEX.finditer(token):
            if found[1]:
                message = f"{found[1][:4]} ends after two digits, as in llama.cpp; XGrammar would"
                self.warn(
                    f"{message} read on, so write \\u and four", start_of(token) + found.start()
                )


def _split_at_dots(token: Token, defined: set[str]) -> list[Token]:
    """XGrammar's names may hold dots. Where no rule has the name, a dot is any character."""
    if token.type != "NAME" or "." not in token or token in defined:
        return [token]
    pieces = list(re.finditer(r"\.|[^.]+", token))
    if len(pieces) > 2 and not all(piece[0] in defined for piece in pieces if piece[0] != "."):
        return [token]
    return [
        Token("MARK" if p[0] == "." else "NAME", p[0], start_of(token) + p.start()) for p in pieces
    ]

"""llama.cpp's GBNF. A rule runs to the next `name ::=`, so line breaks may fall anywhere."""

import re

from lark import Token

from gramdec.errors import UnsupportedError
from gramdec.syntax import tree
from gramdec.syntax.charset import ANY, charset, complement
from gramdec.syntax.reader import BOUNDS, Reader, start_of, utf8
from gramdec.syntax.tree import Expr

_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_SIMPLE_ESCAPES = {"t": "\t", "r": "\r", "n": "\n"} | {c: c for c in "\\\"'[]-^/"}


def _code_point(spelling: str) -> int | None:
    if len(spelling) == 1:
        return ord(spelling)
    if len(spelling) == 2:
        return ord(_SIMPLE_ESCAPES[spelling[1]]) if spelling[1] in _SIMPLE_ESCAPES else None
    value = int(spelling[2:], 16)
    return value if value <= ANY[-1][1] else None


def _escape_value(escape: str) -> bytes | None:
    value = _code_point(escape)
    return None if value is None else utf8(value)


class GbnfReader(Reader):
    example = 'name ::= "text" other'
    syntax = rf"""
        start: rule+
        rule: HEAD "::=" choice
        choice: concat ("|" concat)*
        concat: term*
        ?term: atom | term OPERATOR -> postfix
        ?atom: NAME -> reference
            | STRING -> literal
            | CLASS -> char_class
            | TOKEN -> token_reference
            | "." -> any_char
            | "(" choice ")"
        HEAD.2: /[\w-]++(?=\s*+::=)/
        NAME: /[\w-]+/
        STRING: /"(\\.|[^"\\])*+"/
        CLASS: /\[(\\.|[^\]\\])*+\]/
        TOKEN: /!?<[^>\s]*>/
        OPERATOR: /[?*+]|{BOUNDS}/
        %ignore /#[^\n]*/
        %ignore /\s+/
    """

    def literal(self, parts: list[Token]) -> Expr:
        data = self.unescape(parts[0], _ESCAPE, _escape_value)
        return tree.Literal(data) if data else tree.EMPTY

    def any_char(self, _: list[Token]) -> Expr:
        return tree.chars(ANY)

    def char_class(self, parts: list[Token]) -> Expr:
        (token,) = parts
        negated = token[1] == "^"
        ranges = []
        for member in _MEMBER.finditer(token, 1 + negated, len(token) - 1):
            low, high = _code_point(member[1]), _code_point(member[2] or member[1])
            offset = start_of(token) + member.start()
            if low is None or high is None:
                escape = member[1] if low is None else member[2]
                raise self.source.error(f"'{escape}' is not a valid escape", offset)
            if low > high:
                raise self.source.error(f"the range {member[0]} runs backwards", offset)
            ranges.append((low, high))
        return tree.chars(complement(charset(ranges)) if negated else charset(ranges))

    def token_reference(self, parts: list[Token]) -> Expr:
        message = f"the token reference {parts[0]} is not supported; rules match text"
        raise self.source.error(message, start_of(parts[0]), UnsupportedError)

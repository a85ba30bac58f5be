"""Go-style EBNF, and the ISO and postfix spellings that do not clash with it."""

from lark import Token

from gramdec.syntax import tree
from gramdec.syntax.charset import charset
from gramdec.syntax.reader import BOUNDS, Reader, start_of, utf8
from gramdec.syntax.tree import Expr

_NAME = r"[^\W\d]\w*(-\w+)*"
_COMMENT = r"\/\/[^\n]*|#[^\n]*|\/\*[\s\S]*?\*\/|\(\*[\s\S]*?\*\)"
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.)"
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\'\"", "\a\b\f\n\r\t\v\\'\"", strict=True))


def _escape_value(escape: str) -> bytes | None:
    if len(escape) == 2:
        return _SIMPLE_ESCAPES.get(escape[1], "").encode() or None
    if escape[1] in "uU":
        return utf8(int(escape[2:], 16))
    return bytes([int(escape[2:], 16) if escape[1] == "x" else int(escape[1:], 8)])


class EbnfReader(Reader):
    example = 'name = "text" other .'
    syntax = rf"""
        start: rule+
        rule: HEAD "=" choice STOP?
        choice: concat ("|" concat)*
        concat: (term (","? term)*)?
        ?term: atom | term OPERATOR -> postfix
        ?atom: NAME -> reference
            | STRING -> literal
            | STRING _THROUGH STRING -> range
            | "(" choice ")"
            | "[" choice "]" -> option
            | "{{" choice "}}" -> repetition
        HEAD.2: /{_NAME}(?=(?>\s|{_COMMENT})*+=)/
        NAME: /{_NAME}/
        STRING: /"(\\.|[^"\\\n])*+"|'(\\.|[^'\\\n])*+'|`[^`]*`/
        OPERATOR.2: /[?*+]|{BOUNDS}/
        _THROUGH.2: /…|\.\.\.?/
        STOP: /[.;]/
        COMMENT.3: /{_COMMENT}/
        %ignore COMMENT
        %ignore /\s+/
    """

    def _bytes(self, token: Token) -> bytes:
        if token[0] == "`":
            return self.unescape(token, r"\\", utf8)
        return self.unescape(token, _ESCAPE, _escape_value)

    def literal(self, parts: list[Token]) -> Expr:
        data = self._bytes(parts[0])
        return tree.Literal(data) if data else tree.EMPTY

    def range(self, parts: list[Token]) -> Expr:
        ends = [self._bytes(token) for token in parts]
        of_bytes = all(len(end) == 1 for end in ends) and max(ends) >= b"\x80"
        texts = [end.decode("latin-1" if of_bytes else "utf-8", "surrogateescape") for end in ends]
        for token, text in zip(parts, texts, strict=True):
            if len(text) != 1 or utf8(text) is None:
                message = "a range runs between two single characters, or between two bytes"
                raise self.source.error(message, start_of(token))
        low, high = map(ord, texts)
        if low > high:
            raise self.source.error("this range runs backwards", start_of(parts[0]))
        if of_bytes:
            return tree.choice(tree.Literal(bytes([byte])) for byte in range(low, high + 1))
        return tree.chars(charset([(low, high)]))

    def option(self, parts: list[Expr]) -> Expr:
        return tree.repeat(parts[0], 0, 1)

    def repetition(self, parts: list[Expr]) -> Expr:
        return tree.repeat(parts[0], 0, None)

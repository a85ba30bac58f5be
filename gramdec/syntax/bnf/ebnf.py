"""Go-style EBNF, and the ISO and postfix spellings that do not clash with it."""

from typing import Any

from lark import Token

from gramdec.syntax import tree
from gramdec.syntax.bnf.reader import Reader
from gramdec.syntax.charset import charset
from gramdec.syntax.reading.elements import BOUNDS, counts, literal, utf8
from gramdec.syntax.reading.notation import Notation, start_of
from gramdec.syntax.tree import Expr

_DOUBLE, _SINGLE = (rf"{quote}(?:\\[^\n]|[^{quote}\\\n])*+" for quote in "\"'")
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.)"
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\'\"", "\a\b\f\n\r\t\v\\'\"", strict=True))


def _escape_value(escape: str) -> bytes | None:
    if len(escape) == 2:
        return _SIMPLE_ESCAPES.get(escape[1], "").encode() or None
    if escape[1] in "uU":
        return utf8(int(escape[2:], 16))
    return bytes([int(escape[2:], 16) if escape[1] == "x" else int(escape[1:], 8)])


class EbnfReader(Reader):
    title = "EBNF"
    notation = Notation(
        {
            "COMMENT": r"//[^\n]*|#[^\n]*|/\*.*?\*/|\(\*.*?\*\)",
            "NAME": r"[^\W\d]\w*+(?:-\w++)*+",
            "STRING": rf"""{_DOUBLE}"|{_SINGLE}'|`[^`]*+`""",
            "UNCLOSED": rf"{_DOUBLE}|{_SINGLE}|`.*|/\*.*|\(\*.*",
            "OPERATOR": rf"[?*+]|{BOUNDS}",
            "TIMES": r"[0-9]++\s*+\*",
            "THROUGH": r"…|\.\.\.?",
            "DEFINE": "=",
            "STOP": "[.;]",
            "MARK": r"[-|,()\[\]{}]",
        },
        """
        start: HEAD DEFINE choice STOP?
        choice: concat ("|" concat)*
        concat: (term (","? term)*)?
        ?term: factor | term "-" factor -> difference
        ?factor: item | TIMES item -> times
        ?item: atom | item OPERATOR -> postfix
        ?atom: NAME -> reference
            | STRING -> literal
            | STRING THROUGH STRING -> range
            | "(" choice ")"
            | "[" choice "]" -> option
            | "{" choice "}" -> repetition
        """,
        example='name = "text" other .',
        unsupported={"?": "a special sequence, ? ... ?,"},
    )

    def _bytes(self, token: Token) -> bytes:
        if token[0] == "`":
            return self.unescape(token, r"\\", utf8)
        return self.unescape(token, _ESCAPE, _escape_value)

    def literal(self, parts: list[Token]) -> Expr:
        return literal(self._bytes(parts[0]))

    def range(self, parts: list[Token]) -> Expr:
        del parts[1]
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

    def times(self, parts: list[Any]) -> Expr:
        operator, body = parts
        count = operator[:-1].strip()
        return tree.repeat(body, *counts(count, count, operator, self.source))

    def repetition(self, parts: list[Expr]) -> Expr:
        return tree.repeat(parts[0], 0, None)

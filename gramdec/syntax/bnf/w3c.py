"""W3C's EBNF (XML 1.0, section 6). It has no escapes: a character is itself, or `#xN`."""

import re
from collections.abc import Iterable, Iterator

from lark import Token

from gramdec.errors import UnsupportedError
from gramdec.syntax.bnf.reader import Reader
from gramdec.syntax.charset import LAST
from gramdec.syntax.reading.elements import BOUNDS, literal, utf8
from gramdec.syntax.reading.notation import Notation, start_of
from gramdec.syntax.tree import Expr

_CODE = "#x[0-9a-fA-F]++"
_NAME = r"[^\W\d]\w*+(?:[-.]\w++)*+"
PRODUCTION_NUMBER = r"\[[0-9]++[a-z]?\]"
_LIKE_AN_ESCAPE = re.compile(r"\\(?:[nrt\\]|[xuU][0-9a-fA-F]{2})")


def _code_point(spelling: str) -> int | None:
    value = ord(spelling) if len(spelling) == 1 else int(spelling[2:], 16)
    return value if value <= LAST else None


class W3cReader(Reader):
    title = "W3C's EBNF"
    notation = Notation(
        {
            # A production's number and its constraints say nothing about the text either.
            "COMMENT": rf"/\*.*?\*/|//[^\n]*|\[[ \t]*+(?i:wfc|vc):[^\[\]]*+\]"
            rf"|{PRODUCTION_NUMBER}(?=[ \t]*+{_NAME}\s*+::=)",
            "NAME": _NAME,
            "DEFINE": "::=",
            "STRING": r""""[^"\n]*+"|'[^'\n]*+'""",
            "CLASS": r"\[[^\]\n]++\]",
            "UNCLOSED": r"""["'\[][^\n]*|/\*.*""",
            "CODE": _CODE,
            "OPERATOR": rf"[?*+]|{BOUNDS}",
            "MARK": "[-|()]",
        },
        """
        start: HEAD DEFINE choice
        choice: concat ("|" concat)*
        concat: term*
        ?term: item | term "-" item -> difference
        ?item: atom | item OPERATOR -> postfix
        ?atom: NAME -> reference
            | STRING -> literal
            | CODE -> character
            | CLASS -> char_class
            | "(" choice ")"
        """,
        example="name ::= 'text' #x20 other",
        unsupported={"<": "BNF's <name>", "{": "ISO's repetition in braces"},
    )

    def would_be_escapes(self) -> Iterator[tuple[str, int]]:
        """Each `\\n` or the like that GBNF would take for one character, and its offset."""
        for token in self.notation.scan(self.source.text) if "\\" in self.source.text else ():
            if token.type in ("STRING", "CLASS") and (found := _LIKE_AN_ESCAPE.search(token)):
                yield found[0], start_of(token) + found.start()

    def _statements(self, names: list[str]) -> Iterable[list[Token]]:
        for escape, offset in self.would_be_escapes():
            message = f"{escape} is an escape only in GBNF (--format gbnf); here it is plain text"
            self.warn(message, offset)
        return super()._statements(names)

    def literal(self, parts: list[Token]) -> Expr:
        return literal(self.unescape(parts[0], r"\\", utf8))

    def character(self, parts: list[Token]) -> Expr:
        (token,) = parts
        if (data := utf8(int(token[2:], 16))) is None:
            raise self.source.error(f"{token[:20]} is not a character", start_of(token))
        return literal(data)

    def char_class(self, parts: list[Token]) -> Expr:
        (token,) = parts
        if token.startswith(("[http://", "[https://")):
            message = "a reference to another specification is not supported; write its rule out"
            raise self.source.error(message, start_of(token), UnsupportedError)
        return self.class_of(token, f"{_CODE}|.", _code_point)

"""What each stretch of a grammar's text is, for an editor to colour."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from gramdec.errors import GrammarError
from gramdec.syntax.bnf.dialects import RULE_FORMATS, reader_for
from gramdec.syntax.detect import detect_format
from gramdec.syntax.lark.statements import LARK, begins_definition
from gramdec.syntax.reading.notation import end_of, start_of
from gramdec.syntax.source import Source

_TOKEN_TYPES = {
    "definition": "HEAD",
    "name": "NAME RULE REFERENCE",
    "terminal": "TERMINAL",
    "string": "STRING",
    "pattern": "REGEXP CLASS",
    "token": "TOKEN",
    "number": "NUMBER CODE VALUE",
    "directive": "SCHEMA SUBSTRING OPTIONS NESTED DIRECTIVE",
    "comment": "COMMENT",
    "error": "UNCLOSED STRAY MISNAMED PROSE PARAMETRIC",
}
_KINDS = {type: kind for kind, types in _TOKEN_TYPES.items() for type in types.split()}
# JSON's pieces, and YAML's plain keys and comments.
_DATA = re.compile(
    r'(?P<definition>"(?:\\.|[^"\\\n])*+"(?=\s*+:)|(?<![\w$-])[\w$-]++(?=:\s))'
    r'|(?P<string>"(?:\\.|[^"\\\n])*+"?)|(?P<comment>(?<!\S)#.*)'
    r"|(?P<number>-?\b(?:\d[\d.eE+-]*+|true|false|null)\b)|(?P<operator>[][{}:,])"
)


class Span(NamedTuple):
    """Offsets in characters. A span may cover several lines."""

    start: int
    end: int
    kind: str


def colours(text: str, format: str | None = None, file: str | None = None) -> list[Span]:
    """In order and apart. Any text will do, however broken."""
    with suppress(GrammarError):
        format = format or detect_format(Source(text, file))
    if format == "regex":
        return [Span(0, len(text), "pattern")] if text else []
    if format in ("schema", "choices"):
        return _data_spans(text, 0, len(text))
    if format == "lark":
        return _lark_spans(text)
    # A text that reads in two dialects, or in none, gets the colours of the likeliest.
    format = format if format in RULE_FORMATS else "gbnf" if "::=" in text else "ebnf"
    return list(map(_span, reader_for(text, format or "").notation.scan(text)))


def _lark_spans(text: str) -> list[Span]:
    spans = []
    for before, token in pairwise([Token("NEWLINE", "", 0), *LARK.scan(text)]):
        start, end, kind = _span(token)
        may_be_head = before.type == "NEWLINE" or before in ("?", "!", "%override", "%extend")
        if kind in ("name", "terminal") and may_be_head and begins_definition(text, start):
            spans.append(Span(start, end, "definition"))
        elif kind == "directive" and (brace := token.find("{")) > 0:
            spans += [Span(start, start + brace, kind), *_data_spans(text, start + brace, end)]
        elif token.type != "NEWLINE":
            spans.append(Span(start, end, "directive" if token[0] == "%" else kind))
    return spans


def _span(token: Token) -> Span:
    return Span(start_of(token), end_of(token), _KINDS.get(token.type, "operator"))


def _data_spans(text: str, start: int, end: int) -> list[Span]:
    return [
        Span(*piece.span(), piece.lastgroup or "") for piece in _DATA.finditer(text, start, end)
    ]

"""What each stretch of a grammar's text is, for an editor to colour."""

import re
from typing import NamedTuple


class Span(NamedTuple):
    """Offsets in characters. A span may cover several lines."""

    start: int
    end: int
    kind: str


_PIECES = re.compile(r'(?P<string>"(?:\\.|[^"\\\n])*")|(?P<comment>(?:#|//).*)|(?P<name>\w+)')


def colours(text: str, format: str | None = None, file: str | None = None) -> list[Span]:
    """In order and apart. Any text will do, however broken."""
    return [Span(*piece.span(), piece.lastgroup or "") for piece in _PIECES.finditer(text)]

"""A text that is being parsed: its characters, bytes and lines."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from lark import Token
from lark.tree import Meta


class Text:
    """Offsets count characters, unless they are called bytes."""

    def __init__(self, characters: str, origin: int = 0, lines: list[int] | None = None) -> None:
        """For a part of a text: where it begins in the whole, and where the whole's lines do."""
        self.characters = characters
        self.data = characters.encode(errors="surrogatepass")
        self._origin = origin
        self._line_starts = lines or [0, *(found.end() for found in re.finditer("\n", characters))]

    def part(self, start: int, end: int) -> "Text":
        """Its tokens and nodes still get their places in the whole."""
        return Text(self.characters[start:end], self._origin + start, self._line_starts)

    @cached_property
    def byte_at(self) -> list[int]:
        widths = (len(one.encode(errors="surrogatepass")) for one in self.characters)
        return [0, *accumulate(widths)]

    @cached_property
    def offset_at(self) -> dict[int, int]:
        """For each byte at which a character begins, and for the end."""
        return {byte: offset for offset, byte in enumerate(self.byte_at)}

    def token(self, type: str, start: int, end: int) -> Token:
        value, start, end = self.characters[start:end], self._origin + start, self._origin + end
        places = *self._line_and_column(start), *self._line_and_column(end)
        return Token(type, value, start, *places, end)

    def mark(self, meta: Meta, start: int, end: int) -> None:
        start, end = self._origin + start, self._origin + end
        meta.empty, meta.start_pos, meta.end_pos = False, start, end
        meta.line, meta.column = self._line_and_column(start)
        meta.end_line, meta.end_column = self._line_and_column(end)

    def _line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

"""The grammar's source, with the active rule highlighted."""

import re
from bisect import bisect_right
from pathlib import PurePath

from rich.text import Text

from gramdec.decode.detail import GrammarText

from ..look import BLUE, FAINT, GREEN, PLAIN, SELECTED, defused, label, wrapped
from .rows import Rows

# Enough for every dialect, since it only colours.
_SYNTAX = re.compile(
    r"""(?P<literal>"(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])*')"""
    r"|(?P<comment>(?:^|\s)(?://|#).*)|(?P<name>^[?!]?[\w-]+(?=[\s.\d]*[:=]))"
)
_COLOURS = {"literal": GREEN, "comment": FAINT, "name": BLUE}
_LONGEST_COLOURED_LINE = 1000


def grammar_name(grammar: GrammarText) -> str:
    return PurePath(grammar.file).name if grammar.file else grammar.format or "grammar"


class SourcePane(Rows):
    def __init__(self) -> None:
        super().__init__("Grammar")
        self._text = ""
        self._span: tuple[int, ...] = ()
        self._wrapped_at = 0
        # For each row: its offset in the text, its line's number and text, and its part of that.
        self._rows: list[tuple[int, int, str, slice]] = []

    def show(self, grammar: GrammarText, span: tuple[int, ...]) -> None:
        self.border_subtitle = label(grammar_name(grammar))
        if grammar.text != self._text:
            self._text, self._wrapped_at = grammar.text, 0
        if span != self._span or not self._wrapped_at:
            self._span = span
            self.arrange_rows()

    def arrange_rows(self) -> None:
        if self.size.width and self._wrapped_at != self.room:
            self._wrap()
        start, end = self._active
        first, last = (
            max(bisect_right(self._rows, offset, key=lambda row: row[0]) - 1, 0)
            for offset in (start, end - 1)
        )
        self.set_rows(len(self._rows), first, last + 1)

    def row(self, number: int) -> Text:
        offset, line_number, line, part = self._rows[number]
        text = Text(line[part], PLAIN)
        for match in _SYNTAX.finditer(line) if len(line) < _LONGEST_COLOURED_LINE else ():
            start, end = (max(at - part.start, 0) for at in match.span())
            text.stylize(_COLOURS[match.lastgroup or ""], start, end)
        start, end = (max(at - offset, 0) for at in self._active)
        text.stylize(f"bold {SELECTED}", start, end)
        is_active = start < end and start <= len(text)
        return Text.assemble(
            (f"{'' if part.start else line_number:>{self._digits}}", BLUE if is_active else FAINT),
            ("▌" if is_active else " ", BLUE),
            text,
        )

    @property
    def _active(self) -> tuple[int, int]:
        return (self._span[0], self._span[-1]) if self._span else (0, 0)

    def _wrap(self) -> None:
        lines = self._text.removesuffix("\n").replace("\t", " ").split("\n")
        self._digits = len(str(len(lines)))
        self._rows, self._wrapped_at, offset = [], self.room, 0
        for number, line in enumerate(map(defused, lines), 1):
            start = 0
            for part in wrapped(line, self.room - self._digits - 1) or [""]:
                self._rows.append((offset + start, number, line, slice(start, start + len(part))))
                start += len(part)
            offset += len(line) + 1

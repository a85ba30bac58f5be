"""One error or warning, with its place."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from gramdec.errors import GrammarError
from gramdec.syntax.source import Source
from gramdec.text import line_and_column


@dataclass(frozen=True)
class Finding:
    """`line` and `column` count from 1, in `file`, which may be one that the grammar imports."""

    severity: Literal["error", "warning"]
    message: str
    file: str | None
    line: int | None
    column: int | None
    # As the command line prints it: with its place and, for an error, the line and a caret.
    text: str

    def __str__(self) -> str:
        return self.text

    @classmethod
    def of_error(cls, error: GrammarError) -> Finding:
        return cls("error", error.message, error.file, error.line, error.column, str(error))

    @classmethod
    def at(cls, source: Source, offset: int, message: str) -> Finding:
        """A warning."""
        place = line_and_column(source.text, offset)
        return cls("warning", message, source.file, *place, source.warning(message, offset))

    @classmethod
    def of_warning(cls, text: str, source: Source) -> Finding:
        """From a line that `Source.warning` made, or one without a place."""
        if found := re.fullmatch(r"(?:(.*?):)??(\d+):(\d+): (.*)", text, re.DOTALL):
            return cls("warning", found[4], found[1], int(found[2]), int(found[3]), text)
        message = text.removeprefix(f"{source.file}: ")
        return cls("warning", message, source.file, None, None, text)

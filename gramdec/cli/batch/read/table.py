"""CSV and TSV as people save them: which rows hold data, and whether they fit the header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gramdec.cli.batch.read.cells import TableRow, all_rows
from gramdec.cli.batch.read.header import SEPARATORS, find_header
from gramdec.cli.batch.read.template import listed
from gramdec.errors import GramdecError

_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
# For a lone column, each of whose lines is one cell. No text holds it.
_NO_SEPARATOR = "\0"
_MARKDOWN_RULE = re.compile(r"\s*(:?-+:?)?\s*")


class Table(NamedTuple):
    """Every row has as many cells as the header."""

    separator: str
    header: TableRow
    rows: list[TableRow]
    has_title: bool
    # The lines that repeat the header, as in joined files.
    repeats: list[int]


def read_table(text: str, name: str, wanted: Sequence[str], usual: str) -> Table:
    """`wanted` are the columns that the header should have, and `usual` the likeliest separator."""
    separators = sorted(SEPARATORS, key=lambda separator: separator != usual)
    if named := _NAMED_SEPARATOR.match(text):
        text, separators = text[named.end() :], [named[1]]
    if not (guess := find_header(text, separators, wanted)):
        raise GramdecError(f"{name} holds no rows")
    is_lone = len(guess.header.cells) == 1
    separator = _NO_SEPARATOR if is_lone else guess.separator
    every = all_rows(text, separator, guess.is_spaced, name, guess.header)
    header, *below = [row for row in every if row.line >= guess.header.line]
    if not wanted:
        _check_header(header, below, name)
    repeats = _repeats(header, every, name)
    rows = [row for row in below if row.line not in repeats and not _is_markdown(row, separator)]
    for row in rows:
        if row.width > len(header.cells):
            raise GramdecError(
                f"{name}:{row.line}: this row has {row.width} cells, and the header on line"
                f" {header.line} only {len(header.cells)}; put a cell that holds {separator!r} in"
                " double quotes" + ("" if wanted else ", or name the columns in --template")
            )
    width = max(row.width for row in [header, *rows])
    header, *rows = [TableRow(line, (c + [""] * width)[:width]) for line, c in [header, *rows]]
    has_title = every[0].line < header.line
    return Table(separators[0] if is_lone else separator, header, rows, has_title, sorted(repeats))


def _repeats(header: TableRow, rows: list[TableRow], name: str) -> set[int]:
    """The lines of those that repeat the header. Under another header, cells would be misread."""
    if header.width == 1:  # Its name may well be a cell's text, in other letters.
        return {row.line for row in rows if row.line > header.line and row.cells == header.cells}
    names, lines = _names(header), set()
    known = set(names) - {""}
    for row in rows:
        own = _names(row)
        if own == names and row.line > header.line:
            lines.add(row.line)
        elif own != names and 1 < len(shared := known.intersection(own)) > row.filled / 2:
            raise GramdecError(
                f"{name}:{row.line}: this row names {listed(sorted(shared))} as the header on line"
                f" {header.line} does, but its columns differ; give each table a file of its own"
            )
    return lines


def _names(row: TableRow) -> list[str]:
    return [cell.strip().casefold() for cell in row.cells[: row.width]]


def _is_markdown(row: TableRow, separator: str) -> bool:
    """A table that was pasted from a chat has a rule under its header, and ends with a fence."""
    is_rule = separator == "|" and all(map(_MARKDOWN_RULE.fullmatch, row.cells))
    return is_rule or (row.width == 1 and row.cells[0].strip() == "```")


def _check_header(header: TableRow, below: list[TableRow], name: str) -> None:
    """With no template to go by, neither a title nor a row of data must pass for the header."""
    lines = [row.line - header.line for row in below[:2]]
    if header.width == 1 and lines[1:] and 1 < lines[0] == lines[1] - 1:
        raise GramdecError(
            f"{name}:{header.line}: an empty row follows, so this may be a title or the header;"
            " name the column in --template"
        )
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if not all(any(map(str.isalpha, cell)) for cell in cells):
        raise GramdecError(
            f"{name}:{header.line}: this does not look like a header: {listed(cells)};"
            " add one, or name its columns in --template"
        )

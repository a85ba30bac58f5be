"""CSV and TSV as people save them: finds the separator and the header, and checks each row."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from gramdec.cli.batch.read.template import column_key, listed
from gramdec.cli.batch.rows import distinct
from gramdec.errors import GramdecError

_SEPARATORS = ",;\t|"
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
# The header is looked for among so many of the first rows that are not empty.
_OPENING_ROWS = 50


class TableRow(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def width(self) -> int:
        """Up to its last cell that is not empty."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


class Table(NamedTuple):
    """Every row has as many cells as the header."""

    separator: str
    header: TableRow
    rows: list[TableRow]
    has_title: bool


class _Guess(NamedTuple):
    """Where the header would be under one separator, and what speaks for that, weightiest first."""

    merits: tuple[int, ...]
    separator: str
    header: TableRow


def read_table(text: str, name: str, wanted: Sequence[str], usual: str) -> Table:
    """`wanted` are the columns that the header should have, and `usual` the likeliest separator."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    separators = sorted(_SEPARATORS, key=lambda separator: separator != usual)
    if named := _NAMED_SEPARATOR.match(text):
        text, separators = text[named.end() :], [named[1]]
    guesses = [guess for separator in separators if (guess := _guess(text, separator, wanted))]
    if not guesses:
        raise GramdecError(f"{name} holds no rows")
    _, separator, spaced = max(guesses, key=lambda guess: guess.merits)
    # Only where the header has a space after each separator is that no part of a cell.
    first_line = text.split("\n", spaced.line)[spaced.line - 1]
    is_spaced = first_line.count(f"{separator} ") >= max(spaced.width - 1, 1)
    every = list(_rows(text, separator, is_spaced, name, strict_from=spaced.line))
    header, *below = [row for row in every if row.line >= spaced.line]
    if not wanted:
        _check_names(header, name)
    # Joined files repeat the header, and a table pasted from a chat ends with a fence.
    rows = [row for row in below if _keys(row) not in (_keys(header), ["```"])]
    for row in rows:
        if row.width > len(header.cells):
            raise GramdecError(
                f"{name}:{row.line}: this row has {row.width} cells, and the header on line"
                f" {header.line} only {len(header.cells)}; put a cell that holds"
                f" {separator!r} in double quotes"
            )
    width = max(row.width for row in [header, *rows])
    header, *rows = [TableRow(line, (c + [""] * width)[:width]) for line, c in [header, *rows]]
    return Table(separator, header, rows, has_title=every[0].line < header.line)


def _guess(text: str, separator: str, wanted: Sequence[str]) -> _Guess | None:
    rows = list(islice(_rows(text, separator, is_spaced=True), _OPENING_ROWS))
    if not rows:
        return None
    keys = {column_key(name) for name in wanted or ["prompt"]}

    def named(row: TableRow) -> int:
        return len(keys & {column_key(name) for name in distinct(row.cells)})

    usual_width, fullest = median_high(row.width for row in rows), max(row.filled for row in rows)
    # A title fills few cells. A header may leave its first empty, above a column of row numbers.
    spanning = (
        row
        for row in rows
        if row.width >= usual_width and row.filled + (not row.cells[0].strip()) > fullest / 2
    )
    header = max(rows, key=lambda row: (named(row), row.filled))
    if not named(header):
        header = next(spanning, rows[0])
    below = [row for row in rows if row.line > header.line]
    if header.width > 1:
        alike = [row for row in below if header.width <= len(row.cells) <= len(header.cells)]
        fits = 2 * len(alike) >= len(below)
    else:  # A lone column, whose text may hold the other separators.
        is_unsplit = not named(header) and any(other in header.cells[0] for other in _SEPARATORS)
        fits = not is_unsplit and all(row.width == 1 for row in below)
    merits = named(header), fits, header.width > 1, -header.line, header.width
    return _Guess(merits, separator, header)


def _rows(
    text: str, separator: str, is_spaced: bool, name: str = "", strict_from: int | None = None
) -> Iterator[TableRow]:
    """Those that are not empty. From the line `strict_from` on, a stray quote is an error."""
    lines, before = io.StringIO(text), 0
    for is_strict in (False, True):
        reader = csv.reader(
            lines, delimiter=separator, skipinitialspace=is_spaced, strict=is_strict
        )
        while (line := before + reader.line_num + 1) != strict_from or is_strict:
            try:
                row = TableRow(line, next(reader))
            except StopIteration:
                return
            except csv.Error as error:
                problem = "never ends" if "end of data" in str(error) else "goes on after its end"
                raise GramdecError(
                    f"{name}:{line}: a cell in double quotes {problem};"
                    ' within such a cell, write each " twice'
                ) from None
            if row.filled:
                yield row
        before = reader.line_num


def _keys(row: TableRow) -> list[str]:
    return [column_key(cell) for cell in row.cells[: row.width]]


def _check_names(header: TableRow, name: str) -> None:
    """With no template to go by, a row of data must not pass for the header, and be lost."""
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if not all(any(map(str.isalpha, cell)) for cell in cells):
        raise GramdecError(
            f"{name}:{header.line}: this does not look like a header: {listed(cells)};"
            " add one, or name its columns in --template"
        )

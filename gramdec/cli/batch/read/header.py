"""Finds a table's separator and its header. In doubt, no row is given up as a title."""

import re
from collections.abc import Sequence
from itertools import dropwhile, islice
from statistics import median_high
from typing import NamedTuple

from gramdec.cli.batch.read.cells import TableRow, split_rows
from gramdec.cli.batch.read.template import column_key
from gramdec.cli.batch.rows import distinct

SEPARATORS = ",;\t|"
# The header is looked for among so many of the first rows that are not empty.
_OPENING_ROWS = 50
_MOST_TITLE_ROWS = 3


class Guess(NamedTuple):
    """Where the header would be under one separator, and what speaks for that, weightiest first."""

    merits: tuple[int, ...]
    separator: str
    header: TableRow
    # Whether a space follows each of the header's separators, and so is no part of a cell.
    is_spaced: bool


def find_header(text: str, separators: Sequence[str], wanted: Sequence[str]) -> Guess | None:
    """`wanted` are the columns that it should have. The likeliest separator comes first."""
    guesses = (guess for separator in separators if (guess := _guess(text, separator, wanted)))
    return max(guesses, key=lambda guess: guess.merits, default=None)


def _guess(text: str, separator: str, wanted: Sequence[str]) -> Guess | None:
    rows = list(islice(split_rows(text, separator, is_spaced=True), _OPENING_ROWS))
    if not rows:
        return None
    rows = list(dropwhile(_is_remark, rows)) or rows
    lines = text.split("\n", rows[-1].line)
    keys = {column_key(name) for name in wanted or ["prompt"]}

    def named(row: TableRow) -> int:
        return len(keys & {column_key(name) for name in distinct(row.cells)})

    def is_spaced(row: TableRow) -> bool:
        return lines[row.line - 1].count(f"{separator} ") >= max(row.width - 1, 1)

    header = max(rows, key=lambda row: (named(row), row.filled))
    if not (named(header) and (wanted or _is_short_title(rows[: rows.index(header)]))):
        header = _first_spanning(rows)
        if len(rows[0].cells) == 1 and is_spaced(header) and not named(header):
            header = rows[0]  # A lone column of prose, and no title.
    below = [row for row in rows if row.line > header.line]
    if header.width > 1:
        alike = [row for row in below if header.width <= len(row.cells) <= len(header.cells)]
        fits = 2 * len(alike) >= len(below)
    else:  # A lone column, whose text may hold the other separators.
        is_unsplit = not named(header) and any(other in header.cells[0] for other in SEPARATORS)
        fits = not is_unsplit and all(row.width == 1 for row in below)
    merits = named(header), fits, header.width > 1, -header.line, header.width
    return Guess(merits, separator, header, is_spaced(header))


def _first_spanning(rows: list[TableRow]) -> TableRow:
    """The first that is as wide as the table, unless the rows above it look like a table too."""
    usual_width, fullest = median_high(row.width for row in rows), max(row.filled for row in rows)
    for index, row in enumerate(rows):
        # A title fills few cells. A header may leave its first empty, above the rows' numbers.
        if row.width >= usual_width and row.filled + (not row.cells[0].strip()) > fullest / 2:
            above = rows[:index]
            is_set_apart = bool(above) and row.line > above[-1].line + 1
            is_padded = all(len(other.cells) >= row.width for other in above)
            if is_set_apart or is_padded or _is_short_title(above):
                return row
            return next((other for other in above if other.filled > 1), above[0])
    return rows[0]


def _is_remark(row: TableRow) -> bool:
    """A comment, or a Markdown fence. `# of items` is a name."""
    return row.filled == 1 and bool(re.match("```|# (?!of )", row.cells[0]))


def _is_short_title(rows: list[TableRow]) -> bool:
    return len(rows) <= _MOST_TITLE_ROWS and all(row.filled == 1 for row in rows)

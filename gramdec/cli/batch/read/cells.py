"""Splits a table's text into rows of cells, under a given separator."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from gramdec.errors import GramdecError


class TableRow(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def width(self) -> int:
        """Up to its last cell that is not empty."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


def split_rows(
    text: str, separator: str, is_spaced: bool, name: str = "", strict_from: int | None = None
) -> Iterator[TableRow]:
    """Those that are not empty. From the line `strict_from` on, a stray quote is an error."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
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
            if row.width:
                yield row
        before = reader.line_num


def all_rows(
    text: str, separator: str, is_spaced: bool, name: str, header: TableRow
) -> list[TableRow]:
    """Programs write TSV without quoting, so there a quote that breaks or joins rows is text."""
    lines = []
    if separator == "\t" and '"' in text:
        numbered = enumerate(text.split("\n"), 1)
        lines = [TableRow(n, line.split("\t")) for n, line in numbered if line.strip()]
    widths = {len(row.cells) for row in lines if row.line >= header.line}
    is_row_a_line = widths == {len(header.cells)}
    try:
        rows = list(split_rows(text, separator, is_spaced, name, strict_from=header.line))
    except GramdecError:
        if is_row_a_line:
            return lines
        raise
    joins_rows = is_row_a_line and any("\n" in cell for row in rows for cell in row.cells)
    return lines if joins_rows else rows

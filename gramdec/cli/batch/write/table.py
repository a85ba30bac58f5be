"""Output as CSV or TSV: the input's columns, the answer's, and then how each row ended."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from gramdec.cli.batch.rows import Input, Row, distinct
from gramdec.cli.batch.write.columns import Path
from gramdec.cli.batch.write.file import CannotResumeError, Outcome, Stored
from gramdec.cli.records import UNSURE, Record
from gramdec.schema.read.pointer import steps

_MARK = "\ufeff"
_LINE_END = "\r\n"
_LAST_COLUMNS = ("finish_reason", "remark", "digest")
_DIGEST = re.compile("[0-9a-f]{12}-[0-9a-f]{12}")
_BEGINS_A_FORMULA = re.compile(r"[\s\x00-\x1f\u200b\ufeff]*[-=+@＝＋－＠]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?")
# Some spreadsheets split at all of these separators, and what follows one could be a formula.
_NEEDS_QUOTES = re.compile(rf'["\r\n]|[,;\t](?:{_BEGINS_A_FORMULA.pattern})')


class _Number(float):
    """Keeps its spelling, and so all of its digits."""

    spelling: str

    @classmethod
    def parse(cls, spelling: str) -> Self:
        number = cls(spelling)
        number.spelling = spelling
        return number


class Table:
    """`paths` are the fields of a JSON answer; without them the answer is one text."""

    def __init__(
        self,
        given: Input,
        separator: str,
        paths: list[Path] | None,
        has_confidence: bool,
        labels: Sequence[str],
    ) -> None:
        self._rows, self._layout = given["rows"], given["layout"]
        self._separator = separator
        self._is_json, self._paths = paths is not None, paths or [()]
        self._has_confidence, self._labels = has_confidence, labels
        self._keys = list(dict.fromkeys(key for row in self._rows for key in _own(row)))
        header = self._layout["header"] if self._layout else [_cell(key) for key in self._keys]
        added = []
        for path in self._paths:
            name = ".".join(path) if path else "answer"
            added += [name, f"{name}.confidence"] if has_confidence else [name]
        self._confidences = [len(header) + n for n in range(1, len(added), 2) if has_confidence]
        added += [*(f"{label}.probability" for label in labels), *_LAST_COLUMNS]
        self._header = [*header, *map(_cell, distinct([*header, *added])[len(header) :])]

    def header(self) -> str:
        is_marked = self._layout and self._layout["has_byte_order_mark"]
        return _MARK * bool(is_marked) + self._line(self._header)

    def row(self, index: int, record: Record, digest: str) -> str:
        cells, remark = self._answer(record)
        shares = record.get("probabilities", {})
        cells += [_probability(shares.get(label)) for label in self._labels]
        ending = [record["finish_reason"], _cell(remark), digest]
        return self._line([*self._input_cells(index), *cells, *ending])

    def _input_cells(self, index: int) -> list[str]:
        """A sheet's own cells stay as they are. Other text must not become a formula in one."""
        own = _own(self._rows[index])
        return [own[key] if self._layout else _cell(own.get(key)) for key in self._keys]

    def _answer(self, record: Record) -> tuple[list[str], str]:
        """The cells of the fields, and a remark."""
        blank = [""] * len(self._paths) * (1 + self._has_confidence)
        if record["finish_reason"] not in ("complete", "closed"):
            return blank, record.get("error") or record.get("text", "")
        value = text = record["text"]
        try:
            value = json.loads(text, parse_float=_Number.parse) if self._is_json else text
        except (ValueError, RecursionError):  # Beyond what Python reads.
            return blank, text
        cells, closed = [], []
        for path, fields in self._by_column(record.get("fields", {})).items():
            cells.append(_cell(_take(value, path)))
            if self._has_confidence:
                cells.append(_probability(min((f["confidence"] for f in fields), default=None)))
            if path and any(field["closed"] for field in fields):
                closed.append(".".join(path))
        remarks = [f"cut short: {', '.join(closed)}"] if closed else []
        if self._paths != [()] and (rest := _without_empty(value)) not in ({}, None):
            remarks.append(f"without a column: {json.dumps(rest, ensure_ascii=False)}")
        return cells, "; ".join(remarks)

    def _by_column(self, fields: dict[str, Record]) -> dict[Path, list[Record]]:
        """A list has several. A null above a column stands for it too."""
        columns: dict[Path, list[Record]] = {path: [] for path in self._paths}
        above: dict[Path, Record] = {}
        for pointer, field in fields.items():
            keys = tuple(steps(pointer))
            if holders := [path for path in _beginnings(keys) if path in columns]:
                columns[holders[0]].append(field)
            else:
                above[keys] = field
        for path, own in columns.items():
            own += [above[keys] for keys in _beginnings(path) if keys in above]
        return columns

    def _line(self, cells: Iterable[str]) -> str:
        return self._separator.join(map(self._quoted, cells)) + _LINE_END

    def _quoted(self, cell: str) -> str:
        is_plain = self._separator not in cell and not _NEEDS_QUOTES.search(cell)
        return cell if is_plain else '"' + cell.replace('"', '""') + '"'

    def stored(self, lines: Iterable[bytes]) -> Iterator[Stored]:
        for index, (line, cells, text, size) in enumerate(self._read(lines), -1):
            is_ended = text.endswith("\n") and cells is not None
            if index < 0:
                if not is_ended and _agree(text, self._line(self._header)):
                    return
                if cells != self._header:
                    raise CannotResumeError(line, "these are not the columns that this run writes")
            elif cells and len(cells) == len(self._header) and _DIGEST.fullmatch(cells[-1]):
                outcome = Outcome(cells[-3], any(_is_unsure(cells[n]) for n in self._confidences))
                missing = "" if is_ended else _LINE_END[text.endswith("\r") :]
                yield Stored(line, cells[-1], outcome, size, missing)
            elif is_ended or not self._is_torn(text, index):
                raise CannotResumeError(line, "this is not a row that gramdec batch wrote")

    def _is_torn(self, text: str, index: int) -> bool:
        """A quote that an edit left open would swallow the rows after it, and their digests."""
        if index >= len(self._rows) or re.search(f"{_DIGEST.pattern}\r?\n", text):
            return False
        return _agree(text, self._line([*self._input_cells(index), ""]).removesuffix(_LINE_END))

    def _read(self, lines: Iterable[bytes]) -> Iterator[tuple[int, list[str] | None, str, int]]:
        """Each row's line, cells (None if a quote is left open), text, and end in bytes."""
        taken, size = list[bytes](), 0

        def decoded() -> Iterator[str]:
            for number, line in enumerate(lines):
                taken.append(line)
                yield line.decode("utf-8" if number else "utf-8-sig", errors="ignore")

        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(decoded(), delimiter=self._separator, strict=True)
        while True:
            line = reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if "end of data" not in str(error):
                    raise CannotResumeError(line, "the rows have been edited") from None
                cells = None
            data, taken[:] = b"".join(taken), []
            size += len(data)
            yield line, cells, data.decode("utf-8-sig", errors="ignore"), size


def _own(row: Row) -> dict[str, Any]:
    return row["cells"] if "cells" in row else row["fields"]


def _cell(value: Any) -> str:
    """An apostrophe keeps a spreadsheet from taking a text for a formula."""
    if isinstance(value, str):
        is_formula = _BEGINS_A_FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value
    if isinstance(value, _Number):
        return value.spelling
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _probability(value: float | None) -> str:
    # With three decimals, a spreadsheet that expects commas would read thousands.
    return "" if value is None else f"{value:.4f}"


def _take(value: Any, path: Path) -> Any:
    """Removes it, so that what is left is what has no column."""
    for key in path[:-1]:
        value = value.get(key) if isinstance(value, dict) else None
    if not path:
        return value
    return value.pop(path[-1], None) if isinstance(value, dict) else None


def _without_empty(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    members = {key: _without_empty(member) for key, member in value.items()}
    return {key: member for key, member in members.items() if member not in ({}, None)}


def _beginnings(path: Path) -> Iterator[Path]:
    return (path[:length] for length in range(len(path) + 1))


def _agree(first: str, second: str) -> bool:
    """Whether one begins the other."""
    return first.startswith(second) or second.startswith(first)


def _is_unsure(cell: str) -> bool:
    try:
        return float(cell.replace(",", ".")) < UNSURE
    except ValueError:
        return False

"""Tells the kinds of input apart, and makes a prompt of each row."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from gramdec.cli.batch.read.lines import check_row, is_json, json_rows, plain_rows
from gramdec.cli.batch.read.table import Table, read_table
from gramdec.cli.batch.read.template import Template, column_key, listed
from gramdec.cli.batch.rows import Input, Layout, Row, distinct
from gramdec.errors import GramdecError
from gramdec.text import NOT_UNICODE, decoded, encoding_of, line_and_column

SEPARATORS_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
WORKBOOK_SUFFIXES = (".xls", ".xlsx", ".ods", ".numbers", ".parquet")
_IS_HIDDEN = re.compile(r"\.|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)


def read_file(
    data: bytes, name: str, template: Template | None = None, encoding: str | None = None
) -> Input:
    suffix = PurePath(name).suffix.lower()
    if suffix in WORKBOOK_SUFFIXES or data.startswith(b"PK\3\4"):
        raise GramdecError(f"{name}: this kind of file is not read; export it as CSV")
    text = _decoded(data, name, encoding)
    given = Input(rows=[], layout=None, notes=[])
    is_table = suffix in SEPARATORS_BY_SUFFIX
    if _is_json_row(text) if is_table else is_json(text, suffix):
        rows = json_rows(text, name)
        given["rows"] = _filled(rows, template, name) if template else list(map(check_row, rows))
    elif is_table or (template and set(map(column_key, template.columns)) != {"prompt"}):
        is_marked = bool(encoding) or encoding_of(data) != "utf-8"
        given = _table(text, name, template, SEPARATORS_BY_SUFFIX.get(suffix, "\t"), is_marked)
    else:
        given["rows"] = _filled(plain_rows(text), template, name) if template else plain_rows(text)
    if not given["rows"]:
        raise GramdecError(f"{name} holds no prompts")
    return given


def read_folder(
    folder: Path, template: Template | None, encoding: str | None, output: Path | None
) -> Input:
    """A row for each file, with the columns `file` and `text`."""
    template = (template or Template.for_all(["text"])).over(["file", "text"], str(folder))
    rows = []
    for path in sorted(_files(folder), key=_by_name_and_number):
        if output and output.exists() and path.samefile(output):
            if output.suffix.lower() not in (*SEPARATORS_BY_SUFFIX, ".jsonl"):
                raise GramdecError(f"{output} is an input of this run; give another --output")
            continue
        name = os.fsencode(path.relative_to(folder)).decode(errors="backslashreplace")
        row = Row(place=name, fields={}, cells={"file": name})
        try:
            text = _decoded(path.read_bytes(), name, encoding)
            rows.append(_with_prompt(row, template, {"file": name, "text": text}))
        except (GramdecError, OSError) as error:
            row["problem"] = getattr(error, "strerror", str(error).removeprefix(f"{name}:"))
            rows.append(row)
    if not rows:
        raise GramdecError(f"{folder} holds no files")
    return Input(rows=rows, layout=None, notes=[])


def _files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not _IS_HIDDEN.match(name)]
        paths = (Path(parent, name) for name in names if not _IS_HIDDEN.match(name))
        yield from filter(Path.is_file, paths)


def _by_name_and_number(path: Path) -> tuple[list[Any], str]:
    parts = re.split("([0-9]+)", path.as_posix().casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)


def _decoded(data: bytes, name: str, encoding: str | None) -> str:
    text, is_whole = decoded(data, encoding)
    bad = text.find("\0") if is_whole else len(text)
    if bad >= 0:
        line, column = line_and_column(text, bad)
        advice = f"{NOT_UNICODE}, or name its encoding, as in --encoding cp1252"
        problem = f"this is not {encoding} text" if encoding else advice
        if is_whole:
            problem = "a NUL character; remove it, or name the file's encoding in --encoding"
        raise GramdecError(f"{name}:{line}:{column}: {problem}")
    # Joined files keep each one's byte order mark, and DOS tools end a file with Ctrl-Z.
    return re.sub("(?m)^\ufeff+", "", text).removesuffix("\x1a")


def _is_json_row(text: str) -> bool:
    """Under a table's name. A table's cells may well hold JSON, but its header does not."""
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def _table(text: str, name: str, template: Template | None, usual: str, is_marked: bool) -> Input:
    table = read_table(text, name, template.columns if template else (), usual)
    columns, line = distinct(table.header.cells), table.header.line
    notes = _notes(table, name, template)
    uses = Counter(cell.strip() for cell in table.header.cells)
    repeated = {column_key(cell) for cell, count in uses.items() if count > 1}
    for column in template.columns if template else ():
        if column_key(column) in repeated:
            raise GramdecError(f"{name}:{line}: several columns are named '{column}'; rename one")
    template = (template or Template.for_all(columns)).over(columns, f"{name}:{line}")
    rows = []
    for line, values in table.rows:
        cells = dict(zip(columns, values, strict=True))
        rows.append(
            _with_prompt(Row(place=f"line {line}", fields={}, cells=cells), template, cells)
        )
    header, separator = table.header.cells, table.separator
    layout = Layout(header=header, separator=separator, has_byte_order_mark=is_marked)
    return Input(rows=rows, layout=layout, notes=notes)


def _notes(table: Table, name: str, template: Template | None) -> list[str]:
    """Says what was guessed, and what is left out."""
    notes, columns = [], distinct(table.header.cells)
    if table.has_title or not template:
        notes.append(f"the header is on line {table.header.line}: {listed(columns)}")
    if table.has_title:
        notes.append("what stands above it is taken for a title, and left out")
    if table.repeats:
        more = f" and {len(table.repeats) - 1} more" if table.repeats[1:] else ""
        notes.append(f"the header's repeat on line {table.repeats[0]}{more} is left out")
    if not template and len(asked := Template.for_all(columns).columns) < len(columns):
        notes.append(f"the model sees only {listed(asked)}; name other columns in --template")
    return [f"{name}: {note}" for note in notes]


def _filled(rows: list[Row], template: Template, name: str) -> list[Row]:
    """Under a template, the keys of JSON rows are columns, and none of them is a setting."""
    columns = list(dict.fromkeys(key for row in rows for key in row["fields"]))
    template = template.over(columns, name) if columns else template
    for row in rows:
        if "problem" not in row:
            cells = row["cells"] = row["fields"]
            row["fields"] = {"id": cells["id"]} if "id" in cells else {}
            _with_prompt(row, template, {key: _as_text(cells.get(key)) for key in template.columns})
    return rows


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _with_prompt(row: Row, template: Template, cells: Mapping[str, str]) -> Row:
    """A row whose named cells are all empty gets none."""
    row["sources"] = {name: cells[name] for name in template.columns}
    if any(cell.strip() for cell in row["sources"].values()):
        row["fields"]["prompt"] = template.fill(cells)
    return row

"""`gramdec grammars` and `gramdec models`."""

from typing import Annotated

import typer

from gramdec.bundled import bundled_grammars, find_bundled
from gramdec.catalogue import catalogue, default_alias
from gramdec.cli import console
from gramdec.errors import GramdecError
from gramdec.text import suggestion


def grammars(
    name: Annotated[str | None, typer.Argument(help="Print this grammar's text instead.")] = None,
) -> None:
    """List the bundled grammars."""
    if name is None:
        paths = bundled_grammars().values()
        first_lines = [path.read_text(encoding="utf-8").partition("\n")[0] for path in paths]
        _table([[p.name, line.lstrip("/ ")] for p, line in zip(paths, first_lines, strict=True)])
    elif path := find_bundled(name):
        console.write(path.read_text(encoding="utf-8"))
    else:
        raise GramdecError(f"no bundled grammar '{name}'{suggestion(name, bundled_grammars())}")


def models() -> None:
    """List the model aliases."""
    rows = []
    for alias, entry in catalogue().items():
        notes = [entry.about]
        notes += ["the default here"] * (alias == default_alias())
        notes += ["untested"] * (not entry.tested)
        rows.append([alias, entry.repo, "; ".join(notes)])
    _table(rows)


def _table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        console.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")

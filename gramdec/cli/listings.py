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


def models(
    inspect: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Show how this model thinks and calls tools. Only its tokenizer is fetched.",
        ),
    ] = None,
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Run code that comes with the tokenizer.")
    ] = False,
) -> None:
    """List the model aliases, or show a model's reply format."""
    if inspect is not None:
        _inspect(inspect, trust_remote_code)
        return
    rows = []
    for alias, entry in catalogue().items():
        notes = [entry.about]
        notes += ["the default here"] * (alias == default_alias())
        notes += ["untested"] * (not entry.tested)
        rows.append([alias, entry.repo, "; ".join(notes)])
    _table(rows)


def _inspect(model: str, trust_remote_code: bool) -> None:
    # Listings start without MLX.
    from gramdec.chat.description import describe
    from gramdec.engine.load import load_tokenizer

    topics = describe(load_tokenizer(model, trust_remote_code=trust_remote_code))
    _table(
        [
            ["" if index else topic, line]
            for topic, text in topics.items()
            for index, line in enumerate(text.split("\n"))
        ]
    )


def _table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        console.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")

"""Puts the commands together, and turns every expected failure into a message and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from gramdec.cli import console, grammar_commands, listings, run, serve
from gramdec.cli.batch.command import batch
from gramdec.cli.flags import with_flag_groups
from gramdec.errors import GramdecError
from gramdec.text import printable

_COMMANDS: list[Callable[..., None]] = [
    run.run,
    batch,
    serve.serve,
    grammar_commands.check,
    grammar_commands.sample,
    listings.grammars,
    listings.models,
]


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


def _with_bare_switches(parameters: list[Any]) -> list[Any]:
    """Typer's help puts `<bool>` after a flag that takes no value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def _show_version(wanted: bool) -> None:
    if wanted:
        console.write(f"gramdec {metadata.version('gramdec')}\n")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Grammar-constrained decoding for mlx-lm. Try: gramdec run --grammar json.ebnf"""


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Group,
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # The TUI registers itself, so that the core never imports it.
    plugged_in = [entry.load() for entry in metadata.entry_points(group="gramdec.commands")]
    for command in [*_COMMANDS, *plugged_in]:
        app.command(cls=_Command)(with_flag_groups(command))
    return app


def main() -> None:
    # Transformers advises installing torch, which gramdec has no use for.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    if isinstance(sys.stderr, io.TextIOWrapper):  # As results are, whatever the locale.
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app()(run.fill_in_bare_aligned(sys.argv[1:]), prog_name="gramdec")
    except GramdecError as error:
        console.say(f"error: {error}")
        sys.exit(console.WRONG_CALL)
    except OSError as error:
        place = printable(f"{error.filename}: ") if error.filename else ""
        console.say(f"error: {place}{error.strerror or error}")
        sys.exit(console.WRONG_CALL)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        console.status("")

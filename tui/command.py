"""`gramdec tui`: its flags. Every command imports this, so Textual and MLX come in late."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from gramdec.cli.flags import ConstraintFlags, DecodeFlags, ModelFlags, as_typed
from gramdec.errors import GramdecError


def tui(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    prompt: Annotated[
        str | None,
        typer.Option(
            "--prompt", "-p", help="The prompt; - reads standard input.", callback=as_typed
        ),
    ] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.", callback=as_typed)] = None,
    examples: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The examples; by default NAME.examples.jsonl."),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Open a trace; it needs no model.")
    ] = None,
    theme: Annotated[
        Literal["dark", "light"], typer.Option(envvar="GRAMDEC_THEME", help="The colours.")
    ] = "dark",
) -> None:
    """Write a grammar, and watch, step and steer a model under it."""
    from .app import GramdecApp
    from .opening import open_grammar, open_trace

    if replay:
        given = constraint, decode_flags, prompt, system
        if given != (ConstraintFlags(), DecodeFlags(), None, None):
            raise GramdecError("--replay takes the grammar, prompt and options from the trace")
        session, is_broken = open_trace(replay, model_flags, examples), False
    else:
        options = decode_flags.options()
        session, is_broken = open_grammar(
            constraint, model_flags, options, prompt, system, examples
        )
    _take_terminal()
    GramdecApp(session, theme, is_broken=is_broken).run_and_exit()


def _take_terminal() -> None:
    if not sys.stderr.isatty():  # Where Textual draws.
        raise GramdecError("tui needs a terminal; `gramdec run --trace FILE` records without one")
    if not sys.stdin.isatty():  # It held the prompt, and the keys are on the terminal.
        os.dup2(sys.stderr.fileno(), sys.stdin.fileno())

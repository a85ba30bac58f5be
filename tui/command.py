"""`gramdec tui`: its flags. Every command imports this, so Textual and MLX come in late."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gramdec.catalogue import default_alias, resolve_model
from gramdec.cli.flags import ConstraintFlags, DecodeFlags, ModelFlags, read_prompt
from gramdec.cli.prompts import built_in_prompt
from gramdec.cli.run import grammar_text
from gramdec.decode.detail import Setup
from gramdec.decode.trace import read_trace
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar


def tui(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", help="The prompt; - reads standard input.")
    ] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Open a trace; it needs no model.")
    ] = None,
) -> None:
    """Watch, step and steer a constrained decode."""
    from .app import GramdecApp
    from .player import Player

    resolve_model(model_flags.model)
    label = model_flags.model or default_alias()
    if replay:
        given = constraint, decode_flags, prompt, system
        if given != (ConstraintFlags(), DecodeFlags(), None, None):
            raise GramdecError("--replay takes the grammar, prompt and options from the trace")
        trace = read_trace(replay)
        if model_flags.model is None:
            player = Player(trace.setup, steps=trace.steps)
        else:
            player = Player(trace.setup, model_flags.load, steps=trace.steps, model_label=label)
    else:
        if not constraint.is_given:
            constraint = replace(constraint, grammar="json.ebnf")
        grammar = Grammar(constraint.compile())
        prompt = built_in_prompt(constraint.grammar) if prompt is None else read_prompt(prompt)
        text = grammar_text(constraint, grammar)
        setup = Setup(text, prompt, system, decode_flags.options(), label)
        player = Player(setup, model_flags.load, grammar=grammar)
    _take_terminal()
    GramdecApp(player).run_and_exit()


def _take_terminal() -> None:
    if not sys.stderr.isatty():  # Where Textual draws.
        raise GramdecError("tui needs a terminal; `gramdec run --trace FILE` records without one")
    if not sys.stdin.isatty():  # It held the prompt, and the keys are on the terminal.
        os.dup2(sys.stderr.fileno(), sys.stdin.fileno())

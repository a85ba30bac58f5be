"""`gramdec run`: its flags. The work is in `streaming`, which is slow to import."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from gramdec.catalogue import default_alias
from gramdec.cli import console
from gramdec.cli.flags import (
    ConstraintFlags,
    DecodeFlags,
    ModelFlags,
    as_typed,
    changed_fields,
    read_prompt,
    text_of,
)
from gramdec.cli.prompts import built_in_prompt
from gramdec.cli.weighing import weighing_options
from gramdec.engine import ranks
from gramdec.engine.trace.file import check_new_trace
from gramdec.engine.trace.records import GrammarText, Setup
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of


@ranks.only_first_speaks()
def run(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    positional: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROMPT]", help="The prompt; - reads standard input.", callback=as_typed
        ),
    ] = None,
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", help="The prompt, as a flag.", callback=as_typed)
    ] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.", callback=as_typed)] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each result and its figures as a JSON line.")
    ] = False,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Say how sure the model was of each field.")
    ] = False,
    n: Annotated[int, typer.Option("-n", min=1, help="How many samples; above 1, temp is 1.")] = 1,
    aligned: Annotated[
        Literal["exact", "asap"] | None,
        typer.Option(help="Sample without the mask's bias; alone, it means exact."),
    ] = None,
    max_attempts: Annotated[
        int | None, typer.Option(min=1, help="Cap the draws of --aligned.")
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Record each step in a new file, for tui --replay."),
    ] = None,
) -> None:
    """Generate text that follows a grammar."""
    if prompt is not None and positional is not None:
        raise GramdecError("give the prompt once, in quotes if it has spaces")
    prompt = positional if prompt is None else prompt
    grammar = constraint.load()
    ranks.require_same("the constraint", constraint.describe(grammar))
    options = decode_flags.options(default_temp=1.0 if aligned or n > 1 else 0.0)
    options["confidence"] = confidence
    labels = constraint.choice if confidence else None
    weighing = weighing_options(options) if labels and not (aligned or trace or n > 1) else None
    if aligned:
        _refuse_with_aligned(decode_flags, confidence)
    elif max_attempts is not None:
        raise GramdecError("--max-attempts goes with --aligned")
    if trace:
        if aligned or n > 1:
            raise GramdecError("--trace records one run, so it cannot go with -n or --aligned")
        ranks.from_first(partial(check_new_trace, trace))
    if prompt is None:
        prompt = built_in_prompt(constraint.grammar)
        console.say(f"no --prompt given; asking: {prompt}")
    else:
        prompt = ranks.from_first(partial(read_prompt, prompt))

    label = model_flags.model or default_alias()
    setup = Setup(grammar_text(constraint, grammar), prompt, system, options, label)
    with model_flags.engine() as engine:
        from gramdec.cli.streaming import Run

        job = Run(engine, setup, grammar, as_json)
        if labels and weighing is not None:
            raise typer.Exit(job.weighed(labels, weighing))
        if trace and ranks.is_first():
            raise typer.Exit(job.traced(trace))
        raise typer.Exit(job.aligned(n, aligned, max_attempts) if aligned else job.plain(n))


def grammar_text(flags: ConstraintFlags, grammar: Grammar) -> GrammarText:
    """The constraint as a text that can be stored, edited and compiled again."""
    automaton = automaton_of(grammar)
    if (text := text_of(automaton)) is None:
        return GrammarText(json.dumps(flags.choice, ensure_ascii=False, indent=2), format="choices")
    implied = "schema" if flags.schema else None if flags.grammar else "regex"
    file = automaton.source.file if automaton.source else None
    return GrammarText(text, file, flags.format or implied, flags.start, flags.schema_options)


def _refuse_with_aligned(flags: DecodeFlags, confidence: bool) -> None:
    for name in [*changed_fields(flags), *["confidence"] * confidence]:
        if name not in ("temp", "seed", "max_tokens", "draft", "raw", "show_schema"):
            flag = "no-close" if name == "close" else name.replace("_", "-")
            raise GramdecError(f"--{flag} cannot be combined with --aligned")


def fill_in_bare_aligned(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out. What is not a single word is a prompt."""
    following = [*arguments[1:], "-"]
    return [
        "--aligned=exact" if argument == "--aligned" and not after.isalpha() else argument
        for argument, after in zip(arguments, following, strict=False)
    ]

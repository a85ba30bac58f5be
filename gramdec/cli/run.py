"""`gramdec run`: its flags. The work is in `running`, which is slow to import."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from gramdec.catalogue import default_alias
from gramdec.cli import console
from gramdec.cli.flags import ConstraintFlags, DecodeFlags, ModelFlags, read_prompt
from gramdec.cli.prompts import built_in_prompt
from gramdec.decode import ranks
from gramdec.decode.detail import GrammarText, Setup
from gramdec.decode.trace import check_new_trace
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of


@ranks.only_first_speaks()
def run(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", help="The prompt; - reads standard input.")
    ] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each result and its figures as a JSON line.")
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
    grammar = constraint.load()
    ranks.require_same("the constraint", constraint.describe(grammar))
    options = decode_flags.options(default_temp=1.0 if aligned or n > 1 else 0.0)
    if aligned:
        _refuse_with_aligned(decode_flags)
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

    console.status("loading the model…")
    from gramdec.cli.running import Run
    from gramdec.decode.prompt import with_system

    model, tokenizer = model_flags.load()
    job = Run(model, tokenizer, with_system(prompt, system), grammar, options, as_json)
    if trace and ranks.is_first():
        text, label = grammar_text(constraint, grammar), model_flags.model or default_alias()
        raise typer.Exit(job.traced(trace, Setup(text, prompt, system, options, label)))
    raise typer.Exit(job.aligned(n, aligned, max_attempts) if aligned else job.plain(n))


def grammar_text(flags: ConstraintFlags, grammar: Grammar) -> GrammarText:
    """The constraint as a text that can be stored, edited and compiled again."""
    source = automaton_of(grammar).source
    if source is None:
        return GrammarText(json.dumps(flags.choice, ensure_ascii=False, indent=2), format="choices")
    implied = "schema" if flags.schema else None if flags.grammar else "regex"
    format = flags.format or implied
    return GrammarText(source.text, source.file, format, flags.start, flags.schema_options)


def _refuse_with_aligned(flags: DecodeFlags) -> None:
    fixed = ["top_p", "top_k", "min_p", "repetition_penalty", "strategy", "think", "think_budget"]
    for name in [*fixed, "close"]:
        if getattr(flags, name) != getattr(DecodeFlags(), name):
            flag = "no-close" if name == "close" else name.replace("_", "-")
            raise GramdecError(f"--{flag} cannot be combined with --aligned")


def fill_in_bare_aligned(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out."""
    following = [*arguments[1:], "-"]
    return [
        "--aligned=exact" if argument == "--aligned" and after.startswith("-") else argument
        for argument, after in zip(arguments, following, strict=False)
    ]

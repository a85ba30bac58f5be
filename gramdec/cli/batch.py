"""`gramdec batch`: its flags and files. The work is in `batching`, which is slow to import."""

import os
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gramdec.catalogue import resolve_model
from gramdec.cli import console
from gramdec.cli.batch_input import CONSTRAINT_KEYS, Row, read_rows
from gramdec.cli.batch_output import OutputFile, digest
from gramdec.cli.flags import (
    ConstraintFlags,
    DecodeFlags,
    ModelFlags,
    changed_fields,
    read_standard_input,
)
from gramdec.decode import ranks
from gramdec.decode.options import DEFAULT_BATCH_SIZE
from gramdec.errors import GramdecError


@ranks.only_first_speaks()
def batch(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    prompts: Annotated[
        str, typer.Argument(help="JSON Lines, or one prompt a line; - is standard input.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="Write here, not to standard output.", metavar="FILE"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on after the rows that the output has.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output.")] = False,
    system: Annotated[
        str | None, typer.Option(help="A system prompt, for rows without one.")
    ] = None,
    batch_size: Annotated[
        int, typer.Option(min=1, help="The most rows in one forward pass.")
    ] = DEFAULT_BATCH_SIZE,
) -> None:
    """Generate for a file of prompts, as JSON Lines in the same order."""
    output = None if output == "-" else output
    if resume and overwrite:
        raise GramdecError("give --resume or --overwrite, not both")
    if (resume or overwrite) and output is None:
        raise GramdecError(f"--{'resume' if resume else 'overwrite'} needs --output")
    rows = ranks.from_first(lambda: _read(prompts))
    has_own = any(key in row["fields"] for row in rows for key in CONSTRAINT_KEYS)
    needs_shared = constraint.is_given or constraint.format or constraint.start or not has_own
    grammar = constraint.load() if needs_shared else None
    options = replace(decode_flags.options(), seed=decode_flags.seed or 0)
    described = constraint.describe(grammar)
    ranks.require_same("the constraint", described)
    settings = digest([_identity(model_flags), described, changed_fields(options), system])

    with ExitStack() as stack:
        file = None

        def open_output() -> list[str]:
            nonlocal file
            if output is None:
                return []
            _refuse_to_replace(output, prompts, constraint.grammar, constraint.schema)
            file = stack.enter_context(closing(OutputFile(output)))
            if not (file.is_empty or resume or overwrite):
                raise GramdecError(f"{output} exists; add --resume to go on, or --overwrite")
            return file.resume(rows, settings) if resume else []

        reasons = ranks.from_first(open_output)
        from gramdec.cli.batching import Batch, report

        if len(reasons) < len(rows):
            console.status("loading the model…")
            model, tokenizer = model_flags.load()
            job = Batch(tokenizer, grammar, constraint.schema_options, options, system, settings)
            if file:
                file.begin()
            job.run(model, rows, reasons, batch_size, file.write if file else console.write)
    raise typer.Exit(report(reasons))


def _read(path: str) -> list[Row]:
    if path == "-":
        return read_rows(read_standard_input(), "<stdin>")
    return read_rows(Path(path).read_bytes(), path)


def _identity(flags: ModelFlags) -> list[str | None]:
    """A folder goes by its last name, so that a run can be resumed from elsewhere."""
    names = [resolve_model(flags.model), flags.adapter_path]
    return [Path(name).resolve().name if name and os.path.isdir(name) else name for name in names]


def _refuse_to_replace(output: str, *inputs: str | None) -> None:
    for path in filter(os.path.isfile, filter(None, inputs)):
        if os.path.isfile(output) and os.path.samefile(path, output):
            raise GramdecError(f"{output} is an input of this run; give another --output")

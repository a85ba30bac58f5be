"""`gramdec batch`: its flags, and all that is checked before the model loads."""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from gramdec.catalogue import resolve_model
from gramdec.cli import console
from gramdec.cli.batch.progress import Tally
from gramdec.cli.batch.read.files import (
    SEPARATORS_BY_SUFFIX,
    WORKBOOK_SUFFIXES,
    read_file,
    read_folder,
)
from gramdec.cli.batch.read.template import Template
from gramdec.cli.batch.rows import Input, digest, has_own_constraints
from gramdec.cli.batch.write.columns import field_paths
from gramdec.cli.batch.write.file import Format, Outcome
from gramdec.cli.batch.write.json_lines import JsonLines
from gramdec.cli.batch.write.output import Output
from gramdec.cli.batch.write.table import Table
from gramdec.cli.flags import (
    ConstraintFlags,
    DecodeFlags,
    ModelFlags,
    as_typed,
    read_standard_input,
)
from gramdec.cli.weighing import weighing_options
from gramdec.engine import ranks
from gramdec.engine.options import DEFAULT_BATCH_SIZE, Options, changed
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of


@ranks.only_first_speaks()
def batch(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    decode_flags: DecodeFlags,
    prompts: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="CSV, TSV, JSON Lines, a prompt a line or a folder; - is standard input.",
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", help="A .csv or .tsv file; any other gets JSON Lines.", metavar="FILE"
        ),
    ] = None,
    template: Annotated[
        str | None,
        typer.Option(help="Each row's prompt, as in '{Subject}: {Body}'.", callback=as_typed),
    ] = None,
    system: Annotated[
        str | None, typer.Option(help="A system prompt, for rows without one.", callback=as_typed)
    ] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add how sure the model was of each field.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(help="The input's, if it is not Unicode; such as cp1252.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on after the rows that the output has.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output.")] = False,
    batch_size: Annotated[
        int, typer.Option(min=1, help="The most rows in one forward pass.")
    ] = DEFAULT_BATCH_SIZE,
) -> None:
    """Answer each row of a table, each line of a file, or each file of a folder."""
    output = None if output == "-" else output
    _check_output(output, resume, overwrite, prompts, constraint.grammar, constraint.schema)
    if decode_flags.raw and system is not None:
        raise GramdecError("a raw prompt is plain text, so give --raw or --system, not both")
    given = ranks.from_first(lambda: _read(prompts, template, encoding, output))
    rows, has_own = given["rows"], has_own_constraints(given["rows"])
    needs_shared = constraint.is_given or constraint.format or constraint.start or not has_own
    grammar = constraint.load() if needs_shared else None
    options = decode_flags.options() | Options(seed=decode_flags.seed or 0, confidence=confidence)
    labels = list(dict.fromkeys(constraint.choice or ())) if confidence and not has_own else []
    weighing = weighing_options(options) if labels else None
    described = constraint.describe(grammar)
    ranks.require_same("the constraint", described)
    settings = digest([_identity(model_flags), described, changed(options), system])
    format = _format(output, given, None if has_own else grammar, confidence, labels)
    for note in given["notes"]:
        console.say(note)

    with closing(Output(format, rows, settings)) as out:
        kept = ranks.from_first(lambda: out.open(output, resume, overwrite) if output else [])
        tally = Tally(len(rows), [Outcome(*outcome) for outcome in kept])
        if tally.done == len(rows):
            out.begin()  # The last row may lack its line end.
            raise typer.Exit(tally.report(confidence))
        with model_flags.engine(batch_size=batch_size) as engine:
            from gramdec.cli.batch.answering import Answering

            answering = Answering(engine, grammar, constraint.schema_options, options, system)
            if weighing is None:
                records = answering.generated(rows, tally.done)
            else:
                records = answering.weighed(rows[tally.done :], labels, weighing)
            out.begin()
            with tally.running(output):
                for index, record in enumerate(records, tally.done):
                    out.write(index, record)
                    tally.add(record)
    raise typer.Exit(tally.report(confidence))


def _read(path: str, text: str | None, encoding: str | None, output: str | None) -> Input:
    template = None if text is None else Template.parse(text)
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise GramdecError(f"unknown encoding '{encoding}'; try cp1252 or mac-roman") from None
    if path == "-":
        return read_file(read_standard_input(), "<stdin>", template, encoding)
    if os.path.isdir(path):
        return read_folder(Path(path), template, encoding, Path(output) if output else None)
    return read_file(Path(path).read_bytes(), path, template, encoding)


def _format(
    output: str | None, given: Input, grammar: Grammar | None, confidence: bool, labels: list[str]
) -> Format:
    separator = SEPARATORS_BY_SUFFIX.get(Path(output or "").suffix.lower())
    if separator is None:
        return JsonLines(given["rows"])
    if separator == "," and given["layout"] and given["layout"]["separator"] != "\t":
        separator = given["layout"]["separator"]
    describe = automaton_of(grammar).describe_schema if grammar else None
    paths = field_paths(json.loads(describe())) if describe else None
    return Table(given, separator, paths, confidence, labels)


def _identity(flags: ModelFlags) -> list[str | None]:
    """A folder goes by its last name, so that a run can be resumed from elsewhere."""
    names = [resolve_model(flags.model), flags.adapter_path]
    return [Path(name).resolve().name if name and os.path.isdir(name) else name for name in names]


def _check_output(output: str | None, resume: bool, overwrite: bool, *inputs: str | None) -> None:
    if resume and overwrite:
        raise GramdecError("give --resume or --overwrite, not both")
    if output is None:
        if resume or overwrite:
            raise GramdecError(f"--{'resume' if resume else 'overwrite'} needs --output")
        return
    if Path(output).suffix.lower() in WORKBOOK_SUFFIXES and not resume:
        raise GramdecError(f"{output}: this kind of file is not written; name it .csv")
    # A type is given as FILE.py:Name.
    paths = [path for name in inputs if name for path in (name, name.rpartition(":")[0])]
    for path in filter(os.path.isfile, paths):
        if os.path.isfile(output) and os.path.samefile(path, output):
            raise GramdecError(f"{output} is an input of this run; give another --output")

"""From the command's flags to a session."""

import json
import os
from dataclasses import replace
from pathlib import Path

from gramdec.bundled import find_bundled
from gramdec.catalogue import resolve_model
from gramdec.cli.flags import ConstraintFlags, ModelFlags, read_prompt
from gramdec.cli.prompts import built_in_prompt
from gramdec.cli.run import grammar_text
from gramdec.cli.schema_files import python_reference
from gramdec.engine.options import Options
from gramdec.engine.trace.file import read_trace
from gramdec.engine.trace.records import GrammarText
from gramdec.errors import GramdecError, GrammarError
from gramdec.grammar import Grammar
from gramdec.syntax.source import read_source

from .state.files import is_bundled
from .state.models import Models
from .state.session import Session
from .state.settings import Settings
from .state.workbench import Workbench


def open_grammar(
    constraint: ConstraintFlags,
    model_flags: ModelFlags,
    options: Options,
    prompt: str | None,
    system: str | None,
    examples: Path | None,
) -> tuple[Session, bool]:
    """Also whether the grammar is broken or new."""
    resolve_model(model_flags.model)
    if not constraint.is_given:
        constraint = replace(constraint, grammar="json.ebnf")
    try:
        grammar, is_broken = grammar_text(constraint, Grammar(constraint.compile())), False
    except GrammarError:
        if (unfinished := _unfinished(constraint)) is None:
            raise
        grammar, is_broken = unfinished, True
    if python_reference(constraint.schema):  # A type gives its schema on one line.
        text = json.dumps(json.loads(grammar.text), ensure_ascii=False, indent=2)
        grammar = replace(grammar, text=text)
    path = Path(grammar.file) if grammar.file else None
    # A pipe cannot be followed or saved to.
    is_own = path and not is_bundled(path) and (path.is_file() or not path.exists())
    workbench = Workbench(grammar, path if is_own else None, _checked(examples))
    prompt = built_in_prompt(constraint.grammar) if prompt is None else read_prompt(prompt)
    models = Models(model_flags)
    return Session(workbench, Settings(prompt, system, options, models.given), models), is_broken


def open_trace(path: Path, model_flags: ModelFlags, examples: Path | None) -> Session:
    """A trace may come from anyone: its grammar reads no file, and its model is not loaded."""
    resolve_model(model_flags.model)
    trace, models = read_trace(path), Models(model_flags)
    setup = trace.setup
    workbench = Workbench(setup.grammar, None, _checked(examples), read_files=False)
    settings = Settings(setup.prompt, setup.system, setup.options, model_flags.model or "")
    return Session(workbench, settings, models, trace)


def _unfinished(flags: ConstraintFlags) -> GrammarText | None:
    """The text of a grammar that does not compile, or None if there is nothing to edit."""
    if flags.regex is not None:
        return GrammarText(flags.regex, format="regex")
    if python_reference(flags.schema):
        return None
    name = flags.grammar or flags.schema or ""
    path = Path(name)
    if os.path.isfile(name):
        text = read_source(path).text
    # A name with neither suffix nor folder is more likely a bundled grammar's, mistyped.
    elif (path.suffix or os.sep in name) and not os.path.lexists(name) and not find_bundled(name):
        text = ""
        _checked(path)
    else:
        return None
    format = "schema" if flags.schema else flags.format
    return GrammarText(text, str(path), format, flags.start, flags.schema_options)


def _checked(path: Path | None) -> Path | None:
    """A file that exists or can be made."""
    if path and not os.path.isdir(path.parent):
        raise GramdecError(f"{path}: there is no folder {path.parent}")
    if path and os.path.exists(path) and not os.path.isfile(path):
        raise GramdecError(f"{path}: this is not a file")
    return path

"""From a grammar's text, in any format, to its automaton."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from gramdec.bundled import bundled_grammars, find_bundled
from gramdec.errors import GrammarError
from gramdec.fuel import burn
from gramdec.pda.automaton import Automaton, compile_rules
from gramdec.pda.patterns import compile_choices, compile_regex
from gramdec.schema.compile import compile_schema_text
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.bnf.dialects import read_rules
from gramdec.syntax.detect import FORMATS, detect_format, listed_choices, without_blank_lines
from gramdec.syntax.source import Source, read_source
from gramdec.text import suggestion


def find_source(path: str | os.PathLike[str]) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise GrammarError(f"expected a grammar's path, not {type(path).__name__}")
    name = os.fspath(path)
    if os.path.exists(name) and not os.path.isdir(name):
        return read_source(Path(name))
    if bundled := find_bundled(name):
        return read_source(bundled)
    if os.path.isdir(name):
        raise GrammarError("this is a folder, not a grammar", file=name)
    hint = suggestion(Path(name).stem, bundled_grammars())
    raise GrammarError(f"no such file or bundled grammar{hint}", file=name)


def compile_source(
    source: Source,
    format: str | None = None,
    start: str | None = None,
    schema_options: SchemaOptions | None = None,
    *,
    read_files: bool = True,
    rules: Mapping[str, Automaton] | None = None,
) -> Automaton:
    """Any dialect. Warnings stay on the automaton, for the caller to show."""
    if format is not None and format not in FORMATS:
        raise GrammarError(f"unknown format '{format}'; choose from {', '.join(FORMATS)}")
    plain = source.plain()
    burn(5 * len(plain.text))
    format = format or detect_format(plain)
    if start is not None and format in ("regex", "choices", "schema"):
        raise GrammarError(f"a start rule does not apply to {format}", file=source.file)
    if rules and format in ("regex", "choices", "schema"):
        raise GrammarError(f"rules= does not apply to {format}", file=source.file)
    if format == "regex":
        plain = Source(without_blank_lines(plain.text), plain.file) if source.file else source
    automaton = _compile(plain, format, start, schema_options, read_files, rules or {})
    return replace(automaton, format=format)


def _compile(
    plain: Source,
    format: str,
    start: str | None,
    schema_options: SchemaOptions | None,
    read_files: bool,
    rules: Mapping[str, Automaton],
) -> Automaton:
    match format:
        case "ebnf" | "gbnf" | "abnf":
            return compile_rules(read_rules(plain, format, rules, start), start, rules)
        case "lark":
            from gramdec.pda.lark.compile import compile_lark
            from gramdec.syntax.lark import read_lark

            compile_part = partial(compile_source, read_files=read_files)
            return compile_lark(read_lark(plain, start, rules, compile_part, read_files=read_files))
        case "regex":
            return compile_regex(plain)
        case "choices":
            if (strings := listed_choices(plain.text)) is None:
                raise plain.error("choices are a JSON array of strings", 0)
            return compile_choices(strings, plain)
    return compile_schema_text(plain, schema_options or SchemaOptions())


def compile_inline(kind: str, text: str, schema_options: SchemaOptions | None = None) -> Automaton:
    """A constraint that came as data, and so reads no file. `kind` is a format, or "grammar"."""
    if kind != "grammar":
        return compile_source(Source(text), kind, None, schema_options, read_files=False)
    format = detect_format(Source(text).plain())
    if format == "regex":  # As any file name would be.
        raise GrammarError(
            "'grammar' takes the text of rules, not a file name; a pattern goes in 'regex'"
        )
    return compile_inline(format, text, schema_options)

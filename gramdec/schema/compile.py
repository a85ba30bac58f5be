"""The schema compiler: a dict, or a JSON or YAML text, in, an automaton out."""

import json
import re
from dataclasses import replace
from typing import Any

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.pda.automaton import MOST_WARNINGS, Automaton
from gramdec.schema.build import Builder
from gramdec.schema.notation import Notation
from gramdec.schema.quotes.binding import awaiting_source
from gramdec.schema.read.document import Document
from gramdec.schema.read.text import read_text
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.source import Source

_TOO_DEEP = "the schema is nested too deeply (limit NESTING)"


def compile_schema(
    schema: Any, options: SchemaOptions, notation: Notation | None = None
) -> Automaton:
    """With a `notation`, the schema is that of a tool's arguments, which are written in it."""
    if isinstance(schema, str):
        return compile_schema_text(Source(schema.removeprefix("\ufeff")), options, notation)
    if not isinstance(schema, dict | bool):
        kinds = "a dict, a bool, JSON or YAML text, or a Python type"
        raise GrammarError(f"a schema is {kinds}, not {type(schema).__name__}", pointer="")
    try:
        # A copy through JSON: tuples become lists, and later changes to the dict do nothing.
        text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
        return _compile(json.loads(text), text, options, notation)
    except (TypeError, ValueError) as error:
        raise GrammarError(f"the schema is not JSON: {error}", pointer="") from None
    except RecursionError:
        raise LimitError(_TOO_DEEP, pointer="") from None


def compile_schema_text(
    source: Source, options: SchemaOptions, notation: Notation | None = None
) -> Automaton:
    try:
        text = read_text(source)
        try:
            automaton = _compile(
                text.value, json.dumps(text.value, ensure_ascii=False), options, notation
            )
        except GrammarError as error:
            if error.pointer is not None:
                placed = source.error("", text.offset_of(error.pointer))
                error.file, error.line, error.column = placed.file, placed.line, placed.column
                error.excerpt = placed.excerpt
            raise
    except RecursionError:
        raise LimitError(_TOO_DEEP, file=source.file, pointer="") from None
    keys = re.finditer(r'"([^"\\\n]*)"\s*:\s*\{', source.text)
    spans = {f".{key[1]}": key.span() for key in reversed(list(keys))}
    warnings = tuple(
        f"{source.file}: {line}" if source.file else line for line in automaton.warnings
    )
    return replace(automaton, source=source, spans=spans, warnings=warnings)


def _compile(value: Any, text: str, options: SchemaOptions, notation: Notation | None) -> Automaton:
    dropped: dict[str, str] = {}
    while True:
        try:
            builder = Builder(Document(value, frozenset(dropped)), options, notation)
            start = builder.build()
            break
        except UnsupportedError as error:
            if not options.lenient or error.pointer is None or error.pointer in dropped:
                raise
            if len(dropped) == limits.DROPPED_KEYWORDS:
                message = f"over {len(dropped)} keywords to drop (limit DROPPED_KEYWORDS)"
                raise LimitError(message, pointer=error.pointer) from None
            dropped[error.pointer] = f"{error}; dropped, so documents may be invalid"
    automaton = Automaton(
        start,
        builder.cache,
        warnings=(*dropped.values(), *builder.warnings()[:MOST_WARNINGS]),
        describe_schema=lambda: text,
        parse_value=None if notation else json.loads,
        dropped=tuple((pointer.rpartition("/")[2], pointer) for pointer in dropped),
    )
    if builder.has_quotes:
        return awaiting_source(automaton, builder.rebuild)
    builder.release()
    return automaton

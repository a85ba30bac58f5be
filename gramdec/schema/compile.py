"""The schema compiler: a dict, a JSON text or a Pydantic model in, an automaton out."""

import inspect
import json
import math
import re
from dataclasses import replace
from typing import Any

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.pda.automaton import MOST_WARNINGS, Automaton
from gramdec.schema.build import Builder
from gramdec.schema.read.document import Document
from gramdec.schema.read.pointer import offset_of
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.source import Source

_TOO_DEEP = "the schema is nested too deeply (limit NESTING)"


def compile_schema(schema: Any, options: SchemaOptions) -> Automaton:
    if isinstance(schema, str):
        return compile_schema_text(Source(schema.removeprefix("\ufeff")), options)
    if inspect.isclass(schema) and hasattr(schema, "model_json_schema"):
        model: Any = schema
        try:
            described = model.model_json_schema()
        except Exception as error:  # Pydantic's own kinds, which we cannot import.
            reason = str(error).partition("\n")[0]
            raise GrammarError(f"{schema.__name__} has no JSON Schema: {reason}") from error
        return replace(compile_schema(described, options), parse_value=model.model_validate_json)
    if not isinstance(schema, dict | bool):
        kinds = "a dict, a bool, JSON text or a Pydantic model class"
        raise GrammarError(f"a schema is {kinds}, not {type(schema).__name__}", pointer="")
    try:
        # A copy through JSON: tuples become lists, and later changes to the dict do nothing.
        text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
        return _compile(json.loads(text), options)
    except (TypeError, ValueError) as error:
        raise GrammarError(f"the schema is not JSON: {error}", pointer="") from None
    except RecursionError:
        raise LimitError(_TOO_DEEP, pointer="") from None


def compile_schema_text(source: Source, options: SchemaOptions) -> Automaton:
    def refuse(spelled: str, problem: str) -> GrammarError:
        return source.error(f"{spelled[:40]} {problem}", max(source.text.rfind(spelled), 0))

    def number(spelled: str) -> float | int:
        is_whole = spelled.lstrip("-").isdigit()
        if not math.isfinite(float(spelled)):
            raise refuse(spelled, "is not a finite number")
        return int(spelled) if is_whole else float(spelled)

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise refuse(json.dumps(key, ensure_ascii=False), "is given twice in one object")
        return found

    try:
        hooks: dict[str, Any] = dict.fromkeys(
            ["parse_float", "parse_int", "parse_constant"], number
        )
        automaton = _compile(json.loads(source.text, object_pairs_hook=members, **hooks), options)
    except json.JSONDecodeError as error:
        raise source.error(f"the schema is not JSON: {error.msg.lower()}", error.pos) from None
    except RecursionError:
        raise LimitError(_TOO_DEEP, file=source.file, pointer="") from None
    except GrammarError as error:
        if error.pointer is not None:
            placed = source.error("", offset_of(error.pointer, source.text))
            error.file, error.line, error.column = placed.file, placed.line, placed.column
            error.excerpt = placed.excerpt
        raise
    keys = re.finditer(r'"([^"\\\n]*)"\s*:\s*\{', source.text)
    spans = {f".{key[1]}": key.span() for key in reversed(list(keys))}
    warnings = tuple(
        f"{source.file}: {text}" if source.file else text for text in automaton.warnings
    )
    return replace(automaton, source=source, spans=spans, warnings=warnings)


def _compile(value: Any, options: SchemaOptions) -> Automaton:
    dropped: dict[str, str] = {}
    while True:
        try:
            builder = Builder(Document(value, frozenset(dropped)), options)
            start = builder.build()
            break
        except UnsupportedError as error:
            if not options.lenient or error.pointer is None or error.pointer in dropped:
                raise
            if len(dropped) == limits.DROPPED_KEYWORDS:
                message = f"over {len(dropped)} keywords to drop (limit DROPPED_KEYWORDS)"
                raise LimitError(message, pointer=error.pointer) from None
            dropped[error.pointer] = f"{error}; dropped, so documents may be invalid"
    return Automaton(
        start,
        builder.cache,
        warnings=(*dropped.values(), *builder.warnings[:MOST_WARNINGS]),
        describe_schema=lambda: json.dumps(value, ensure_ascii=False),
        parse_value=json.loads,
    )

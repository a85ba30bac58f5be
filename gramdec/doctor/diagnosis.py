"""Compiles a grammar, and gathers all that is wrong or doubtful in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gramdec.doctor.ambiguity.search import ambiguous_rules
from gramdec.doctor.finding import Finding
from gramdec.doctor.first_match import lost_text
from gramdec.doctor.outline import Outline
from gramdec.doctor.whitespace import rules_that_stall
from gramdec.errors import GrammarError, LimitError
from gramdec.formats import compile_source
from gramdec.grammar import Grammar
from gramdec.pda.automaton import MOST_WARNINGS, Automaton
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.bnf.dialects import RULE_FORMATS, reader_for
from gramdec.syntax.detect import detect_format
from gramdec.syntax.lark.patterns import ASK_FOR_LLGUIDANCE
from gramdec.syntax.lark.statements import LARK, is_llguidance
from gramdec.syntax.reading.problems import every_error
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.text import quoted

_TITLES = {"regex": "a regex", "choices": "a list of choices", "schema": "JSON Schema"}
_STALLS = "allows unbounded whitespace, in which a model can stall; bound it, as with {}"
_BOUNDS = {"abnf": "*20WSP", "lark": r"/\s{1,20}/ or %ignore"}


@dataclass(frozen=True)
class Diagnosis:
    """There is a `grammar` exactly when there are no `errors`."""

    # As `--format` takes it, and in words. None if the dialect could not be told.
    format: str | None
    dialect: str | None
    grammar: Grammar | None
    errors: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.errors + self.warnings


def diagnose(
    source: Source,
    format: str | None = None,
    start: str | None = None,
    schema_options: SchemaOptions | None = None,
    *,
    read_files: bool = True,
) -> Diagnosis:
    """A wrong grammar raises nothing: its errors are in the answer."""
    try:
        automaton = compile_source(source, format, start, schema_options, read_files=read_files)
    except GrammarError as error:
        return diagnose_failure(error, source, format)
    return diagnose_compiled(automaton)


def diagnose_failure(error: GrammarError, source: Source, format: str | None) -> Diagnosis:
    """For the error that compiling the source raised."""
    plain, dialect = source.plain(), None
    with suppress(GrammarError):
        format = format or detect_format(plain)
        dialect = _title(plain, format)
    return Diagnosis(format, dialect, None, tuple(map(Finding.of_error, every_error(error))))


def diagnose_compiled(automaton: Automaton) -> Diagnosis:
    """The warnings come in the order of the text."""
    source, format = automaton.source or Source(""), automaton.format
    warnings = [Finding.of_warning(text, source) for text in automaton.warnings]
    with suppress(LimitError):  # The grammar works, and is only too large to be searched.
        for warning in _doubts(automaton):
            warnings.append(warning)
    warnings.sort(key=lambda w: (w.file != source.file, w.line or 0, w.column or 0))
    unique = tuple(dict.fromkeys(warnings))
    return Diagnosis(format, _title(source, format), Grammar(automaton), (), unique)


def _title(source: Source, format: str | None) -> str:
    """In words, which tell apart the notations that share a format."""
    if format is None:
        return "an automaton"
    if format in RULE_FORMATS:
        return reader_for(source.text, format).title
    if format == "lark":
        return "llguidance's Lark" if any(map(is_llguidance, LARK.statements(source))) else "Lark"
    return _TITLES.get(format, format)


def _doubts(automaton: Automaton) -> Iterator[Finding]:
    stalls = _STALLS.format(_BOUNDS.get(automaton.format or "", "{0,20}"))
    if automaton.format == "regex" and automaton.source:
        if rules_that_stall({"": read_regex(automaton.source)}):
            yield Finding.at(automaton.source, 0, f"the regex {stalls}")
    elif automaton.rules and automaton.source:
        outline = Outline(automaton)
        for name in rules_that_stall(outline.rules | outline.terminals)[:MOST_WARNINGS]:
            yield outline.warning(name, stalls)
        for name in outline.own_terminals():
            if text := lost_text(outline.terminals[name]):
                doubt = f"never matches {quoted(text.encode())}: as in Lark, the first option that"
                doubt += f" fits wins; put longer ones first, or {ASK_FOR_LLGUIDANCE}"
                yield outline.warning(name, doubt)
        for name, doubt in ambiguous_rules(outline, Grammar(automaton).accepts).items():
            yield outline.warning(name, doubt)
        for embedded in outline.embedded():
            yield from _doubts(embedded)

"""Compiles a grammar, and gathers all that is wrong or doubtful in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gramdec.doctor.ambiguity.search import ambiguous_rules
from gramdec.doctor.finding import Finding
from gramdec.doctor.outline import Outline
from gramdec.doctor.whitespace import rules_that_stall
from gramdec.errors import GrammarError, LimitError
from gramdec.formats import compile_source
from gramdec.grammar import Grammar
from gramdec.pda.automaton import MOST_WARNINGS, Automaton
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.detect import detect_format
from gramdec.syntax.dialects import dialect_title
from gramdec.syntax.problems import every_error
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source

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
        dialect = dialect_title(plain, format)
    return Diagnosis(format, dialect, None, tuple(map(Finding.of_error, every_error(error))))


def diagnose_compiled(automaton: Automaton) -> Diagnosis:
    """The warnings come in the order of the text."""
    source, format = automaton.source or Source(""), automaton.format or "choices"
    warnings = [Finding.of_warning(text, source) for text in automaton.warnings]
    with suppress(LimitError):  # The grammar works, and is only too large to be searched.
        for warning in _doubts(automaton):
            warnings.append(warning)
    warnings.sort(key=lambda w: (w.file != source.file, w.line or 0, w.column or 0))
    unique = tuple(dict.fromkeys(warnings))
    return Diagnosis(format, dialect_title(source, format), Grammar(automaton), (), unique)


def _doubts(automaton: Automaton) -> Iterator[Finding]:
    stalls = _STALLS.format(_BOUNDS.get(automaton.format or "", "{0,20}"))
    if automaton.format == "regex" and automaton.source:
        if rules_that_stall({"": read_regex(automaton.source)}):
            yield Finding.at(automaton.source, 0, f"the regex {stalls}")
    elif automaton.rules and automaton.source:
        outline = Outline(automaton)
        for name in rules_that_stall(outline.rules | outline.terminals)[:MOST_WARNINGS]:
            yield outline.warning(name, stalls)
        for name, doubt in ambiguous_rules(outline, Grammar(automaton).accepts).items():
            yield outline.warning(name, doubt)
        for embedded in outline.embedded():
            yield from _doubts(embedded)

"""Compiles a grammar, and gathers all that is wrong or doubtful in it."""

from dataclasses import dataclass

from gramdec.doctor.finding import Finding
from gramdec.errors import GrammarError
from gramdec.grammar import Grammar, compile_source
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.detect import detect_format
from gramdec.syntax.source import Source
from gramdec.text import unix_lines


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
    plain = Source(unix_lines(source.text.removeprefix("\ufeff")), source.file)
    try:
        format = format or detect_format(plain)
        automaton = compile_source(source, format, start, schema_options, read_files=read_files)
    except GrammarError as error:
        return Diagnosis(format, format, None, (Finding.of_error(error),))
    warnings = tuple(Finding.of_warning(text, plain) for text in automaton.warnings)
    return Diagnosis(format, format, Grammar(automaton), (), warnings)

"""Syntax colours and error marks for a grammar's text, line by line."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rich.text import Span

from gramdec.doctor import Finding, colours
from gramdec.engine.trace.records import GrammarText

from .theme import AMBER, BLUE, CYAN, FAINT, GREEN, QUIET, RED, VIOLET

_STYLES = {
    "definition": f"bold {BLUE}",
    "terminal": CYAN,
    "string": GREEN,
    "pattern": AMBER,
    "token": VIOLET,
    "number": AMBER,
    "operator": QUIET,
    "directive": VIOLET,
    "comment": f"italic {FAINT}",
    "error": RED,
}
# Colouring is redone on every key, on the screen's thread.
_LONGEST_COLOURED_TEXT = 100_000


@lru_cache(2)
def syntax_colours(grammar: GrammarText) -> dict[int, list[Span]]:
    """By line, from 0."""
    text, lines = grammar.text, defaultdict(list)
    if len(text) > _LONGEST_COLOURED_TEXT:
        return {}
    line = line_start = 0
    for start, end, kind in colours(text, grammar.format, grammar.file):
        while kind in _STYLES:
            line_end = text.find("\n", line_start)
            if line_end < 0 or start < line_end:
                stop = end if line_end < 0 else min(end, line_end)
                span = Span(max(start - line_start, 0), stop - line_start, _STYLES[kind])
                lines[line].append(span)
            if line_end < 0 or end <= line_end + 1:
                break
            line, line_start = line + 1, line_end + 1
    return dict(lines)


def place_of(finding: Finding, grammar: GrammarText) -> tuple[int, int] | None:
    """Its line and column from 0, unless it has none or lies in an imported file."""
    if finding.line is None or finding.file != grammar.file:
        return None
    return finding.line - 1, (finding.column or 1) - 1


def finding_marks(findings: Iterable[Finding], grammar: GrammarText) -> dict[int, list[Span]]:
    """The word at each finding's place, underlined; for an error, its first character filled."""
    lines = grammar.text.split("\n")
    marks: dict[int, list[Span]] = defaultdict(list)
    for finding in findings:
        if (place := place_of(finding, grammar)) and place[0] < len(lines):
            line, column = place
            word = lines[line][column:].partition(" ")[0]
            marks[line] += fault_mark(column, len(word), is_error=finding.severity == "error")
    return dict(marks)


def fault_mark(column: int, length: int, *, is_error: bool = True) -> list[Span]:
    """The filled cell shows even where the fault is a space, or the end of the line."""
    underlined = Span(column, column + length, f"bold underline {RED if is_error else AMBER}")
    filled = Span(column, column + 1, f"reverse {RED}")
    return [underlined] * bool(length) + [filled] * is_error

"""The grammar's source, with the active rule highlighted."""

from bisect import bisect_right

from rich.text import Text

from gramdec.engine.trace.records import GrammarText

from ..formatting import counted, defused, label, wrapped
from ..highlighting import syntax_colours
from ..state.workbench import Workbench
from ..theme import BLUE, FAINT, PLAIN, SELECTED
from ..widgets.rows import Rows


def describe_grammar(workbench: Workbench) -> str:
    """Its name, and what there is to know about it in the editor."""
    warnings = len(workbench.diagnosis.warnings) if workbench.diagnosis else 0
    notes = ["unsaved"] * workbench.file.is_unsaved + [counted(warnings, "warning")] * (
        warnings > 0
    )
    return " · ".join([workbench.file.name, *notes])


class SourcePane(Rows):
    """Numbered lines in syntax colours, scrolled to one rule."""

    def __init__(self) -> None:
        super().__init__("Grammar")
        self._grammar = GrammarText("")
        self._span: tuple[int, ...] = ()
        self._wrapped_at = 0
        # For each row: its offset in the text, its line's number and text, and its part of that.
        self._rows: list[tuple[int, int, str, slice]] = []

    def show(self, grammar: GrammarText, name: str, span: tuple[int, ...]) -> None:
        self.border_subtitle = label(name)
        if grammar != self._grammar:
            self._grammar, self._wrapped_at = grammar, 0
        if span != self._span or not self._wrapped_at:
            self._span = span
            self.arrange_rows()

    def arrange_rows(self) -> None:
        if self.size.width and self._wrapped_at != self.room:
            self._wrap()
        start, end = self._active
        first, last = (
            max(bisect_right(self._rows, offset, key=lambda row: row[0]) - 1, 0)
            for offset in (start, end - 1)
        )
        self.set_rows(len(self._rows), first, last + 1)

    def row(self, number: int) -> Text:
        offset, line_number, line, part = self._rows[number]
        text = Text(line[part], PLAIN)
        for start, end, style in syntax_colours(self._grammar).get(line_number - 1, ()):
            text.stylize(style, max(start - part.start, 0), max(end - part.start, 0))
        start, end = (max(at - offset, 0) for at in self._active)
        text.stylize(f"bold {SELECTED}", start, end)
        is_active = start < end and start <= len(text)
        return Text.assemble(
            (f"{'' if part.start else line_number:>{self._digits}}", BLUE if is_active else FAINT),
            ("▌" if is_active else " ", BLUE),
            text,
        )

    @property
    def _active(self) -> tuple[int, int]:
        return (self._span[0], self._span[-1]) if self._span else (0, 0)

    def _wrap(self) -> None:
        lines = self._grammar.text.removesuffix("\n").replace("\t", " ").split("\n")
        self._digits = len(str(len(lines)))
        self._rows, self._wrapped_at, offset = [], self.room, 0
        for number, line in enumerate(map(defused, lines), 1):
            start = 0
            for part in wrapped(line, self.room - self._digits - 1) or [""]:
                self._rows.append((offset + start, number, line, slice(start, start + len(part))))
                start += len(part)
            offset += len(line) + 1

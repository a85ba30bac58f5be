"""The doctor's errors and warnings."""

from pathlib import PurePath

from rich.text import Text
from textual.message import Message

from gramdec.doctor import Diagnosis, Finding
from gramdec.engine.trace.records import GrammarText

from ..formatting import counted, label, plain, wrapped
from ..highlighting import place_of
from ..state.workbench import Workbench
from ..theme import AMBER, GREEN, QUIET, RED
from ..widgets.rows import Rows


class DoctorPane(Rows):
    """Every finding in full. It grows with them, up to a share of the screen."""

    DEFAULT_CSS = "DoctorPane { height: auto; min-height: 3; max-height: 45%; }"

    class Chosen(Message):
        """The user wants to see this finding's place."""

        def __init__(self, finding: Finding) -> None:
            super().__init__()
            self.finding = finding

    def __init__(self) -> None:
        super().__init__("Doctor")
        self._diagnosis: Diagnosis | None = None
        self._grammar = GrammarText("")
        self._in_view: Finding | None = None
        self._rows: list[tuple[Finding | None, Text]] = []

    def show(self, workbench: Workbench) -> None:
        diagnosis = workbench.diagnosis
        summary = _summary(diagnosis) if diagnosis and workbench.is_diagnosed else "checking…"
        self.border_subtitle = label(summary)
        if diagnosis is not self._diagnosis and workbench.is_diagnosed:
            self._diagnosis, self._grammar = diagnosis, workbench.grammar
            self.arrange_rows()

    def bring_into_view(self, finding: Finding) -> None:
        self._in_view = finding
        self.arrange_rows()

    def arrange_rows(self) -> None:
        findings = self._diagnosis.findings if self._diagnosis else ()
        self._rows = [(finding, row) for finding in findings for row in self._rows_of(finding)]
        if self._diagnosis and not findings:
            self._rows = [(None, Text("✓ no errors or warnings", GREEN))]
        rows = [n for n, (finding, _) in enumerate(self._rows) if finding is self._in_view] or [0]
        self.styles.height = max(len(self._rows), 1) + 2
        self.set_rows(len(self._rows), rows[0], rows[-1])

    def row(self, number: int) -> Text:
        return self._rows[number][1]

    def click_row(self, number: int, x: int) -> None:
        if finding := self._rows[number][0]:
            self.post_message(self.Chosen(finding))

    def _rows_of(self, finding: Finding) -> list[Text]:
        mark, colour = ("✗", RED) if finding.severity == "error" else ("!", AMBER)
        place = f"{finding.line}:{finding.column or 1} " if finding.line else ""
        if place and not place_of(finding, self._grammar):
            place = f"{PurePath(finding.file or '').name}:{place}"
        first, *rest = wrapped(plain(place + finding.message).plain, self.room - 2) or [""]
        headline = Text.assemble((f"{mark} ", f"bold {colour}"), first)
        headline.stylize(colour if finding.severity == "error" else QUIET, 2, 2 + len(place))
        return [headline, *(Text(f"  {line}") for line in rest)]


def _summary(diagnosis: Diagnosis) -> str:
    counts = {"error": len(diagnosis.errors), "warning": len(diagnosis.warnings)}
    parts = [diagnosis.dialect, *(counted(n, noun) for noun, n in counts.items() if n)]
    return " · ".join(filter(None, parts))

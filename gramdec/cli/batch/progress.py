"""How a batch is going, and how it went."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gramdec.cli import console
from gramdec.cli.batch.write.file import Outcome
from gramdec.cli.records import UNSURE, Record, is_unsure
from gramdec.errors import GramdecError

_BAR_WIDTH = 30
_MOST_ERRORS_SHOWN = 10


class Tally:
    """Counts how rows ended, those of the run that is resumed included."""

    def __init__(self, total: int, outcomes: list[Outcome]) -> None:
        self._total = total
        self._outcomes = outcomes
        self._errors = 0

    @property
    def done(self) -> int:
        return len(self._outcomes)

    @contextmanager
    def running(self, output: str | None) -> Iterator[None]:
        """Shows the progress, and says how to go on if the run is stopped."""
        self._show()
        try:
            yield
        except (KeyboardInterrupt, GramdecError):
            advice = f"; {output} keeps them, so add --resume to go on" if output else ""
            console.say(f"stopped after {self.done} of {_rows(self._total)}{advice}")
            raise

    def add(self, record: Record) -> None:
        self._outcomes.append(Outcome(record["finish_reason"], is_unsure(record)))
        self._errors += "error" in record
        if "error" in record and self._errors <= _MOST_ERRORS_SHOWN:
            console.say(f"error: {record['error']}")
        self._show()

    def _show(self) -> None:
        filled = _BAR_WIDTH * self.done // self._total
        bar = "█" * filled + "░" * (_BAR_WIDTH - filled)
        console.status(f"{bar} {self.done}/{self._total} rows")

    def report(self, has_confidence: bool) -> int:
        """Gives the exit code."""
        counts = Counter(outcome.finish_reason for outcome in self._outcomes)
        if cut := counts["closed"] + counts["length"]:
            valid = "; the closed are valid, but perhaps wrong" if counts["closed"] else ""
            console.warn(f"{_rows(cut)} cut short to fit --max-tokens{valid}")
        kinds = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
        if has_confidence:
            unsure = sum(outcome.is_unsure for outcome in self._outcomes)
            kinds += f"; {unsure} unsure (a confidence under {UNSURE})"
        console.say(f"{_rows(self.done)}: {kinds}")
        if counts["error"]:
            return console.WRONG_CALL
        return max(console.EXIT_CODES.get(reason, 0) for reason in counts)


def _rows(count: int) -> str:
    return f"{count} {'row' if count == 1 else 'rows'}"

"""A batch's output, and picking up where a killed run stopped."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from gramdec.cli.batch.rows import Row, row_digest
from gramdec.cli.records import Record
from gramdec.errors import GramdecError

_WAY_OUT = "give another --output, or start again with --overwrite"


class Outcome(NamedTuple):
    """What the summary needs of a row."""

    finish_reason: str
    is_unsure: bool


class Stored(NamedTuple):
    """A whole row of an earlier run. It ends `size` bytes into the file, but for `missing`."""

    line: int
    digest: str
    outcome: Outcome
    size: int
    missing: str = ""


class CannotResumeError(Exception):
    """Its arguments are the line and the reason."""


class Format(Protocol):
    def header(self) -> str: ...

    def row(self, index: int, record: Record, digest: str) -> str: ...

    def stored(self, lines: Iterable[bytes]) -> Iterator[Stored]:
        """Leaves out a last row that a kill tore. Raises `CannotResumeError` for anything else."""


def stored_digest(row: Row, settings: str) -> str:
    return f"{row_digest(row)}-{settings}"


class OutputFile:
    """Locked from the start, but not changed before `begin`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._is_regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._last: Stored | None = None
        try:
            if self._is_regular:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise GramdecError(f"another run is writing {path}") from None

    @property
    def is_empty(self) -> bool:
        return not (self._is_regular and os.fstat(self._file.fileno()).st_size)

    def begins_with(self, opening: bytes) -> bool:
        if self.is_empty:
            return False
        with open(self._path, "rb") as file:
            return file.read(len(opening)) == opening

    def resume(self, format: Format, rows: list[Row], settings: str) -> list[Outcome]:
        """How the rows that are already there ended."""
        if self.is_empty:
            return []
        outcomes = []
        try:
            with open(self._path, "rb") as file:
                for index, self._last in enumerate(format.stored(file)):
                    if reason := _difference(self._last, rows, index, settings):
                        raise CannotResumeError(self._last.line, reason)
                    outcomes.append(self._last.outcome)
        except CannotResumeError as error:
            line, reason = error.args
            raise GramdecError(
                f"{self._path}:{line}: cannot resume: {reason}; {_WAY_OUT}"
            ) from None
        return outcomes

    def begin(self, format: Format) -> None:
        if self._is_regular:
            self._file.truncate(self._last.size if self._last else 0)
        self.write(self._last.missing if self._last else format.header())

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            advice = "once that is mended, add --resume"
            raise GramdecError(f"cannot write {self._path}: {error.strerror}; {advice}") from None

    def close(self) -> None:
        self._file.close()


def _difference(stored: Stored, rows: list[Row], index: int, settings: str) -> str | None:
    of_row, _, of_settings = stored.digest.partition("-")
    if index >= len(rows):
        return f"the input now has only {len(rows)} rows"
    if of_row != row_digest(rows[index]):
        if of_row in map(row_digest, rows):
            return "rows have been moved, added or removed, here or in the input"
        or_template = ", or the template has" if "sources" in rows[index] else ""
        return f"{rows[index]['place']} of the input has changed{or_template}"
    if of_settings != settings:
        return "the model, the constraint or an option has changed"
    return None

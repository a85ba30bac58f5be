"""Where a batch's rows go, and in which format."""

from gramdec.cli import console
from gramdec.cli.batch.rows import Row
from gramdec.cli.batch.write.file import Format, Outcome, OutputFile, stored_digest
from gramdec.cli.batch.write.json_lines import FIRST_OPENING, JsonLines
from gramdec.cli.records import Record
from gramdec.errors import GramdecError


class Output:
    """Standard output, until `open` gives it a file. `settings` is the digest of the run's."""

    def __init__(self, format: Format, rows: list[Row], settings: str) -> None:
        self._format, self._rows, self._settings = format, rows, settings
        self._file: OutputFile | None = None

    def open(self, path: str, resume: bool, overwrite: bool) -> list[Outcome]:
        """Changes nothing in the file yet. Gives how the rows that are kept ended."""
        file = self._file = OutputFile(path)
        if not (file.is_empty or resume or overwrite):
            raise GramdecError(f"{path} exists; add --resume to go on, or --overwrite")
        if not resume:
            return []
        if file.begins_with(FIRST_OPENING):  # Whatever its suffix.
            self._format = JsonLines(self._rows)
        return file.resume(self._format, self._rows, self._settings)

    def begin(self) -> None:
        if self._file:
            self._file.begin(self._format)

    def write(self, index: int, record: Record) -> None:
        line = self._format.row(index, record, stored_digest(self._rows[index], self._settings))
        if self._file:
            self._file.write(line)
        else:
            console.status("")
            console.write(line)

    def close(self) -> None:
        if self._file:
            self._file.close()

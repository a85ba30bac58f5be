"""The rows that `gramdec batch` writes, and picking up where a killed run stopped.

Users store these rows, so fields may be added but never changed. Nothing in a row depends on the
clock or on where the run began.
"""

import fcntl
import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator
from typing import Any

from gramdec.cli.batch_input import KEYS, Row
from gramdec.decode.records import Result, result_fields
from gramdec.errors import GramdecError

_STEADY_STATS = ("prompt_tokens", "generated_tokens", "thinking_tokens")
# Legal within a JSON string, but some readers end a line at them.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_WAY_OUT = "give another --output, or start again with --overwrite"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def answer_fields(result: Result, seed: int) -> dict[str, Any]:
    fields = result_fields(result)
    return fields | {"stats": {name: fields["stats"][name] for name in _STEADY_STATS}, "seed": seed}


def error_fields(row: Row, error: GramdecError) -> dict[str, Any]:
    return {"finish_reason": "error", "error": f"{row['place']}: {error}"}


def output_line(index: int, row: Row, outcome: dict[str, Any], settings: str) -> str:
    fields: dict[str, Any] = {"index": index}
    if "id" in row["fields"]:
        fields["id"] = row["fields"]["id"]
    fields |= outcome
    if data := {key: value for key, value in row["fields"].items() if key not in KEYS}:
        fields["data"] = data
    fields["digest"] = f"{_row_digest(row)}-{settings}"
    line = json.dumps(fields, ensure_ascii=False)
    return _LINE_BREAKS.sub(lambda found: json.dumps(found[0])[1:-1], line) + "\n"


def _row_digest(row: Row) -> str:
    return digest(row.get("raw") or sorted(row["fields"].items()))


class OutputFile:
    """Locked from the start, but not changed before `begin`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = open(path, "ab")  # noqa: SIM115
        self._is_regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._kept_bytes = 0
        try:
            if self._is_regular:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise GramdecError(f"another run is writing {path}") from None

    @property
    def is_empty(self) -> bool:
        return not (self._is_regular and os.fstat(self._file.fileno()).st_size)

    def resume(self, rows: list[Row], settings: str) -> list[str]:
        """The finish reasons of the rows that are already there."""
        return [] if self.is_empty else list(self._finished(rows, settings))

    def _finished(self, rows: list[Row], settings: str) -> Iterator[str]:
        with open(self._path, "rb") as file:
            for index, line in enumerate(file):
                opening = b'{"index": %d, ' % index
                if not line.endswith(b"\n") and opening.startswith(line[: len(opening)]):
                    return  # Torn by the kill.
                yield self._checked(line, index, rows, settings)
                self._kept_bytes += len(line)

    def _checked(self, line: bytes, index: int, rows: list[Row], settings: str) -> str:
        def refusal(reason: str) -> GramdecError:
            return GramdecError(f"{self._path}:{index + 1}: cannot resume: {reason}; {_WAY_OUT}")

        try:
            fields = json.loads(line)
            row_digest, their_settings = fields["digest"].split("-")
            reason, is_in_place = str(fields["finish_reason"]), fields["index"] == index
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise refusal("this is not a row that gramdec batch wrote") from None
        if not (is_in_place and line.endswith(b"\n")):
            raise refusal("the rows have been edited")
        if index >= len(rows):
            raise refusal(f"the input now has only {len(rows)} rows")
        if row_digest != _row_digest(rows[index]):
            raise refusal(f"{rows[index]['place']} of the input has changed")
        if their_settings != settings:
            raise refusal("the model, the constraint or an option has changed")
        return reason

    def begin(self) -> None:
        if self._is_regular:
            self._file.truncate(self._kept_bytes)

    def write(self, line: str) -> None:
        self._file.write(line.encode(errors="backslashreplace"))
        self._file.flush()

    def close(self) -> None:
        self._file.close()

"""Output as JSON Lines.

Users store these rows, so fields may be added but never changed. Nothing in a row depends on the
clock or on where the run began.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from gramdec.cli.batch.rows import KEYS, Row
from gramdec.cli.batch.write.file import CannotResumeError, Outcome, Stored
from gramdec.cli.records import Record, is_unsure

FIRST_OPENING = b'{"index": 0, '

_STEADY_STATS = ("prompt_tokens", "generated_tokens", "thinking_tokens")
# Legal within a JSON string, but some readers end a line at them.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class JsonLines:
    """The `Format` that has an object a line."""

    rows: list[Row]

    def header(self) -> str:
        return ""

    def row(self, index: int, record: Record, digest: str) -> str:
        row = self.rows[index]
        fields: dict[str, Any] = {"index": index}
        if "id" in row["fields"]:
            fields["id"] = row["fields"]["id"]
        fields |= record
        if "stats" in record:
            fields["stats"] = {name: record["stats"][name] for name in _STEADY_STATS}
        data = {key: value for key, value in row["fields"].items() if key not in KEYS}
        if data := row.get("cells", data):
            fields["data"] = data
        line = json.dumps(fields | {"digest": digest}, ensure_ascii=False)
        return _LINE_BREAKS.sub(lambda found: json.dumps(found[0])[1:-1], line) + "\n"

    def stored(self, lines: Iterable[bytes]) -> Iterator[Stored]:
        size = 0
        for index, line in enumerate(lines):
            opening = b'{"index": %d, ' % index
            if not line.endswith(b"\n") and opening.startswith(line[: len(opening)]):
                return
            try:
                fields = json.loads(line)
                outcome = Outcome(str(fields["finish_reason"]), is_unsure(fields))
                digest, is_in_place = str(fields["digest"]), fields["index"] == index
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                reason = "this is not a row that gramdec batch wrote"
                raise CannotResumeError(index + 1, reason) from None
            if not (is_in_place and line.endswith(b"\n")):
                raise CannotResumeError(index + 1, "the rows have been edited")
            size += len(line)
            yield Stored(index + 1, digest, outcome, size)

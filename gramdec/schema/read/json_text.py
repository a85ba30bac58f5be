"""A schema's JSON text, read strictly, with the places that errors point to."""

import json
import math
import re
from itertools import count
from typing import Any

from gramdec.errors import GrammarError
from gramdec.schema.read.pointer import steps
from gramdec.syntax.source import Source

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class JsonText:
    """`value` is the schema, and `offset_of` finds a pointer in the text."""

    def __init__(self, source: Source) -> None:
        self._source = source
        hooks: dict[str, Any] = dict.fromkeys(
            ["parse_float", "parse_int", "parse_constant"], self._number
        )
        try:
            self.value = json.loads(source.text, object_pairs_hook=self._members, **hooks)
        except json.JSONDecodeError as error:
            message = f"the schema is not JSON: {_cause(source.text, error)}"
            raise source.error(message, error.pos) from None

    def offset_of(self, pointer: str) -> int:
        """Where the value begins, or else the nearest value around it."""
        text = self._source.text
        offset = _skip(text, 0)
        for name in steps(pointer):
            inner = _member(text, offset, name)
            if inner is None:
                break
            offset = inner
        return offset

    def _number(self, spelled: str) -> float | int:
        if not math.isfinite(float(spelled)):
            raise self._error(spelled, "is not a finite number")
        return int(spelled) if spelled.lstrip("-").isdigit() else float(spelled)

    def _members(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                spelled = json.dumps(key, ensure_ascii=False)
                raise self._error(spelled, "is given twice in one object")
        return found

    def _error(self, spelled: str, problem: str) -> GrammarError:
        offset = max(self._source.text.rfind(spelled), 0)
        return self._source.error(f"{spelled[:40]} {problem}", offset)


def _cause(text: str, error: json.JSONDecodeError) -> str:
    """The parser says what it expected, which does not name the common mistakes."""
    found = text[error.pos : error.pos + 5]
    if found.startswith(("//", "/*", "#")):
        return "comments are not allowed"
    if found.startswith(("}", "]")) and text[: error.pos].rstrip().endswith(","):
        return "a comma stands before the closing bracket"
    if found.startswith("```"):
        return "remove Markdown's fence"
    if found.startswith(("'", "\u201c", "\u201d")):
        return 'strings need plain double quotes (")'
    if found.startswith(("True", "False", "None")):
        return "write true, false and null as JSON does"
    return error.msg.lower()


def _member(text: str, start: int, name: str) -> int | None:
    if text[start] not in "{[":
        return None
    offset, indexes = _skip(text, start + 1), map(str, count())
    while text[offset] not in "}]":
        key = next(indexes)
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, offset)
            offset = _skip(text, end)
        if key == name:
            return offset
        offset = _skip(text, _DECODER.raw_decode(text, offset)[1])
    return None


def _skip(text: str, offset: int) -> int:
    gap = _BETWEEN.match(text, offset)
    assert gap
    return gap.end()

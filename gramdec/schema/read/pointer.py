"""Reads a JSON pointer, and finds it in a text so that a schema's error can show its line."""

import json
import re
from itertools import count

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def offset_of(pointer: str, text: str) -> int:
    """Where the value begins, or else the nearest value around it. The text must be JSON."""
    offset = _skip(text, 0)
    for name in steps(pointer):
        inner = _member(text, offset, name)
        if inner is None:
            break
        offset = inner
    return offset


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

"""The examples file: JSON Lines of `{"text": ..., "valid": true}`, for `check` and the TUI."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gramdec.errors import GrammarError
from gramdec.syntax.source import Source, read_source

_SHAPE = 'an example reads {"text": "...", "valid": true}'
_BLANKS = re.compile(r"[\s\ufeff]*")


@dataclass(frozen=True)
class Example:
    """A text, and whether it should be a sentence."""

    text: str
    valid: bool = True
    # The line's other keys, which are written back as they were.
    other_keys: dict[str, Any] = field(default_factory=dict, hash=False)
    line: int | None = field(default=None, compare=False)


def read_examples(path: Path) -> list[Example]:
    """Raises `GrammarError`, with the place, for a file that is unreadable or wrong."""
    return parse_examples(read_source(path))


def parse_examples(source: Source) -> list[Example]:
    """An object may span several lines, as after a formatter."""
    text, decoder = source.text, json.JSONDecoder()
    examples: list[Example] = []
    line, start, end = 1, 0, 0
    while (blanks := _BLANKS.match(text, end)) and blanks.end() < len(text):
        line += text.count("\n", start, blanks.end())
        start = blanks.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise source.error(f"this is not JSON; {_SHAPE}", error.pos) from None
        except (RecursionError, ValueError):
            raise source.error("this JSON is too deep, or has too long a number", start) from None
        try:
            examples.append(_example(value, line))
        except GrammarError as error:
            raise source.error(f"{error.message}; {_SHAPE}", start) from None
    return examples


def examples_text(examples: Iterable[Example]) -> str:
    """The file's content, to be saved as UTF-8."""
    rows = ({"text": e.text, "valid": e.valid, **e.other_keys} for e in examples)
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    # A lone surrogate has no UTF-8, and this spells it as JSON does.
    return text.encode(errors="backslashreplace").decode()


def _example(value: Any, line: int) -> Example:
    if not isinstance(value, dict):
        raise GrammarError("this is not an object, one to a line")
    for key, kind, wanted in (("text", str, "a string"), ("valid", bool, "true or false")):
        if key not in value:
            raise GrammarError(f'"{key}" is missing')
        if not isinstance(value[key], kind):
            raise GrammarError(f'"{key}" must be {wanted}')
    return Example(value.pop("text"), value.pop("valid"), value, line)

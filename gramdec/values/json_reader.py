"""Reads JSON a piece at a time, without recursion, and knows the value so far."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from gramdec.schema.read.pointer import extended

_SPACE = re.compile(r"[ \t\n\r]*")
_CHARACTERS = re.compile(
    r"""(?: [^"\\\x00-\x1f]+ | \\["\\/bfnrt]
          | \\u(?i:d[89ab][0-9a-f]{2})
            (?: \\u(?i:d[c-f][0-9a-f]{2}) | (?= [^\\] | \\[^u] | \\u[0-9a-fA-F]{4} ) )
          | \\u(?i:(?!d[89ab])[0-9a-f]{4})
    )*+""",
    re.VERBOSE,
)
# The first half of a surrogate pair waits too, to see whether the second follows.
_OPEN_ESCAPE = re.compile(r"(?:\\u(?i:d[89ab][0-9a-f]{2}))?(?:\\(?:u[0-9a-fA-F]{0,3})?)?")
_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*|-\Z")
_LITERALS = {"true": True, "false": False, "null": None}
_NOTHING: Any = object()


class _Next(Enum):
    VALUE = auto()
    KEY = auto()
    COLON = auto()
    COMMA = auto()
    END = auto()


@dataclass
class _Open:
    """An array or object that has not ended: its finished members, and the latest key."""

    members: Any
    key: str = ""

    @property
    def closer(self) -> str:
        return "]" if isinstance(self.members, list) else "}"

    def put(self, members: Any, value: Any) -> None:
        if isinstance(members, list):
            members.append(value)
        else:
            members[self.key] = value


class JsonReader:
    """`on_scalar` gets each whole string, number and literal, with its start and end."""

    def __init__(self, on_scalar: Callable[[Any, int, int], None] | None = None) -> None:
        self.failed = False
        self._on_scalar = on_scalar
        self._next = _Next.VALUE
        self._open: list[_Open] = []
        self._whole: Any = None
        self._string: str | None = None
        self._string_start = 0
        # The end of the text that cannot be read yet, and where it begins.
        self._unread = ""
        self._offset = 0

    def feed(self, piece: str, *, is_last: bool = False) -> None:
        if self.failed:
            return
        text, at = self._unread + piece, 0
        try:
            while at < len(text) and (end := self._read(text, at, is_last)) > at:
                at = end
        except ValueError:
            self.failed = True
        self._unread, self._offset = text[at:], self._offset + at

    def value(self) -> Any:
        """Open arrays and objects are copied; finished ones are shared between calls."""
        if self.failed or self._next is _Next.END:
            return None if self.failed else self._whole
        is_in_string = self._string is not None and self._next is _Next.VALUE
        value = self._string if is_in_string else _NOTHING
        for container in reversed(self._open):
            members = container.members.copy()
            if value is not _NOTHING:
                container.put(members, value)
            value = members
        return None if value is _NOTHING else value

    def pointer(self) -> str:
        """The JSON pointer of the value being read."""
        keys = (len(c.members) if isinstance(c.members, list) else c.key for c in self._open)
        return "".join(extended("", key) for key in keys)

    def _read(self, text: str, at: int, is_last: bool) -> int:
        """Take one lexeme, or some of a string. Gives `at` itself to wait for more text."""
        if self._string is not None:
            return self._read_string(self._string, text, at)
        if (end := _end_of(_SPACE, text, at)) > at:
            return end
        mark, inner = text[at], self._open[-1] if self._open else None
        if mark == '"' and self._next in (_Next.VALUE, _Next.KEY):
            self._string, self._string_start = "", self._offset + at
        elif mark == ":" and self._next is _Next.COLON:
            self._next = _Next.VALUE
        elif mark == "," and inner and self._next is _Next.COMMA:
            self._next = _Next.VALUE if inner.closer == "]" else _Next.KEY
        elif inner and mark == inner.closer and self._may_close(inner):
            self._finish(self._open.pop().members)
        elif self._next is not _Next.VALUE:
            raise ValueError(mark)
        elif mark in "[{":
            self._open.append(_Open([] if mark == "[" else {}))
            self._next = _Next.VALUE if mark == "[" else _Next.KEY
        else:
            return self._read_word(text, at, is_last)
        return at + 1

    def _may_close(self, inner: _Open) -> bool:
        first = _Next.VALUE if inner.closer == "]" else _Next.KEY
        return self._next is _Next.COMMA or (self._next is first and not inner.members)

    def _read_string(self, so_far: str, text: str, at: int) -> int:
        if text[at] == '"':
            self._string = None
            if self._next is _Next.KEY:
                self._open[-1].key, self._next = so_far, _Next.COLON
            else:
                self._scalar(so_far, self._string_start, self._offset + at + 1)
            return at + 1
        end = _end_of(_CHARACTERS, text, at)
        if end == at and not _OPEN_ESCAPE.fullmatch(text, at):
            raise ValueError(text[at])
        self._string = so_far + json.loads(f'"{text[at:end]}"')
        return end

    def _read_word(self, text: str, at: int, is_last: bool) -> int:
        if number := _NUMBER.match(text, at):
            # Inside an array or object, a number at the end of the text was cut short.
            if number.end() == len(text) and (self._open or not is_last):
                return at
            self._scalar(json.loads(number[0]), self._offset + at, self._offset + number.end())
            return number.end()
        for word, value in _LITERALS.items():
            if text.startswith(word, at):
                self._scalar(value, self._offset + at, self._offset + at + len(word))
                return at + len(word)
            if word.startswith(text[at : at + len(word)]):
                return at
        raise ValueError(text[at])

    def _scalar(self, value: Any, start: int, end: int) -> None:
        if self._on_scalar:
            self._on_scalar(value, start, end)
        self._finish(value)

    def _finish(self, value: Any) -> None:
        if self._open:
            self._open[-1].put(self._open[-1].members, value)
            self._next = _Next.COMMA
        else:
            self._whole, self._next = value, _Next.END


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at

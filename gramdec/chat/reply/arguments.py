"""Reads a call's arguments in the model's syntax, and hands them on as JSON while they come."""

import codecs
import json
from collections.abc import Callable, Sequence
from typing import Any

import regex

from gramdec.chat.formats import marks
from gramdec.chat.formats.shapes import CallFormat, Members
from gramdec.chat.reply.cursor import Cursor, Pattern, Reading, StrayedError
from gramdec.chat.reply.quoting import ESCAPES, JSON_QUOTES, quotes_of
from gramdec.chat.tools import INPUT, Tool
from gramdec.pda.parse.parser import DEAD
from gramdec.schema.notation import Quotes

Give = Callable[[str], None]

_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_BEFORE_WORD = regex.compile(rb"\s*(?=\S)")
_PUNCTUATION = regex.compile(rb"[\[\]{},:]")
_SCALAR = regex.compile(rb"[\w.+-]+(?=[^\w.+-])")
_ESCAPE = regex.compile(
    rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u(?![dD][89abAB])[0-9a-fA-F]{4}|\\[\"'\\/bfnrt]"
)
_OTHER_STARTS = b"[{-0123456789tfn"


class ArgumentsReader:
    """Checks the JSON against the tool's own grammar, so no misreading can become a call."""

    def __init__(self, cursor: Cursor, tool: Tool, give: Give) -> None:
        """`give` gets the JSON or, for a custom tool, the text of its input."""
        self._cursor = cursor
        self._tool = tool
        self._give = give
        self._parser = tool.parser
        self._position = self._parser.start
        self._pieces: list[str] = []

    def read(self, format: CallFormat) -> Reading[dict[str, Any]]:
        """Through the call's last mark. Only then does the JSON get its closing brace."""
        if format.members:
            yield from self._members(format.members)
        else:
            values = _ValueReader(self._cursor, [JSON_QUOTES], self._write, self._write_text)
            yield from values.read(holds_last=True)
            if format.tail.strip():
                yield from self._cursor.expect(marks.pattern(format.tail))
        try:
            arguments: dict[str, Any] = json.loads("".join(self._pieces) + "}")
        except (ValueError, RecursionError):
            raise StrayedError from None
        grammar = self._tool.input_grammar
        if grammar and not grammar.accepts(arguments.get(INPUT, "")):
            raise StrayedError
        self._write("}")
        return arguments

    def _write(self, text: str) -> None:
        self._position = self._parser.jump(self._position, text.encode())
        if self._position is DEAD:
            raise StrayedError
        self._pieces.append(text)
        if not self._tool.is_custom:
            self._give(text)

    def _write_text(self, text: str) -> None:
        """More of a string that is a value."""
        self._write(_escaped(text))
        if self._tool.is_custom:
            self._give(text)

    def _allows(self, data: bytes) -> bool:
        return self._parser.jump(self._position, data) is not DEAD

    def _members(self, members: Members) -> Reading[None]:
        cursor = self._cursor
        self._write("{")
        key_mark, end_mark = marks.pattern(members.first_key), marks.pattern(members.empty)
        comma = ""
        while (yield from cursor.expect(key_mark, end_mark)).re is key_mark:
            key: list[str] = []
            yield from _read_string(cursor, Quotes(b"", (members.key_closing,)), key.append)
            self._write(f'{comma}"{_escaped("".join(key).strip())}": ')
            yield from self._member_value(members)
            key_mark, end_mark = marks.pattern(members.next_key), marks.pattern(members.close)
            comma = ", "

    def _member_value(self, members: Members) -> Reading[None]:
        cursor, strings = self._cursor, quotes_of(members.string)
        if members.string.opening != members.other.opening:
            quotes = yield from _opening_quotes(cursor, strings)
        elif self._allows(b'"'):  # Only the schema can say that `42` is a string.
            yield from cursor.expect(_literal(members.string.opening))
            quotes = strings[0]
            if any(self._allows(bytes([byte])) for byte in _OTHER_STARTS):
                yield from self._string_or_other(quotes, members)
                return
        else:
            quotes = None
        if quotes:
            self._write('"')
            yield from _read_string(cursor, quotes, self._write_text)
            self._write('"')
            return
        yield from cursor.expect(_literal(members.other.opening))
        yield from _inner_reader(cursor, members, self._write).read()
        if members.other.closing:
            yield from cursor.expect(marks.pattern(members.other.closing))

    def _string_or_other(self, quotes: Quotes, members: Members) -> Reading[None]:
        """Unquoted text is a string unless it spells another value that the schema takes."""
        pieces: list[str] = []
        yield from _read_string(self._cursor, quotes, pieces.append)
        text = "".join(pieces)
        value = _as_json(text, members)
        fits = value[:1] not in '"' and any(self._allows(f"{value}{c}".encode()) for c in ",}")
        self._write(value if fits else f'"{_escaped(text)}"')


class _ValueReader:
    """One value with JSON's brackets and numbers, whatever its quotes, keys and constants."""

    def __init__(
        self,
        cursor: Cursor,
        strings: Sequence[Quotes],
        write: Give,
        write_text: Give | None = None,
        has_bare_keys: bool = False,
    ) -> None:
        self._cursor = cursor
        self._strings = strings
        self._write = write
        self._write_text = write_text or self._write_escaped
        self._has_bare_keys = has_bare_keys

    def read(self, holds_last: bool = False) -> Reading[None]:
        """With `holds_last`, the outermost closing bracket is read but not written."""
        cursor = self._cursor
        brackets: list[str] = []
        is_key = False
        while True:
            gap = (yield from cursor.expect(_BEFORE_WORD))[0].decode()
            self._write(gap if brackets else "")
            if mark := (yield from cursor.accept(_PUNCTUATION)):
                sign = mark[0].decode()
                if sign in "[{":
                    brackets.append(sign)
                elif sign in "]}":
                    del brackets[-1:]
                is_key = sign in "{," and brackets[-1:] == ["{"]
                self._write("" if holds_last and not brackets else sign)
            elif quotes := (yield from _opening_quotes(cursor, self._strings)):
                yield from self._string(quotes, self._write_escaped if is_key else self._write_text)
            elif is_key and self._has_bare_keys:
                yield from self._string(Quotes(b"", (b":",)), self._write_escaped)
                self._write(":")
                is_key = False
            else:
                word = (yield from cursor.expect(_SCALAR))[0].decode()
                self._write(_CONSTANTS.get(word, word))
            if not brackets:
                return

    def _string(self, quotes: Quotes, write: Give) -> Reading[None]:
        self._write('"')
        yield from _read_string(self._cursor, quotes, write)
        self._write('"')

    def _write_escaped(self, text: str) -> None:
        self._write(_escaped(text))


def _inner_reader(cursor: Cursor, members: Members, write: Give) -> _ValueReader:
    strings = quotes_of(members.inner_string)
    return _ValueReader(cursor, strings, write, has_bare_keys=members.has_bare_keys)


def _as_json(text: str, members: Members) -> str:
    """Empty unless the text is one value."""
    cursor, pieces = Cursor(), list[str]()
    cursor.rest, cursor.is_over = text.encode() + b" ", True
    try:
        list(_inner_reader(cursor, members, pieces.append).read())
    except StrayedError:
        return ""
    return "" if cursor.rest.strip() else "".join(pieces)


def _opening_quotes(cursor: Cursor, strings: Sequence[Quotes]) -> Reading[Quotes | None]:
    match = yield from cursor.accept(*(_literal(quotes.opening) for quotes in strings))
    return next(quotes for quotes in strings if quotes.opening == match[0]) if match else None


def _read_string(cursor: Cursor, quotes: Quotes, give: Give) -> Reading[None]:
    """From after the opening quote to after the closing one."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    stops = (*quotes.closings, b"\\") if quotes.is_escaped else quotes.closings
    while stop := (yield from cursor.until(stops, lambda data: give(decoder.decode(data)))):
        if stop in quotes.closings:
            cursor.take(len(stop))
            return
        escape = (yield from cursor.expect(_ESCAPE))[0]
        give(chr(ESCAPES[escape[1]]) if len(escape) == 2 else json.loads(b'"%s"' % escape))
    raise StrayedError


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _literal(data: bytes) -> Pattern:
    return regex.compile(regex.escape(data))

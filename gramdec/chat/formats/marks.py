"""Marks: the fixed text between a reply's parts, as bytes in which a control token is its label.

A model may leave out a mark's whitespace or add a line break to it. The grammar and the reader
must agree on that, so both take a mark's meaning from here.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import regex

from gramdec.pda.compose.labels import LABEL, OPEN
from gramdec.syntax import charset, tree

# Bytes that UTF-8 never holds stand for a tool's name and for a call's id.
NAME, ID = b"\xf8", b"\xf9"
WHITESPACE = b" \t\r\n"
# Between the parts of a reply. Enough for any template, and too little to stall in.
MOST_GAP = 16

_CHARACTER = rb"\xff[^\xfe]*\xfe|[\xc0-\xf7][\x80-\xbf]*|."
_CHARACTERS = re.compile(_CHARACTER, re.DOTALL)
_WORDS = re.compile(rb"<[^<>\n]*>|\w+|" + _CHARACTER, re.DOTALL)
_PIECES = re.compile(rb"(\xff[^\xfe]*\xfe|[ \t\r\n]+|\xf9)")
_TRIGGER = re.compile(rb"[^\xff>:\xf8\xf9]*(?:\xff[^\xfe]*\xfe|[>:])?")
_BETWEEN_WORDS = re.compile(rb"[\w\xf8]\s+[\w\xf8]")


class _Run(NamedTuple):
    """So many of these characters."""

    members: str
    least: int
    most: int


_ANY_ID = _Run("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-", 1, 64)


def words(mark: bytes) -> list[bytes]:
    """Its control tokens, tags, words and other characters."""
    return _WORDS.findall(mark)


def characters(mark: bytes) -> tuple[bytes, ...]:
    """A control token counts as one."""
    return tuple(_CHARACTERS.findall(mark))


def common_start(first: bytes, second: bytes) -> bytes:
    return b"".join(_alike(words(first), words(second)))


def common_end(first: bytes, second: bytes) -> bytes:
    return b"".join(_alike(words(first)[::-1], words(second)[::-1])[::-1])


def _alike(first: list[bytes], second: list[bytes]) -> list[bytes]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return [word for word, _ in pairs]


def has_token(mark: bytes) -> bool:
    return OPEN in mark


def trigger(mark: bytes) -> bytes:
    """The start by which a mark is told from free text: through its first token, tag or key."""
    found = _TRIGGER.match(mark.lstrip())
    return found[0].rstrip() if found else b""


def spelled(data: bytes) -> bytes:
    """With each control token as its name."""
    return LABEL.sub(lambda found: found[0][1:-1], data)


def shown(mark: bytes) -> str:
    """As a template would spell it."""
    return spelled(mark).replace(NAME, b"NAME").replace(ID, b"ID").decode(errors="replace")


def _pieces(mark: bytes) -> Iterator[bytes | _Run]:
    offset = 0
    for piece in filter(None, _PIECES.split(mark)):
        if piece == ID:
            yield _ANY_ID
        elif piece.isspace():
            around = mark[max(offset - 1, 0) : offset + len(piece) + 1]
            least = 1 if _BETWEEN_WORDS.fullmatch(around) else 0
            yield _Run(piece.decode(), least, len(piece) + (b"\n" in piece))
        else:
            yield piece
        offset += len(piece)


def expression(mark: bytes, name: bytes = b"") -> tree.Expr:
    """For a grammar, with `name` as the tool's name."""
    return tree.concat(
        tree.repeat(tree.chars(charset.of(piece.members)), piece.least, piece.most)
        if isinstance(piece, _Run)
        else tree.Literal(piece.replace(NAME, name))
        for piece in _pieces(mark)
    )


GAP = tree.repeat(tree.chars(charset.of(WHITESPACE.decode())), 0, MOST_GAP)


def after_gap(mark: bytes) -> tree.Expr:
    return tree.concat([GAP, expression(mark.lstrip())])


@lru_cache(maxsize=256)
def pattern(mark: bytes, names: Sequence[bytes] = ()) -> regex.Pattern[bytes]:
    """For the reader: any whitespace, then the mark with one of `names` as the group `name`."""
    parts = [rb"\s*"]
    for piece in _pieces(mark.strip()):
        if isinstance(piece, _Run):
            members = regex.escape(piece.members.encode())
            parts.append(b"[%s]{%d,%d}" % (members, piece.least, piece.most))
        else:
            parts.append(NAME.join(map(regex.escape, piece.split(NAME))))
    options = b"|".join(map(regex.escape, sorted(names, key=len, reverse=True)))
    # The next byte tells a name from the start of a longer one.
    first, named, rest = b"".join(parts).partition(NAME)
    group = rb"(?P<name>%s)(?=[^\w.:/-]|:\d)" % options if named else b""
    return regex.compile(first + group + rest.replace(NAME, b"(?P=name)"))

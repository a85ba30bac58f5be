"""Reading the files that people hand us, and showing their text without side effects."""

import difflib
import json
import re
from collections.abc import Iterable
from unicodedata import combining, east_asian_width

NOT_UNICODE = "this is not UTF-8 or UTF-16 text; save the file as UTF-8"
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# UTF-8, unless a byte order mark or NULs among the first characters say otherwise.
encoding_of = json.detect_encoding


def decoded(data: bytes, encoding: str | None = None) -> tuple[str, bool]:
    """The text with Unix line ends, up to any byte that does not decode, and whether that is all.

    An `encoding` that Python lacks raises `LookupError`.
    """
    encoding = encoding or encoding_of(data)
    try:
        text, is_whole = data.decode(encoding), True
    except UnicodeDecodeError as error:
        text, is_whole = error.object[: error.start].decode(encoding, errors="replace"), False
    return unix_lines(text.removeprefix("\ufeff")), is_whole


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Both count from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def printable(text: str, keep: str = "") -> str:
    """Spell out the characters that a terminal would act on, except those in `keep`."""
    return _UNSAFE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def quoted(data: bytes) -> str:
    """Bytes as a one-line literal; those that are not whole characters show as `\\xNN`."""
    escaped = data.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
    quote = "'" if '"' in escaped and "'" not in escaped else '"'
    return quote + printable(escaped).replace(quote, "\\" + quote) + quote


def excerpt(text: str, offset: int, reach: int = 50) -> str:
    """The line around `offset`, and under it a caret."""
    start = text.rfind("\n", 0, offset) + 1
    before = text[max(start, offset - reach) : offset]
    after = text[offset : offset + reach].partition("\n")[0]
    before, after = (printable(part.replace("\t", " ")) for part in (before, after))
    if offset - start > reach:
        before = "…" + before
    width = sum(0 if combining(c) else 1 + (east_asian_width(c) in "WF") for c in before)
    return f"  {before}{after}\n  {' ' * width}^"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, if any is near."""
    by_lower = {other.lower(): other for other in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f"; did you mean '{by_lower[nearest[0]]}'?" if nearest else ""

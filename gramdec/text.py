"""Reading the files that people hand us, and showing their text without side effects."""

import codecs
import re
from unicodedata import combining, east_asian_width

# UTF-32 first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
NOT_UNICODE = "this is not UTF-8 or UTF-16 text; save the file as UTF-8"
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_of(data: bytes) -> str:
    """UTF-8, unless a byte order mark or the NULs between ASCII characters say otherwise."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:200:2], data[1:200:2]
    if len(odd) > 1 and len(data) % 2 == 0:
        if odd.count(0) > len(odd) / 2 > even.count(0):
            return "utf-16-le"
        if even.count(0) > len(even) / 2 > odd.count(0):
            return "utf-16-be"
    return "utf-8"


def decoded(data: bytes) -> tuple[str, bool]:
    """The text with Unix line ends, as far as it is Unicode, and whether that is all of it."""
    encoding = encoding_of(data)
    try:
        return unix_lines(data.decode(encoding)), True
    except UnicodeDecodeError as error:
        return unix_lines(error.object[: error.start].decode(encoding, errors="replace")), False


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

"""A JSON Schema pattern, which is ECMA-262, respelled for Python's parser.

Validators disagree at the margins: on `.` against a carriage return, `$` before a final newline,
and a few exotic spaces. So a pattern has a narrow and a wide reading. A string must match the
narrow one to count as matching, and fail the wide one to count as failing.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby

from gramdec.errors import UnsupportedError
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

_SPACES = charset.of(
    " \t\n\r\f\v\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
)
_DISPUTED_SPACES = charset.of("\x1c\x1d\x1e\x1f\x85\ufeff")
_CATEGORY_NAMES = {
    "Letter": "L",
    "Lowercase_Letter": "Ll",
    "Uppercase_Letter": "Lu",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
}
_ESCAPE = (
    r"\\(?:[pP]\{[^}]*\}|u\{[0-9a-fA-F]{1,6}\}|c[A-Za-z]"
    r"|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|.)"
)
_PIECE = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?<(?![=!])\w+>|\{{,\d*\}}|.", re.DOTALL)
_MEMBER = re.compile(rf"{_ESCAPE}|.", re.DOTALL)


def python_spelling(pattern: str, wide: bool) -> str:
    flags = "".join(re.findall(r"(?<!\\)\(\?([a-zA-Z-]+)[:)]", pattern))
    if set(flags) - set("i-") or (flags and not pattern.isascii()):
        raise UnsupportedError("uses inline flags; only (?i) in an ASCII pattern is supported")
    return _PIECE.sub(lambda piece: _piece(piece[0], wide), pattern)


def _piece(piece: str, wide: bool) -> str:
    if piece == ".":
        return r"[^\n]" if wide else r"[^\n\r\u2028\u2029]"
    if piece == "$":
        return r"(?:\n?$)" if wide else "$"
    if piece.startswith("(?<"):
        return "("
    if piece.startswith("{,"):
        raise UnsupportedError(f"uses {piece}, which validators read differently; write {{0,…}}")
    if piece[0] == "[" and len(piece) > 1:
        return _class(piece[1:-1], wide)
    if piece[:2] in (r"\s", r"\S", r"\p", r"\P"):
        return _class(piece, wide)
    return _member(piece, wide) if piece[0] == "\\" else piece


def _class(body: str, wide: bool) -> str:
    negated = body.startswith("^")
    members = _MEMBER.findall(body[negated:])
    if re.search(r"\[:\w+:$", body):
        raise UnsupportedError("uses a POSIX class such as [:alpha:], which ECMA-262 lacks")
    if not members:
        return r"[\s\S]" if negated else "(?!)"
    is_set = [bool(re.match(r"\\[dDwWsSpP]", member)) for member in members]
    spelled = [
        r"\-"
        if member == "-" and any(is_set[max(i - 1, 0) : i + 2])
        else _member(member, wide != negated)
        for i, member in enumerate(members)
    ]
    return f"[{'^' * negated}{''.join(spelled)}]"


def _member(member: str, wide: bool) -> str:
    """The spelling inside a class."""
    match member[:2]:
        case r"\s":
            return charset.spelled(charset.charset(_SPACES + _DISPUTED_SPACES * wide))
        case r"\S":
            return charset.spelled(
                charset.complement(charset.charset(_SPACES + _DISPUTED_SPACES * (not wide)))
            )
        case r"\p" if len(member) > 2:
            return charset.spelled(_property(member[3:-1]))
        case r"\P" if len(member) > 2:
            return charset.spelled(charset.complement(_property(member[3:-1])))
        case r"\c" if len(member) > 2:
            return f"\\x{ord(member[2]) % 32:02x}"
        case r"\u" if member.endswith("}"):
            return f"\\U{int(member[3:-1], 16):08x}"
        case r"\u" if len(member) > 2:
            pair = bytes.fromhex(member.replace("\\u", ""))
            return f"\\U{ord(pair.decode('utf-16-be')):08x}"
    return member


def _property(name: str) -> Charset:
    category = re.sub("^(gc|General_Category)=", "", name)
    category = _CATEGORY_NAMES.get(category, category)
    found = [ranges for key, ranges in _categories().items() if category in (key, key[0])]
    if not found:
        raise UnsupportedError(f"uses \\p{{{name}}}; only general categories are supported")
    return charset.charset(pair for ranges in found for pair in ranges)


@cache
def _categories() -> dict[str, list[tuple[int, int]]]:
    categories: dict[str, list[tuple[int, int]]] = {}
    start = 0
    for category, run in groupby(map(unicodedata.category, charset.all_characters())):
        length = len(list(run))
        categories.setdefault(category, []).append((start, start + length - 1))
        start += length
    return categories

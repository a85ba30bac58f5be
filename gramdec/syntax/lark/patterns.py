"""What a Lark literal matches, and how a terminal joins its parts.

Lark joins the parts as regex text, so that `/(?!/ WORD /)/` is one lookahead. So do we, and only
what no regex can spell (`&`, `~`, `%regex`) is joined as a tree.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lark import Token

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax import tree
from gramdec.syntax.lark.files import File
from gramdec.syntax.reading.elements import utf8
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

_ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
)
_LARK_ESCAPES = {"n": "\n", "f": "\f", "t": "\t", "r": "\r", "\\": "\\", '"': '"'}
_JSON_ESCAPES = _LARK_ESCAPES | {"b": "\b", "/": "/"}
_LEADING_FLAGS = re.compile(r"\(\?([aimsux]+)\)")
_GROUPING = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|[()|]", re.DOTALL)
_CLASS = re.compile(r"\\.|\[\^?\]?((?:\\.|\[:\^?\w+:\]|[^\]\\])*+)", re.DOTALL)
_SET_OPERATION = re.compile(r"\\.|\[:\^?\w+:\]|(\[|&&|(?<=.)--|~~)", re.DOTALL)
_ANCHORED = re.compile(r"\^?((?:\\.|[^\\])*?)\$?", re.DOTALL)
ASK_FOR_LLGUIDANCE = "write `%llguidance {}` for llguidance's reading"
_CHUNKS: dict[str, Callable[[str], list[str]]] = {
    "substring_chars": list,
    "substring_words": re.compile(r"\s+|\w+|[^\s\w]+").findall,
}


class BadRegex(Exception):
    """An error in a joined pattern, whose place in the grammar is still to be found."""

    def __init__(self, error: GrammarError) -> None:
        self.error = error


@dataclass(frozen=True)
class Pattern:
    """A string or a regex. With `joined`, it is that tree, and `value` only identifies it."""

    value: str
    is_string: bool = False
    flags: str = ""
    joined: Expr | None = field(default=None, compare=False)

    @property
    def regex(self) -> str:
        text = re.escape(self.value) if self.is_string else self.value
        ending = "\n" if "x" in self.flags else ""  # After any comment.
        return f"(?{self.flags}:{text}{ending})" if self.flags else text

    @cached_property
    def tree(self) -> Expr:
        if self.is_string and not self.flags:
            return tree.Literal(self.value.encode()) if self.value else tree.EMPTY
        try:
            return self.joined or read_regex(Source(self.regex))
        except GrammarError as error:
            raise BadRegex(error) from None

    @property
    def has_bare_choice(self) -> bool:
        """Whether a `|` in it would split a longer pattern that it is pasted into."""
        if self.is_string or self.flags or "|" not in self.value:
            return False
        depth, found = 0, False
        for piece in _GROUPING.findall(self.value):
            depth += (piece == "(") - (piece == ")")
            found |= piece == "|" and not depth
        return found and not depth


def combined(name: str, parts: Sequence[Pattern], join: Callable[[list[Expr]], Expr]) -> Pattern:
    value = f"(?%{name}:{'%,'.join(part.regex for part in parts)})"
    return Pattern(value, joined=join([part.tree for part in parts]))


def sequence(parts: Sequence[Pattern]) -> Pattern:
    if len(parts) < 2:
        return parts[0] if parts else Pattern("", is_string=True)
    if any(part.joined for part in parts):
        return combined("sequence", parts, tree.concat)
    return Pattern("".join(part.regex for part in parts))


def alternatives(parts: Sequence[Pattern]) -> Pattern:
    """The widest come first, as in Lark, since the first that matches wins."""
    if len(parts) == 1:
        return parts[0]
    if any(part.joined for part in parts):
        return combined("choice", parts, tree.choice)

    def rank(part: Pattern) -> tuple[float, float, int]:
        least, most = (len(part.value),) * 2 if part.is_string else _widths(part.tree)
        return -most, -least, -len(part.value)

    return Pattern(f"(?:{'|'.join(part.regex for part in sorted(parts, key=rank))})")


def repetition(part: Pattern, low: int, high: int | None) -> Pattern:
    bounds = f"{{{low},{'' if high is None else high}}}"
    operator = {"{0,1}": "?", "{0,}": "*", "{1,}": "+"}.get(bounds, bounds)
    if part.joined:
        return combined(operator, [part], lambda trees: tree.repeat(trees[0], low, high))
    return Pattern(f"(?:{part.regex}){operator}")


def read_literal(token: Token, file: File) -> Pattern:
    body, _, flags = token[1:].rpartition(token[0])
    if token.type == "REGEXP":
        # A pattern's own flags must not reach the parts that are joined to it.
        if leading := _LEADING_FLAGS.match(body):
            body, flags = body[leading.end() :], flags + leading[1]
        if file.is_llguidance:
            body = _as_llguidance_reads(body, token, file)
        return Pattern(body, flags="".join(sorted(set(flags))))
    escapes = _JSON_ESCAPES if file.is_llguidance else _LARK_ESCAPES

    def meaning(found: re.Match[str]) -> str:
        escape = found[0]
        if len(escape) == 2 and escape[1] not in "xuU":
            return escapes.get(escape[1], escape)
        if len(escape) == 12:
            return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
        return chr(int(escape[2:], 16))

    try:
        text = _ESCAPE.sub(meaning, body)
        text.encode()
    except (ValueError, OverflowError):
        raise file.error("this string has a bad escape", token) from None
    # Unicode's case folding would let "SELECT"i begin with a long s.
    return Pattern(text, True, "ai" if flags and text.isascii() else flags)


def other_reading(token: Token, file: File) -> str | None:
    """A warning for a string that llguidance, which has JSON's escapes, would read otherwise."""
    if token.type == "STRING" and not file.is_llguidance:
        for escape in _ESCAPE.findall(token):
            if escape[1] in _JSON_ESCAPES.keys() - _LARK_ESCAPES:
                return f"as in Lark, {escape} keeps its backslash; {ASK_FOR_LLGUIDANCE}"
    return None


def _as_llguidance_reads(regex: str, token: Token, file: File) -> str:
    """Its classes are Rust's, and anchors at the ends are those of the terminal, not the text."""
    for members in _CLASS.findall(regex):
        if operator := next(filter(None, _SET_OPERATION.findall(members)), None):
            message = f"{operator} inside a class is an operation on sets, which is not supported;"
            message += " escape it, or join terminals with & and ~"
            raise file.error(message, token, UnsupportedError)
    bare = _ANCHORED.fullmatch(regex)
    return bare[1] if bare else regex


def read_range(first: Token, last: Token, file: File) -> Pattern:
    low, high = read_literal(first, file).value, read_literal(last, file).value
    if not (len(low) == len(high) == 1 and low <= high):
        raise file.error("a range goes from one character up to another", first)
    return Pattern(f"[{re.escape(low)}-{re.escape(high)}]")


def read_substring(token: Token, file: File) -> Pattern:
    """llguidance's `%regex {...}`."""
    match list(file.json_after(token).items()):
        case [("substring_chunks", list(chunks))] if all(isinstance(c, str) for c in chunks):
            pass
        case [(key, str(text))] if key in _CHUNKS:
            chunks = _CHUNKS[key](text)
        case _:
            message = "%regex supports only one of substring_words or substring_chars, with a"
            message += " string, and substring_chunks, with a list of strings"
            raise file.error(message, token, UnsupportedError)
    if utf8("".join(chunks)) is None:
        raise file.error("this string has a bad escape", token)
    return Pattern(f"(?{token})", joined=tree.Substring(tuple(filter(None, chunks))))


def _widths(expr: Expr) -> tuple[float, float]:
    """The fewest and the most characters in a match."""
    match expr:
        case tree.Literal(data):
            return (len(data.decode()),) * 2
        case tree.Chars():
            return 1, 1
        case tree.Concat(parts):
            least, most = zip(*map(_widths, parts), strict=True)
            return sum(least), sum(most)
        case tree.Choice(parts) if parts:
            least, most = zip(*map(_widths, parts), strict=True)
            return min(least), max(most)
        case tree.Repeat(body, low, high):
            once = [min(width, 2.0**64) for width in _widths(body)]
            return once[0] * low, once[1] and once[1] * (math.inf if high is None else high)
    return 0, 0

"""A JSON Schema pattern, which is ECMA-262, by how it differs from Python's syntax.

Validators disagree at the margins: on `.` against a carriage return, `$` before a final newline,
and a few exotic spaces. So a pattern has a narrow and a wide reading. A string must match the
narrow one to count as matching, and fail the wide one to count as failing.
"""

import re

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset
from gramdec.syntax.regex.reader import RegexReader
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

_SPACES = charset.of(
    " \t\n\r\f\v\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
)
_DISPUTED_SPACES = charset.of("\x1c\x1d\x1e\x1f\x85\ufeff")
# Not ECMA's, and ASCII only in Java.
_JAVA_PROPERTIES = re.compile("Alnum|Blank|Cntrl|Digit|Graph|Print|Punct|Space|XDigit")
_CONTROL = re.compile("c([A-Za-z])")
_SURROGATE_PAIR = re.compile(r"u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)


def read_ecma(source: Source, wide: bool) -> Expr:
    return _EcmaReader(source, wide).read()


class _EcmaReader(RegexReader):
    def __init__(self, source: Source, wide: bool) -> None:
        super().__init__(source, re.ASCII)
        self._wide = wide

    def error(self, problem: str, offset: int) -> GrammarError:
        """Like a refusal, it is worded to follow "the pattern has"."""
        return self.source.error(f"a bad regular expression: {problem}", offset)

    def refusal(self, feature: str, offset: int) -> GrammarError:
        return self.source.error(f"{feature}, which cannot be enforced", offset, UnsupportedError)

    @property
    def _is_wide(self) -> bool:
        return self._wide != self.is_negated

    def dot(self) -> Charset:
        return charset.complement(charset.of("\n" if self._is_wide else "\n\r\u2028\u2029"))

    def shorthand(self, letter: str) -> Charset:
        if letter == "s":
            return charset.charset(_SPACES + _DISPUTED_SPACES * self._is_wide)
        return super().shorthand(letter)

    def posix(self, name: str) -> Charset:
        return charset.named(f"[[:{name}:]]", not self._is_wide, self.has(re.IGNORECASE))

    def with_property(self, name: str) -> Charset:
        if _JAVA_PROPERTIES.fullmatch(name):
            return self.posix(name.lower())
        return charset.named(f"\\p{{{name}}}", False, self.has(re.IGNORECASE))

    def character_class(self) -> Charset:
        if self.take("]"):
            return ()
        return charset.ANY if self.take("^]") else super().character_class()

    def check_class(self, opening: int) -> None:
        """Every validator takes `[:digit:]` for a set of letters."""

    def set_operator(self) -> str | None:
        raise UnsupportedError("uses && or -- in a class, which validators read differently")

    def escape(self, start: int, in_class: bool) -> int | Charset:
        if found := self.match(_CONTROL):
            return ord(found[1]) % 32
        if found := self.match(_SURROGATE_PAIR):
            return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        return super().escape(start, in_class)

    def anchor(self, spelling: str) -> Expr:
        return super().anchor(r"\Z" if spelling == "$" and not self._is_wide else spelling)

    def quantifier(self) -> re.Match[str] | None:
        found = super().quantifier()
        if found and found[0].startswith("{,"):
            message = f"uses {found[0]}, which validators read differently; write {{0,…}}"
            raise UnsupportedError(message)
        return found

    def set_flags(self, added: str, removed: str) -> None:
        if set(added + removed) - {"i"} or not self.text.isascii():
            raise UnsupportedError("uses inline flags; only (?i) in an ASCII pattern is supported")
        super().set_flags(added, removed)

"""The parts of a regex that stand for one character: literals, escapes and classes."""

import re
import unicodedata
from collections.abc import Callable

from gramdec.syntax import charset
from gramdec.syntax.charset import Charset
from gramdec.syntax.regex.scanner import Scanner

_CONTROLS = dict(zip("abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_HEX = "[0-9a-fA-F]"
_HEXADECIMAL = re.compile(
    rf"[xu]\{{({_HEX}{{1,8}})\}}|x({_HEX}{{2}})|u({_HEX}{{4}})|U({_HEX}{{8}})"
)
_OCTAL, _OCTAL_IN_CLASS = re.compile("0[0-7]{0,2}|[0-7]{3}"), re.compile("[0-7]{1,3}")
_NAMED = re.compile(r"N\{([^}]{1,200})\}")
_SHORTHAND = re.compile("[dDsSwW]")
_PROPERTY = re.compile(r"([pP])(?:\{(\^?)([^}]{1,200})\}|([A-Za-z]))")
_BACKREFERENCE = re.compile(r"[1-9]|[kg][<{']")
_POSIX = re.compile(r"\[:(\^?)([A-Za-z]+):\]")
_POSIX_NAMES = {
    *("alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph"),
    *("lower", "print", "punct", "space", "upper", "word", "xdigit"),
}
# As in Rust and Java. Python would read characters, which nobody who writes this means.
_SET_OPERATOR = re.compile(r"(?:&&|--)(?=\[(?!\])|\\[pPdDsSwW])")
_INNER_CLASS = re.compile(rf"\[(?!:)(?:\\.|\[:\w+:\]|[^\[\]\\])++\](?={_SET_OPERATOR.pattern})")


class CharacterReader(Scanner):
    """Reads as Python does. A dialect overrides the methods that give sets their members."""

    # Whether what is being read counts against a match, as inside `[^...]` or `(?!...)`.
    is_negated = False

    def dot(self) -> Charset:
        return charset.complement(charset.of("" if self.has(re.DOTALL) else "\n"))

    def shorthand(self, letter: str) -> Charset:
        """`\\d`, `\\s` or `\\w`."""
        return charset.matching(f"\\{letter}", self.has(re.ASCII))

    def posix(self, name: str) -> Charset:
        return charset.named(f"[[:{name}:]]", self.has(re.ASCII), self.has(re.IGNORECASE))

    def with_property(self, name: str) -> Charset:
        return charset.named(f"\\p{{{name}}}", self.has(re.ASCII), self.has(re.IGNORECASE))

    def cased(self, ranges: list[tuple[int, int]]) -> Charset:
        members = charset.charset(ranges)
        if self.has(re.IGNORECASE):
            return charset.ignoring_case(members, self.has(re.ASCII))
        return members

    def character(self) -> Charset:
        """One literal, escape, dot or class."""
        if self.take("["):
            return self.character_class()
        if self.take("."):
            return self.dot()
        member = self._member(in_class=False)
        return self.cased([(member, member)]) if isinstance(member, int) else member

    def character_class(self) -> Charset:
        """After its opening bracket."""
        opening = self.at - 1
        self.check_class(opening)
        negated = self.take("^")
        self.is_negated ^= negated
        is_nested = _INNER_CLASS.match(self.text, self.at)
        found = self._operand(opening) if is_nested else self._listed(opening)
        while not self.take("]"):
            if not (operator := self.set_operator()):
                raise self.error("expected ], && or -- after a set operation", self.at)
            other = self._operand(opening)
            other = other if operator == "&&" else charset.complement(other)
            found = charset.intersection(found, other)
        self.is_negated ^= negated
        return charset.complement(found) if negated else found

    def check_class(self, opening: int) -> None:
        if (found := _POSIX.match(self.text, opening)) and found[2] in _POSIX_NAMES:
            raise self.error(f"a POSIX class stands inside a class: write [{found[0]}]", opening)

    def set_operator(self) -> str | None:
        found = self.match(_SET_OPERATOR)
        return found[0] if found else None

    def _operand(self, opening: int) -> Charset:
        """A class with no operations of its own, or an escape that stands for a set."""
        if _POSIX.match(self.text, self.at) or not self.take("["):
            member = self._member(in_class=True)
            return self.cased([(member, member)]) if isinstance(member, int) else member
        negated = self.take("^")
        found = self._listed(opening)
        if not self.take("]"):
            raise self.refusal("a set operation inside another", self.at)
        return charset.complement(found) if negated else found

    def _listed(self, opening: int) -> Charset:
        """The members up to a closing bracket or a set operator."""
        listed: list[tuple[int, int]] = []
        sets: list[tuple[int, int]] = []
        first = self.at
        while (start := self.at) == first or not self._ends_list():
            if start == len(self.text):
                raise self.error("unterminated character set", opening)
            members = [self._member(in_class=True)]
            is_range = self.text[self.at : self.at + 2] not in ("-", "-]")
            if is_range and not self._ends_list() and self.take("-"):
                members += [ord("-"), self._member(in_class=True)]
            match members:
                case [int(low), _, int(high)]:
                    if low > high:
                        raise self.error(f"bad character range {self.text[start : self.at]}", start)
                    listed.append((low, high))
                case _:  # Beside a set, as in `[\w-.]`, a hyphen is itself.
                    listed += [(code, code) for code in members if isinstance(code, int)]
                    sets += [span for one in members if isinstance(one, tuple) for span in one]
        return charset.charset([*self.cased(listed), *sets])

    def _ends_list(self) -> bool:
        return self.text.startswith("]", self.at) or bool(_SET_OPERATOR.match(self.text, self.at))

    def _member(self, in_class: bool) -> int | Charset:
        start = self.at
        if in_class and (found := self.match(_POSIX)):
            if found[2] not in _POSIX_NAMES:
                raise self.error(f"unknown POSIX class {found[0]}", start)
            return self._set(self.posix, found[2], negated=bool(found[1]))
        if self.take("\\"):
            return self.escape(start, in_class)
        self.at += 1
        return ord(self.text[start])

    def _set(self, members: Callable[[str], Charset], name: str, negated: bool) -> Charset:
        self.is_negated ^= negated
        found = members(name)
        self.is_negated ^= negated
        return charset.complement(found) if negated else found

    def escape(self, start: int, in_class: bool) -> int | Charset:
        """After its backslash."""
        if found := self.match(_SHORTHAND):
            return self._set(self.shorthand, found[0].lower(), negated=found[0].isupper())
        if found := self.match(_PROPERTY):
            negated = (found[1] == "P") != bool(found[2])
            try:
                return self._set(self.with_property, found[3] or found[4], negated)
            except LookupError:
                raise self.error(f"unknown Unicode property \\{found[0]}", start) from None
        if found := self.match(_HEXADECIMAL):
            if (code := int("".join(found.groups("")), 16)) > charset.LAST:
                raise self.error(f"bad escape \\{found[0]}", start)
            return code
        if found := self.match(_OCTAL_IN_CLASS if in_class else _OCTAL):
            if (code := int(found[0], 8)) > 0o377:
                raise self.error(f"octal escape \\{found[0]} is above \\377", start)
            return code
        if found := self.match(_NAMED):
            try:
                return ord(unicodedata.lookup(found[1]))
            except (KeyError, TypeError, UnicodeError):
                raise self.error(f"undefined character name {found[1]!r}", start) from None
        if not in_class and self.match(_BACKREFERENCE):
            raise self.refusal("a backreference", start)
        return self._escaped_letter(start)

    def _escaped_letter(self, start: int) -> int:
        letter = self.text[self.at : self.at + 1]
        self.at += 1
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if not letter:
            raise self.error("bad escape (end of pattern)", start)
        if letter.isascii() and letter.isalnum():
            problem = "incomplete" if letter in "xuUNpP" else "bad"
            raise self.error(f"{problem} escape \\{letter}", start)
        return ord(letter)

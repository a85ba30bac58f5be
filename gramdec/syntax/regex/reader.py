"""A regex in Python's syntax: its groups, choices, repetitions and anchors.

Anchors and lookarounds become `Assertion` nodes. What no finite automaton can do is refused.
"""

import re
from dataclasses import dataclass, field

from gramdec import limits
from gramdec.fuel import burn
from gramdec.syntax import tree
from gramdec.syntax.reading.elements import too_many_repeats
from gramdec.syntax.reading.notation import too_deep
from gramdec.syntax.regex.characters import CharacterReader
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Assertion, Expr

_COMMENT = re.compile(r"\(\?#(?:\\.|[^)\\])*+\)", re.DOTALL)
_VERBOSE_SPACE = re.compile(r"[ \t\n\r\f\v]+|#.*")
_QUANTIFIER = re.compile(r"[*+?]|\{(?!\})([0-9]*)(,?)([0-9]*)\}")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ANCHOR = re.compile(r"[$^]|\\[AZzbB]")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_PLAIN_GROUP = re.compile(r"\((?!\?)|\(\?:|\(\?P?<(?!\d)[\w$]+>")
_FLAGS = re.compile(r"\(\?(?=[a-z-])([aimsux]*)(?:-([imsx]+))?([:)])")
_FLAG_VALUES = {"a": re.A, "i": re.I, "m": re.M, "s": re.S, "u": re.U, "x": re.X}
_REFUSED_GROUPS = {
    re.compile(r"\(\?P="): "a backreference",
    re.compile(r"\(\?\("): "a conditional group",
    re.compile(r"\(\?>"): "an atomic group",
    re.compile(r"\(\?(?:[R&0-9]|P>)"): "a recursive pattern",
}


def read_regex(source: Source, flags: int = 0) -> Expr:
    """`flags` are those of the `re` module."""
    return RegexReader(source, flags).read()


@dataclass
class _Group:
    """One that is open. The whole regex is one too."""

    start: int
    outer_flags: int
    lookaround: str = ""
    options: list[Expr] = field(default_factory=list)
    items: list[Expr] = field(default_factory=list)
    # Why a quantifier cannot come next, if it cannot.
    no_quantifier: str | None = "nothing to repeat"

    def add(self, item: Expr, no_quantifier: str | None = None) -> None:
        self.items.append(item)
        self.no_quantifier = no_quantifier

    def end_option(self) -> None:
        self.options.append(tree.concat(self.items))
        self.items, self.no_quantifier = [], "nothing to repeat"

    def closed(self) -> Expr:
        self.end_option()
        body = tree.choice(self.options)
        return Assertion(self.lookaround, body, depth=body.depth + 1) if self.lookaround else body


class RegexReader(CharacterReader):
    """Reads a pattern into a rule tree, with a stack of its open groups."""

    def read(self) -> Expr:
        self.source.check_size()
        groups = [_Group(0, self.flags)]
        while (start := self.at) < len(self.text):
            burn(10)
            group = groups[-1]
            if self.match(_COMMENT) or (self.has(re.VERBOSE) and self.match(_VERBOSE_SPACE)):
                continue
            if self.take("|"):
                group.end_option()
            elif self.text[start] == "(":
                groups += self._opened(is_first=not (groups[1:] or group.options or group.items))
                if len(groups) > limits.NESTING + 1:
                    raise too_deep(self.source, start)
            elif self.take(")"):
                if len(groups) == 1:
                    raise self.error("unbalanced parenthesis", start)
                self.flags = groups.pop().outer_flags
                self.is_negated ^= group.lookaround.endswith("!")
                groups[-1].add(group.closed())
            elif found := self.quantifier():
                self._repeat(group, found)
            elif found := self.match(_ANCHOR):
                group.add(self.anchor(found[0]), "nothing to repeat")
            else:
                group.add(tree.chars(self.character()))
        if len(groups) > 1:
            raise self.error("missing ), unterminated subpattern", groups[-1].start)
        expr = groups[0].closed()
        if expr.depth > limits.NESTING:
            raise too_deep(self.source, 0)
        return expr

    def anchor(self, spelling: str) -> Expr:
        if spelling in (r"\b", r"\B"):
            return Assertion(spelling, tree.chars(self.shorthand("w")))
        return Assertion(spelling.replace("z", "Z"), multiline=self.has(re.MULTILINE))

    def quantifier(self) -> re.Match[str] | None:
        return self.match(_QUANTIFIER)

    def set_flags(self, added: str, removed: str) -> None:
        for letter in added:
            self.flags |= _FLAG_VALUES[letter].value
        for letter in removed + "a" * ("u" in added):
            self.flags &= ~_FLAG_VALUES[letter].value

    def _opened(self, is_first: bool) -> list[_Group]:
        """The group that starts here; none for flags that hold for the whole regex."""
        group = _Group(self.at, self.flags)
        if found := self.match(_LOOKAROUND):
            group.lookaround = found[0]
            self.is_negated ^= found[0].endswith("!")
        elif found := self.match(_FLAGS):
            self.set_flags(found[1], found[2] or "")
            if found[3] == ")":
                if not is_first:
                    raise self.error("global flags not at the start of the expression", group.start)
                return []
        elif not self.match(_PLAIN_GROUP):
            for opening, feature in _REFUSED_GROUPS.items():
                if self.match(opening):
                    raise self.refusal(feature, group.start)
            opening_text = self.text[self.at : self.at + 3]
            raise self.error(f"unknown or unfinished group {opening_text}", group.start)
        return [group]

    def _repeat(self, group: _Group, quantifier: re.Match[str]) -> None:
        start = quantifier.start()
        if group.no_quantifier:
            raise self.error(group.no_quantifier, start)
        if quantifier[0] in _SIGNS:
            low, high = _SIGNS[quantifier[0]]
        else:
            least, comma, most = quantifier.groups()
            low = self._count(least, start)
            high = self._count(most, start) if most else None if comma else low
        if high is not None and low > high:
            raise self.error("min repeat greater than max repeat", start)
        if self.take("+"):
            raise self.refusal("a possessive quantifier", start)
        group.add(tree.repeat(group.items.pop(), low, high, self.take("?")), "multiple repeat")

    def _count(self, digits: str, offset: int) -> int:
        digits = digits.lstrip("0") or "0"
        if len(digits) > len(str(limits.REPEAT_BOUND)) or int(digits) > limits.REPEAT_BOUND:
            raise too_many_repeats(self.source, offset)
        return int(digits)

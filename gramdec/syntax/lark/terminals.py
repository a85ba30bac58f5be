"""Lark terminals: each one's pattern, put together from its parts."""

import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lark import Token

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.fuel import burn
from gramdec.syntax import tree
from gramdec.syntax.lark import patterns
from gramdec.syntax.lark.files import Definition, File, names_in
from gramdec.syntax.lark.patterns import BadRegex, Pattern
from gramdec.syntax.reading.elements import counts, postfix_bounds, shortest
from gramdec.syntax.reading.notation import Node, fold, start_of, tokens_in, too_deep
from gramdec.syntax.reading.problems import Problems
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

_WORDS = re.compile(r"(?:\(\?[ai]*:|[|)]|[^\W\d]\w*+)++")
_NOT_REGULAR = {"nonterminal": "a rule", "embedded": "a grammar", "token_reference": "a token"}


@dataclass(eq=False)
class Terminal:
    """A pattern that the rules use, however many names it has."""

    name: str | None
    pattern: Pattern
    definition: Definition

    @property
    def priority(self) -> int:
        return self.definition.priority

    @property
    def is_lazy(self) -> bool:
        """Whether its match ends every other terminal that began at the same place."""
        return self.definition.is_lazy

    @property
    def text(self) -> str | None:
        """The text of a terminal that is written as one string."""
        return self.pattern.value if self.pattern.is_string else None

    @property
    def is_keyword(self) -> bool:
        """Whether it is a word or a choice of words."""
        return bool(_WORDS.fullmatch(self.pattern.value))

    def error(self, message: str, kind: type[GrammarError] = GrammarError) -> GrammarError:
        subject = f"terminal {self.name}" if self.name else "this terminal"
        return self.definition.file.error(f"{subject}: {message}", self.definition.token, kind)

    def regex(self) -> Expr:
        """An `Intersection`, even of one part, matches all its texts and not only the first."""
        try:
            expr = self.pattern.tree
        except BadRegex as bad:
            raise _placed(bad, self.definition) from None
        if self.definition.file.is_llguidance and self.text is None and not is_ordered(expr):
            return tree.Intersection((expr,), depth=expr.depth + 1)
        return expr


def is_ordered(expr: Expr) -> bool:
    """Whether it is written for an engine that takes the first match, as llguidance does not."""
    return any(
        isinstance(node, tree.Assertion) or (isinstance(node, tree.Repeat) and node.lazy)
        for node in tree.walk(expr)
    )


class Patterns:
    """The pattern of each terminal, or of a lazy rule, made on demand."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._known: dict[Definition, Pattern] = {}

    def of(self, definition: Definition) -> Pattern:
        if definition not in self._known:
            for part in _parts(definition):
                if part not in self._known:
                    self._known[part] = self._compose(part)
        return self._known[definition]

    def _compose(self, owner: Definition) -> Pattern:
        try:
            pattern = patterns.alternatives([self._body(*body, owner) for body in owner.bodies])
            if not owner.is_lazy:
                return pattern
            ending = [self._body(owner.suffix, owner.file, owner)] if owner.suffix else []
            return patterns.combined("lazy", [pattern, *ending], lambda t: shortest(tree.concat(t)))
        except BadRegex as bad:
            raise _placed(bad, owner) from None

    def _body(self, body: Node, file: File, owner: Definition) -> Pattern:
        def join(node: Node, parts: list[Any]) -> Pattern:
            size = sum(len(part.value) for part in parts if isinstance(part, Pattern))
            burn(5 + size // 10)
            if size > limits.GRAMMAR_CHARACTERS:
                message = f"this terminal grows past {limits.GRAMMAR_CHARACTERS:,} characters"
                raise file.error(f"{message} (limit GRAMMAR_CHARACTERS)", owner.token, LimitError)
            pattern = self._join(node, parts, file, owner)
            if pattern.joined and pattern.joined.depth > limits.NESTING:
                raise too_deep(owner.file.source, start_of(owner.token))
            return pattern

        joined: Pattern = fold(body, join)
        return joined

    def _join(self, node: Node, parts: list[Any], file: File, owner: Definition) -> Pattern:
        match node.data:
            case "terminal":
                return self._known[file.definitions[file.resolve(parts[0])]]
            case "literal":
                if doubt := patterns.other_reading(parts[0], file):
                    self._problems.warn(file.source.warning(doubt, start_of(parts[0])))
                return patterns.read_literal(parts[0], file)
            case "range":
                return patterns.read_range(parts[0], parts[1], file)
            case "substring":
                return patterns.read_substring(parts[0], file)
            case "expansion":
                return patterns.sequence(self._kept_apart(parts, node, file))
            case "expansions":
                return patterns.alternatives(parts)
            case "repetition":
                return patterns.repetition(parts[0], *bounds(parts[1], file))
            case "maybe":
                return patterns.repetition(parts[0], 0, 1)
            case "conjunction":
                return patterns.combined("and", parts, tree.intersection)
            case "complement":
                return patterns.combined("not", parts, lambda trees: tree.complement(trees[0]))
            case "alias":
                return patterns.sequence(parts[:1])
        subject = "a rule that is lazy or has a suffix" if owner.is_lazy else "a terminal"
        raise file.error(f"{subject} cannot use {_NOT_REGULAR[node.data]}", node.children[0])

    def _kept_apart(self, parts: list[Pattern], node: Node, file: File) -> list[Pattern]:
        """Lark pastes `/a|b/ "c"` together as `a|bc`, where llguidance reads `(a|b)c`."""
        if len(parts) < 2 or not any(part.has_bare_choice for part in parts):
            return parts
        if file.is_llguidance:
            return [Pattern(f"(?:{p.value})") if p.has_bare_choice else p for p in parts]
        message = "as in Lark, a | in this regex splits all that is joined to it; bracket it, or"
        message += f" {patterns.ASK_FOR_LLGUIDANCE}"
        culprit = next(c for c, p in zip(node.children, parts, strict=True) if p.has_bare_choice)
        self._problems.warn(file.source.warning(message, start_of(tokens_in(culprit)[0])))
        return parts


def bounds(operator: Token, file: File) -> tuple[int, int | None]:
    if operator[0] != "~":
        return postfix_bounds(operator, file.source)
    numbers = [number.strip() for number in operator[1:].split("..")]
    low, high = (counts(n.lstrip("+-"), "", operator, file.source)[0] for n in (numbers * 2)[:2])
    if "-" in operator or low > high:
        raise file.error(f"{operator} is not a range of counts", operator)
    return low, high


def _parts(definition: Definition) -> list[Definition]:
    """A terminal and those that it is made of, each after its own parts."""
    uses: dict[Definition, list[Definition]] = {}
    todo = [definition]
    for whole in todo:
        if whole not in uses:
            if not whole.bodies:
                reason = "is another grammar" if whole.automaton else "has no pattern"
                message = f"{whole.token} {reason}, so no terminal can use it"
                raise definition.file.error(message, definition.token)
            uses[whole] = [
                file.definitions[file.resolve(token)]
                for body, file in whole.pieces
                for token in names_in(body)
                if token.type == "TERMINAL"
            ]
            todo += uses[whole]
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        looped: Definition = error.args[1][0]
        message = f"terminal {looped.token} uses itself; only rules can recur"
        raise looped.file.error(message, looped.token) from None


def _placed(bad: BadRegex, definition: Definition) -> GrammarError:
    """In the first regex of the terminal that is wrong by itself, or else at the terminal."""
    for part in _parts(definition):
        for body, file in part.pieces:
            for token in (token for token in tokens_in(body) if token.type == "REGEXP"):
                text, _, flags = token[1:].rpartition("/")
                try:
                    read_regex(Source(text), re.VERBOSE if "x" in flags else 0)
                except GrammarError as error:
                    lines_above = text.split("\n")[: (error.line or 1) - 1]
                    offset = sum(len(line) + 1 for line in lines_above) + (error.column or 1)
                    return file.source.error(error.message, start_of(token) + offset, type(error))
    return definition.file.error(bad.error.message, definition.token, type(bad.error))

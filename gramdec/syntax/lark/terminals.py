"""Lark terminals as regex trees. Lark composes each pattern, so that its order of choices holds."""

import re
import warnings
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import lark
from lark import Token
from lark.lexer import Pattern, PatternRE, PatternStr
from lark.load_grammar import TerminalTreeToPattern, _literal_to_pattern

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.syntax.lark.files import Definition, File, Node, number, tokens
from gramdec.syntax.reader import start_of, too_deep
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

_WORDS = re.compile(r"(?:\(\?[ai]*:|[|)]|[^\W\d]\w*+)++")


@dataclass(eq=False)
class Terminal:
    name: str | None
    pattern: Pattern
    definition: Definition

    @property
    def text(self) -> str | None:
        """The text of a terminal that is written as one string."""
        return self.pattern.value if isinstance(self.pattern, PatternStr) else None

    @property
    def is_keyword(self) -> bool:
        """Whether it is a word or a choice of words."""
        return bool(_WORDS.fullmatch(self.pattern.value))

    def error(self, message: str, kind: type[GrammarError] = GrammarError) -> GrammarError:
        subject = f"terminal {self.name}" if self.name else "this terminal"
        return self.definition.file.error(f"{subject}: {message}", self.definition.token, kind)

    def regex(self) -> Expr:
        try:
            return read_regex(Source(self.pattern.to_regexp()))
        except GrammarError as error:
            raise _faulty_literal(self.definition) or self.error(
                error.message, type(error)
            ) from None


class Patterns:
    def __init__(self) -> None:
        self._known: dict[Definition, Pattern] = {}
        self._joiner = TerminalTreeToPattern()

    def of(self, definition: Definition) -> Pattern:
        if definition not in self._known:
            for part in _parts(definition):
                if part not in self._known:
                    self._known[part] = self._compose(part)
        return self._known[definition]

    def _compose(self, definition: Definition) -> Pattern:
        try:
            with warnings.catch_warnings(action="ignore"):  # "Possible nested set" and the like.
                options = [self._body(body, file, definition) for body, file in definition.bodies]
                return self._joiner.expansions(options)
        except GrammarError:
            raise
        except RecursionError:
            raise too_deep(definition.file.source, start_of(definition.token)) from None
        except (
            Exception
        ):  # Lark measures patterns with `re` or `regex`, and wraps neither's errors.
            fault = definition.file.error("bad regular expression", definition.token)
            raise _faulty_literal(definition) or fault from None

    def _body(self, body: Node, file: File, owner: Definition) -> Pattern:
        done: dict[int, Pattern] = {}
        for node in body.iter_subtrees():
            parts = [done.pop(id(child), child) for child in node.children]
            size = sum(len(part.value) for part in parts if isinstance(part, Pattern))
            if size > limits.GRAMMAR_CHARACTERS:
                message = f"this terminal grows past {limits.GRAMMAR_CHARACTERS:,} characters"
                message += " (limit GRAMMAR_CHARACTERS)"
                raise owner.file.error(message, owner.token, LimitError)
            match node.data:
                case "terminal":
                    pattern = self._known[file.definitions[file.qualify(node.children[0])]]
                case "literal":
                    pattern = _literal(node.children[0], file)
                case "range":
                    pattern = _range(node.children[0], node.children[1], file)
                case "nonterminal":
                    raise file.error("a terminal cannot use a rule", node.children[0])
                case kind:
                    if kind == "expr":
                        bounds(node, file)
                    pattern = getattr(self._joiner, kind)(parts)
            done[id(node)] = pattern
        return done[id(body)]


def bounds(repetition: Node, file: File) -> tuple[int, int | None]:
    _, operator, *numbers = repetition.children
    if not numbers:
        return {"?": (0, 1), "*": (0, None), "+": (1, None)}[operator]
    low, high = number(numbers[0], file), number(numbers[-1], file)
    if not 0 <= low <= high:
        raise file.error(f"~{'..'.join(numbers)} is not a range of counts", operator)
    return low, high


def _literal(token: Token, file: File) -> Pattern:
    try:
        with warnings.catch_warnings(action="ignore"):
            pattern: Pattern = _literal_to_pattern(token)
    except (lark.GrammarError, ValueError) as error:
        reason = str(error) if len(error.args) == 1 else "it has a bad escape"
        raise file.error(f"bad literal: {reason[0].lower()}{reason[1:]}", token) from None
    if isinstance(pattern, PatternStr) and pattern.flags and pattern.value.isascii():
        # Unicode's case folding would let "SELECT"i begin with a long s.
        return PatternStr(pattern.value, ["ai"])
    return pattern


def _range(first: Token, last: Token, file: File) -> Pattern:
    low, high = _literal(first, file).value, _literal(last, file).value
    if not (len(low) == len(high) == 1 and low <= high):
        raise file.error("a range goes from one character up to another", first)
    return PatternRE(f"[{re.escape(low)}-{re.escape(high)}]")


def _parts(definition: Definition) -> list[Definition]:
    """A terminal and those that it is made of, each after its own parts."""
    uses: dict[Definition, list[Definition]] = {}
    todo = [definition]
    for whole in todo:
        if whole not in uses:
            if not whole.bodies:
                message = f"{whole.token} has no pattern, so no terminal can use it"
                raise definition.file.error(message, definition.token)
            uses[whole] = [
                file.definitions[file.qualify(token)]
                for body, file in whole.bodies
                for token in tokens(body)
                if token.type == "TERMINAL"
            ]
            todo += uses[whole]
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        looped: Definition = error.args[1][0]
        message = f"terminal {looped.token} uses itself; only rules can recur"
        raise looped.file.error(message, looped.token) from None


def _faulty_literal(definition: Definition) -> GrammarError | None:
    """The first regex in a terminal that is wrong by itself, with the fault's place in its file."""
    for part in _parts(definition):
        for body, file in part.bodies:
            for token in (token for token in tokens(body) if token.type == "REGEXP"):
                text, _, flags = token[1:].rpartition("/")
                try:
                    read_regex(Source(text), re.VERBOSE if "x" in flags else 0)
                except GrammarError as error:
                    lines_above = text.split("\n")[: (error.line or 1) - 1]
                    offset = sum(len(line) + 1 for line in lines_above) + (error.column or 1)
                    return file.source.error(error.message, start_of(token) + offset, type(error))
    return None

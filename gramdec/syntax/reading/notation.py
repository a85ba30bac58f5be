"""How a dialect is written: its tokens, and a lark grammar for one of its statements.

Scanning never fails, and each statement is parsed alone, so a mistake spoils nothing around it.
The same tokens colour the text in an editor.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.syntax.source import Source

# A tree from a notation's parser, whose children are trees or tokens as its kind decides.
Node = Any

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def start_of(token: Token) -> int:
    return token.start_pos or 0


def end_of(token: Token) -> int:
    return start_of(token) + len(token)


def too_deep(source: Source, offset: int) -> GrammarError:
    message = f"nested more than {limits.NESTING} levels deep (limit NESTING)"
    return source.error(message, offset, LimitError)


def fold(root: Node, combine: Callable[[Node, list[Any]], Any]) -> Any:
    """Combine each node with the results of its children, without recursion."""
    done: dict[int, Any] = {}
    for node in root.iter_subtrees():
        done[id(node)] = combine(node, [done.pop(id(child), child) for child in node.children])
    return done[id(root)]


def tokens_in(node: Node) -> list[Token]:
    found = (c for tree in node.iter_subtrees() for c in tree.children if isinstance(c, Token))
    return sorted(found, key=start_of)


def line_openers(statement: list[Token], text: str) -> list[Token]:
    """The tokens that stand first on their lines, and the statement's first."""
    pairs = pairwise(statement)
    return statement[:1] + [b for a, b in pairs if "\n" in text[end_of(a) : start_of(b)]]


class Notation:
    """`patterns` are tried in order. These kinds of token mean the same in every dialect:

    COMMENT is skipped. MARK is punctuation, which `syntax` spells out. A NAME before a DEFINE
    becomes a rule's HEAD. UNCLOSED is a string or the like without its end, and takes all that
    was searched for the end, so that scanning stays linear. STRAY is any other character.
    """

    space = r"\s+"

    def __init__(
        self,
        patterns: dict[str, str],
        syntax: str,
        example: str,
        unsupported: dict[str, str] | None = None,
    ) -> None:
        """`unsupported` names what a token would begin where this dialect has no use for it."""
        self.example = example
        self._unsupported = unsupported or {}
        self._patterns = {"SPACE": self.space, **patterns, "STRAY": "."}
        self._syntax = syntax

    def scan(self, text: str) -> list[Token]:
        """Every token but whitespace."""
        tokens: list[Token] = []
        last: Token | None = None
        offset = 0
        while found := self._scanner.match(text, offset):
            kind, end = self._extent(found)
            if kind != "SPACE":
                tokens.append(Token(kind, text[offset:end], offset))
                if kind == "DEFINE" and last and last.type == "NAME":
                    last.type = "HEAD"
                last = last if kind == "COMMENT" else tokens[-1]
            offset = end
        return tokens

    def statements(self, source: Source) -> Iterator[list[Token]]:
        """A rule runs to the next one's head, so line breaks may fall anywhere."""
        statement: list[Token] = []
        for token in self.scan(source.text):
            if token.type == "HEAD" and statement:
                yield statement
                statement = []
            if token.type != "COMMENT":
                statement.append(token)
        if statement:
            yield statement

    def parse(self, statement: list[Token], source: Source) -> Tree[Token]:
        parser = self._parser.parse_interactive("")
        brackets: list[Token] = []
        try:
            for token in statement:
                is_mark = token.type == "MARK"
                parser.feed_token(token.update(self._marks[token]) if is_mark else token)
                if is_mark and token in _CLOSERS:
                    brackets.append(token)
                    if len(brackets) > limits.NESTING:
                        raise too_deep(source, start_of(token))
                elif is_mark and brackets and token == _CLOSERS[brackets[-1]]:
                    brackets.pop()
            parsed: Tree[Token] = parser.feed_eof()
        except UnexpectedToken as error:
            if brackets and error.token.type in ("$END", "STOP"):
                message, offset = f"this {brackets[-1]} is never closed", start_of(brackets[-1])
            elif error.token.type == "$END":
                message = f"this ends too early; a rule reads {self.example}"
                offset = end_of(statement[-1])
            else:
                raise self._unexpected(error.token, source) from None
            raise source.error(message, offset) from None
        return parsed

    def _extent(self, found: re.Match[str]) -> tuple[str, int]:
        """The kind and the end of the token that a pattern found."""
        return found.lastgroup or "", found.end()

    def _unexpected(self, token: Token, source: Source) -> GrammarError:
        if feature := self._unsupported.get(str(token)):
            message = f"{feature} is not supported; a rule reads {self.example}"
            return source.error(message, start_of(token), UnsupportedError)
        if token.type == "UNCLOSED":
            opener = "{" if token[0] == "%" else token[0]
            message = f"this {'comment' if token[:2] in ('/*', '(*') else opener} is never closed"
        elif token in "“”‘’'":
            quotes = "double quotes" if token == "'" else "quotes"
            message = f"unexpected {token}; strings take straight {quotes}"
        else:
            message = f"unexpected '{token[:40]}'; a rule reads {self.example}"
        return source.error(message, start_of(token))

    @cached_property
    def _scanner(self) -> re.Pattern[str]:
        options = (f"(?P<{kind}>{pattern})" for kind, pattern in self._patterns.items())
        return re.compile("|".join(options), re.DOTALL)

    @cached_property
    def _parser(self) -> Lark:
        kinds = " ".join(sorted(set(re.findall(r"\b[A-Z]{2,}\b", self._syntax))))
        return Lark(f"{self._syntax}\n%declare {kinds}", parser="lalr", lexer="basic")

    @cached_property
    def _marks(self) -> dict[str, str]:
        return {terminal.pattern.value: terminal.name for terminal in self._parser.terminals}

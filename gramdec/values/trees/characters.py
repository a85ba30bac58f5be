"""The scanner for rules that read the text itself, with no terminals and nothing ignored."""

from collections.abc import Callable, Sequence

from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.explain import positions_along
from gramdec.syntax import charset
from gramdec.syntax.tree import Assertion, Chars, Expr, Literal
from gramdec.values.trees.search import Match
from gramdec.values.trees.text import Text


class CharacterScanner:
    """A cursor is an offset. A leaf that is not plain text is left to its own parser."""

    start = 0

    def __init__(self, text: Text, parser_of: Callable[[Expr], Parser]) -> None:
        self._text, self._parser_of = text, parser_of
        self._known: dict[tuple[Expr, int], list[int]] = {}

    def scan(self, leaf: Expr, cursor: int) -> Sequence[tuple[Match, int]]:
        return [(Match(leaf, cursor, end), end) for end in self.ends(leaf, cursor)]

    def is_end(self, cursor: int) -> bool:
        return cursor == len(self._text.characters)

    def ends(self, leaf: Expr, start: int) -> Sequence[int]:
        """Where the leaf can end, the farthest first."""
        text = self._text
        match leaf:
            case Chars(ranges):
                character = text.characters[start : start + 1]
                return [start + 1] if character and charset.contains(ranges, ord(character)) else ()
            case Literal(data):
                fits = text.data.startswith(data, text.byte_at[start])
                return [text.offset_at[text.byte_at[start] + len(data)]] if fits else ()
            case Assertion():  # The text is known to be a sentence.
                return [start]
        if (leaf, start) not in self._known:
            parser = self._parser_of(leaf)
            self._known[leaf, start] = [
                text.offset_at[byte]
                for position, byte in positions_along(parser, text.data, text.byte_at[start])
                if byte in text.offset_at and parser.is_complete(position)
            ][::-1]
        return self._known[leaf, start]

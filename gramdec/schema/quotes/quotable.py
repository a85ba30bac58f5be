"""A source, and the places in it where a quote may begin and end."""

from functools import cache
from itertools import accumulate
from typing import Any

from gramdec.fuel import burn
from gramdec.schema.rules.scalars import spelling

_SCRIPTS = ("Han", "Hiragana", "Katakana", "Bopomofo", "Yi", "Tibetan", "Javanese", "Balinese")
# `Complex_Context` is Unicode's class for Thai, Lao, Khmer, Burmese and their neighbours.
_WITHOUT_SPACES = r"\p{Line_Break=Complex_Context}ーｰ" + "".join(rf"\p{{{s}}}" for s in _SCRIPTS)
# No JSON string holds this byte, so no quote does. It stands for a lone surrogate, which has no
# UTF-8, and for NUL, which parts the texts of a source that has several.
_UNSPELLABLE = b'"\0"'


class Quotable:
    """`spelled` is the text as in a JSON string, and `starts` and `ends` are offsets in that."""

    def __init__(self, text: str) -> None:
        burn(len(text))
        self._text = text
        words = [word.span() for word in _word_pattern().finditer(text)]
        self._word_starts = {start for start, _ in words if not text[start].isspace()}
        self._word_ends = {end for _, end in words if not text[end - 1].isspace()}
        spellings = {one: (spelling.canonical(one) or _UNSPELLABLE)[1:-1] for one in set(text)}
        spellings["\0"] = _UNSPELLABLE[1:-1]
        pieces = list(map(spellings.__getitem__, text))
        offsets = [0, *accumulate(map(len, pieces))]
        self.spelled = b"".join(pieces)
        self.starts = [offsets[start] for start in sorted(self._word_starts)]
        self.ends = frozenset(offsets[end] for end in self._word_ends)

    def place(self, quote: str) -> tuple[int, int] | None:
        """Where a string first stands as a quote, in characters. None if it is no quote."""
        start = self._text.find(quote) if quote and "\0" not in quote else -1
        while start >= 0:
            if start in self._word_starts and start + len(quote) in self._word_ends:
                return start, start + len(quote)
            start = self._text.find(quote, start + 1)
        return None


@cache
def _word_pattern() -> Any:
    """A run of letters and digits, or any other one character. Accents and emoji stay whole."""
    import regex

    return regex.compile(rf"(?V1)(?:(?=[\w--[{_WITHOUT_SPACES}]])\X)+|(?!\s)\X")

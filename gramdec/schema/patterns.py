"""A pattern as a language: the strings in which an unanchored search finds it."""

from functools import lru_cache

from gramdec.regular.languages import Language
from gramdec.regular.matches import search_matches
from gramdec.syntax.regex import read_ecma
from gramdec.syntax.source import Source


@lru_cache(maxsize=2048)
def search_language(pattern: str, wide: bool) -> Language:
    """Raises `GrammarError` for a malformed pattern. For `wide`, see `syntax/regex/ecma.py`."""
    return search_matches(read_ecma(Source(pattern), wide))

"""How an object's keys and marks are written: in JSON, or in a notation."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from gramdec.pda.rule import Rule, State
from gramdec.pda.trees.expression import lexical_rule
from gramdec.regular import lengths
from gramdec.schema.notation import Arguments, Notation, Quotes
from gramdec.schema.patterns import search_language
from gramdec.schema.rules.punctuation import mark
from gramdec.schema.rules.scalars import spelling
from gramdec.schema.rules.scalars.notated import notated_contents, notated_text
from gramdec.schema.rules.scalars.strings import string_contents
from gramdec.schema.shapes import StringSpec
from gramdec.schema_options import Whitespace

# What an undeclared key may be where no quotes set it off.
_BARE_KEY = r"^[A-Za-z0-9_.\-]+$"


@dataclass(frozen=True)
class ObjectSyntax:
    """`first_key` and `next_key` end with the key's opening, and its text with its closing."""

    first_key: Rule[Any]
    next_key: Rule[Any]
    colon: Rule[Any]
    close: Rule[Any]
    empty: Rule[Any]  # What closes an object without members.
    quotes: Quotes | None = None  # None for JSON's.
    has_brace: bool = True

    @cached_property
    def overhead(self) -> int:
        """The bytes of the marks before a key and after it."""
        return self.next_key.min_length + self.colon.min_length

    @cached_property
    def key_opening(self) -> int | None:
        return next(iter(self.quotes.opening), None) if self.quotes else ord('"')

    @cached_property
    def key_closing(self) -> bytes:
        return self.quotes.closings[0][-1:] if self.quotes else b'"'

    def spelled(self, name: str) -> bytes | None:
        """A key's text, or None if it has none."""
        if self.quotes:
            return notated_text(self.quotes, name)
        text = spelling.canonical(name)
        return text and text[1:]

    def key_contents(self, spec: StringSpec) -> State | None:
        """Where the text of any such key starts. The spec must have a string."""
        if self.quotes is None:
            return string_contents(spec, True)
        if not self.quotes.opening:
            bare = spec.meet(StringSpec(search_language(_BARE_KEY, False)))
            if not bare or lengths.within(bare.language, bare.least, bare.most) is None:
                return None
            spec = bare
        return notated_contents(self.quotes, string_contents(spec, True))


@lru_cache(maxsize=64)
def object_syntaxes(style: Whitespace, notation: Notation | None) -> list[ObjectSyntax]:
    """All keys of one object are written in one of these ways."""
    if notation is None:
        return [_braced(style, b'"', None)]
    if notation.bare_keys:
        return [_braced(style, b"", Quotes(b"", (b":",)))]
    return [_braced(style, quotes.opening, quotes) for quotes in notation.strings]


def _braced(style: Whitespace, opening: bytes, quotes: Quotes | None) -> ObjectSyntax:
    colon = mark(style, b":" if opening else b"")
    close = mark(style, then=b"}")
    first_key, next_key = mark(style, then=opening), mark(style, b",", then=opening)
    return ObjectSyntax(first_key, next_key, colon, close, close, quotes)


@lru_cache(maxsize=64)
def arguments_syntax(arguments: Arguments) -> ObjectSyntax:
    return ObjectSyntax(
        lexical_rule(arguments.first_key),
        lexical_rule(arguments.next_key),
        mark("compact"),
        lexical_rule(arguments.close),
        lexical_rule(arguments.empty),
        Quotes(b"", (arguments.key_closing,)),
        has_brace=False,
    )

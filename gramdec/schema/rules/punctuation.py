"""JSON's marks with the whitespace around them, as lexical rules that all schemas share."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from gramdec.pda.expression import lexical_rule
from gramdec.pda.rule import Rule
from gramdec.schema_options import Whitespace
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source

# Enough for pretty-printing thirty levels deep, and too little to stall in.
MOST_WHITESPACE = 128


@dataclass(frozen=True)
class Punctuation:
    """The two `key` rules end with the key's opening quote."""

    first_key: Rule[Any]
    next_key: Rule[Any]
    colon: Rule[Any]
    close_object: Rule[Any]
    first_item: Rule[Any]
    next_item: Rule[Any]
    close_array: Rule[Any]


@cache
def punctuation(style: Whitespace) -> Punctuation:
    gap = rf"[ \t\n\r]{{0,{MOST_WHITESPACE}}}" if style == "flexible" else ""
    space = " " if style == "spaced" else gap
    patterns = [
        *(f'{gap}"', f'{gap},{space}"', f"{gap}:{space}", rf"{gap}\}}"),
        *(gap, f"{gap},{space}", rf"{gap}\]"),
    ]
    return Punctuation(*(lexical_rule(read_regex(Source(pattern))) for pattern in patterns))

"""The reader for each format whose grammars are plain sets of rules."""

import re
from collections.abc import Collection

from gramdec.syntax.abnf import AbnfReader
from gramdec.syntax.ebnf import EbnfReader
from gramdec.syntax.gbnf import GbnfReader
from gramdec.syntax.lark.statements import LARK, is_llguidance
from gramdec.syntax.reader import Reader
from gramdec.syntax.source import Source
from gramdec.syntax.tree import RuleSet
from gramdec.syntax.w3c import W3cReader

COMMENTS = r"(?>\s+|//[^\n]*|#[^\n]*|/\*.*?\*/|\(\*.*?\*\))*+"
RULE_FORMATS = ("ebnf", "gbnf", "abnf")
_TITLES = {"regex": "a regex", "choices": "a list of choices", "schema": "JSON Schema"}


def reader_for(text: str, format: str) -> type[Reader]:
    """The format "ebnf" is W3C's if its first rule has `::=`."""
    if format == "ebnf":
        return W3cReader if re.match(f"{COMMENTS}[^=]*::=", text, re.DOTALL) else EbnfReader
    return AbnfReader if format == "abnf" else GbnfReader


def dialect_title(source: Source, format: str) -> str:
    """In words, which tell apart the notations that share a format."""
    if format in RULE_FORMATS:
        return reader_for(source.text, format).title
    if format == "lark":
        return "llguidance's Lark" if any(map(is_llguidance, LARK.statements(source))) else "Lark"
    return _TITLES.get(format, format)


def read_rules(
    source: Source, format: str, given: Collection[str] = (), start: str | None = None
) -> RuleSet:
    """Every name in the answer is defined, or is one that the caller has `given` a rule for."""
    return reader_for(source.text, format)(source).read(given, start)

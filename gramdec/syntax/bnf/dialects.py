"""The reader for each format whose grammars are plain sets of rules."""

import re
from collections.abc import Collection

from gramdec.syntax.bnf.abnf import AbnfReader
from gramdec.syntax.bnf.ebnf import EbnfReader
from gramdec.syntax.bnf.gbnf import GbnfReader
from gramdec.syntax.bnf.reader import Reader
from gramdec.syntax.bnf.w3c import W3cReader
from gramdec.syntax.source import Source
from gramdec.syntax.tree import RuleSet

COMMENTS = r"(?>\s+|//[^\n]*|#[^\n]*|/\*.*?\*/|\(\*.*?\*\))*+"
RULE_FORMATS = ("ebnf", "gbnf", "abnf")


def reader_for(text: str, format: str) -> type[Reader]:
    """The format "ebnf" is W3C's if its first rule has `::=`."""
    if format == "ebnf":
        return W3cReader if re.match(f"{COMMENTS}[^=]*::=", text, re.DOTALL) else EbnfReader
    return AbnfReader if format == "abnf" else GbnfReader


def read_rules(
    source: Source, format: str, given: Collection[str] = (), start: str | None = None
) -> RuleSet:
    """Every name in the answer is defined, or is one that the caller has `given` a rule for."""
    return reader_for(source.text, format)(source).read(given, start)

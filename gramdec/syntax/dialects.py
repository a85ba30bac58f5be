"""The dialects whose grammars are plain sets of rules."""

from collections.abc import Mapping

from gramdec.syntax.ebnf import EbnfReader
from gramdec.syntax.gbnf import GbnfReader
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Definition, Expr, RuleSet


def read_rules(
    source: Source, format: str, given: Mapping[str, Expr] = {}, start: str | None = None
) -> RuleSet:
    rules = {"gbnf": GbnfReader}.get(format, EbnfReader)(source).read().rules
    return RuleSet(source, rules | {name: Definition(body) for name, body in given.items()})

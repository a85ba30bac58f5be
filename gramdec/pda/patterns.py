"""Automata for the two constraints that have no named rules: a regex, and a list of choices."""

from collections.abc import Iterable
from typing import Any

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.pda.automaton import Automaton
from gramdec.pda.cache import Cache
from gramdec.pda.expression import lexical_rule
from gramdec.pda.lark.alphabet import Alphabet
from gramdec.pda.lark.characters import CharacterRule
from gramdec.pda.lark.dfa import Dfas
from gramdec.pda.lark.threads import charsets, whole_matches
from gramdec.pda.rule import Rule
from gramdec.syntax import regex, tree
from gramdec.syntax.source import Source


def compile_regex(source: Source) -> Automaton:
    body = regex.without_edge_anchors(regex.read_regex(source))
    rule: Rule[Any] | None = None
    if any(isinstance(node, tree.Assertion) for node in tree.walk(body)):
        rule = _with_lookarounds(body, source)
    elif body is not tree.NOTHING:
        rule = lexical_rule(body, "regex")
    if rule is None:
        raise source.error("the regex matches no text", 0)
    return Automaton(rule, Cache(), source, {"regex": (0, len(source.text))})


def _with_lookarounds(body: tree.Expr, source: Source) -> Rule[Any] | None:
    """Built whole, as only then is it known which states can still match."""
    dfas = Dfas(Alphabet(charsets(body)))
    try:
        dfa = whole_matches(dfas, body)
    except LimitError as error:
        message = f"a regex with lookarounds or anchors is built whole, and {error.message}"
        raise source.error(message, 0, LimitError) from None
    return None if dfa is dfas.nothing else CharacterRule(dfas, dfa, "regex")


def compile_choices(strings: Iterable[str], source: Source | None = None) -> Automaton:
    if isinstance(strings, str | bytes) or not isinstance(strings, Iterable):
        raise GrammarError(f"choices must be a list of strings, not {type(strings).__name__}")
    literals = []
    for number, text in enumerate(strings, 1):
        if number > limits.CHOICES:
            raise LimitError(f"more than {limits.CHOICES:,} choices (limit CHOICES)")
        try:
            literals.append(tree.Literal(str.encode(text)))
        except (TypeError, UnicodeEncodeError):
            raise GrammarError(f"choice {number} is not text: {text!a}") from None
    if not literals:
        raise GrammarError("there are no choices", file=source.file if source else None)
    return Automaton(lexical_rule(tree.choice(literals), "choice"), Cache(), source)

"""Automata for the two constraints that have no named rules: a regex, and a list of choices."""

from collections.abc import Iterable

from gramdec import limits
from gramdec.cache import Cache
from gramdec.errors import GrammarError, LimitError
from gramdec.pda.automaton import Automaton
from gramdec.pda.characters import regular_rule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.syntax import tree
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source


def compile_regex(source: Source) -> Automaton:
    body = read_regex(source)
    try:
        rule = regular_rule(body, "regex")
    except LimitError as error:
        raise source.error(error.message, 0, LimitError) from None
    if rule is None:
        raise source.error("the regex matches no text", 0)
    return Automaton(rule, Cache(), source, {"regex": (0, len(source.text))})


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

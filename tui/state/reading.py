"""What a grammar makes of one text."""

from dataclasses import dataclass
from functools import lru_cache

from lark import Token, Tree

from gramdec.constraint import grammar_for
from gramdec.engine.trace.records import Parse, describe_parse
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.explain import Verdict, encoded, judge


@dataclass(frozen=True)
class Reading:
    """`parse` is where the parser stood when it stopped. Only a whole match has a `tree`."""

    text: str
    verdict: Verdict
    parse: Parse
    tree: Tree[Token] | None = None
    why_no_tree: str = ""


def quoting(grammar: Grammar, text: str) -> Grammar:
    """A text on its own has no source, so a schema's quotes are taken from the text itself."""
    return grammar_for(grammar, text if text.strip() else "none")


def read_text(grammar: Grammar, text: str) -> Reading:
    grammar = quoting(grammar, text)
    parser = _parser(grammar)
    verdict = judge(parser, text)
    position, _ = parser.feed(parser.start, encoded(text[: verdict.offset]))
    parse = describe_parse(automaton_of(grammar), parser, position)
    if verdict.status != "complete":
        return Reading(text, verdict, parse)
    try:
        return Reading(text, verdict, parse, grammar.parse(text))
    except GramdecError as error:
        return Reading(text, verdict, parse, None, str(error))


@lru_cache(1)
def _parser(grammar: Grammar) -> Parser:
    return Parser(automaton_of(grammar))

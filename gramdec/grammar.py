"""`Grammar`: the one door from any kind of constraint to the automaton."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from gramdec.cache import Cache, collect_garbage_less_often
from gramdec.errors import GramdecError, GrammarError, GrammarWarning
from gramdec.formats import compile_source, find_source
from gramdec.pda.automaton import Automaton
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.parse.parser import Parser
from gramdec.pda.patterns import compile_choices, compile_regex
from gramdec.pda.texts.explain import Verdict, encoded, judge, read_text
from gramdec.pda.texts.sample import sample
from gramdec.schema.quotes.binding import with_source
from gramdec.schema.types.compile import compile_schema_or_type
from gramdec.schema_options import KeyOrder, SchemaOptions, Whitespace
from gramdec.syntax.source import Source
from gramdec.values.bare import Bare

if TYPE_CHECKING:
    from lark import Tree

    from gramdec.masks.masker import Masker
    from gramdec.masks.matcher import Matcher
    from gramdec.masks.vocabulary import Vocabulary
    from gramdec.values.trees.parse import TreeParser


class Grammar:
    """A set of texts. Immutable, independent of any tokenizer, safe to share between threads."""

    def __init__(self, automaton: Automaton) -> None:
        if not isinstance(automaton, Automaton):
            raise GramdecError("make a grammar with Grammar.load or one of the from_ methods")
        collect_garbage_less_often()
        self._automaton = automaton
        self._maskers: dict[Vocabulary, Masker] = {}
        # The caches are full of cycles, and would otherwise wait for the garbage collector.
        weakref.finalize(self, automaton.cache.clear).atexit = False

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        start: str | None = None,
        rules: Mapping[str, Grammar] | None = None,
    ) -> Grammar:
        """Read a file or, failing that, a bundled grammar such as `"json"` or `"json.ebnf"`."""
        source = find_source(path)
        return warned(compile_source(source, format, start, rules=_automata(rules)), cls)

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        format: str | None = None,
        start: str | None = None,
        rules: Mapping[str, Grammar] | None = None,
    ) -> Grammar:
        """Without `format`, the dialect is told from the content.

        Each of `rules` defines or replaces the rule or terminal of that name, and keeps its lexing.
        """
        source = Source(_text(text))
        return warned(compile_source(source, format, start, rules=_automata(rules)), cls)

    @classmethod
    def from_regex(cls, pattern: str) -> Grammar:
        """The texts that a pattern in Python's syntax matches whole."""
        return cls(replace(compile_regex(Source(_text(pattern))), format="regex"))

    @classmethod
    def from_choices(cls, strings: Iterable[str]) -> Grammar:
        """Exactly one of these texts."""
        return cls(replace(compile_choices(strings), format="choices", parse_value=Bare()))

    @classmethod
    def from_schema(
        cls,
        schema: Any,
        *,
        key_order: KeyOrder = "schema",
        extra_keys: bool = False,
        whitespace: Whitespace = "flexible",
        lenient: bool = False,
        source: str | None = None,
    ) -> Grammar:
        """A JSON Schema (a dict, a bool or text) or a Python type. Quotes come from `source`."""
        options = SchemaOptions(key_order, extra_keys, whitespace, lenient)
        # Released programs pass models with such fields as a `FilePath`, and must keep working.
        is_model = hasattr(schema, "model_json_schema")
        automaton = compile_schema_or_type(schema, options, only_warns=is_model)
        automaton = with_source(automaton, source)
        return warned(replace(automaton, format="schema"), cls)

    @classmethod
    def from_automaton(
        cls,
        start: Hashable,
        step: Callable[[Any, int], Hashable | None],
        accepting: Callable[[Any], bool],
    ) -> Grammar:
        """A recogniser: `step(state, byte)` gives the next hashable state, or None to refuse."""
        if not (callable(step) and callable(accepting)):
            raise GrammarError("an automaton's step and accepting must be functions")
        cache = Cache()
        return cls(Automaton(HandwrittenRule(start, step, accepting, cache), cache))

    @property
    def format(self) -> str | None:
        """The dialect that the text was read as. None for a hand-written automaton."""
        return self._automaton.format

    def accepts(self, text: str | bytes) -> bool:
        """Whether the text is a whole sentence."""
        data = encoded(text)
        position, length = read_text(self._parser, data)
        return length == len(data) and self._parser.is_complete(position)

    def check(self, text: str | bytes) -> Verdict:
        """How far the text fits, inside which rules, and what was expected there."""
        return judge(self._parser, text)

    def parse(self, text: str) -> Tree[Any]:
        """A sentence's tree: for a Lark grammar Lark's own, otherwise a node for each rule."""
        return cast("Tree[Any]", self._tree_parser.parse(text))

    def sample(self, seed: int | None = None) -> str:
        """A random sentence of modest length."""
        return sample(self._parser, seed).decode(errors="replace")

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        """Cheap: matchers of one grammar and vocabulary share their caches."""
        from gramdec.masks.matcher import Matcher

        return Matcher(masker_of(self, vocabulary), self)

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._automaton)

    @cached_property
    def _tree_parser(self) -> TreeParser:
        from gramdec.values.trees.parse import TreeParser

        return TreeParser(self._automaton, self._parser)


def warned(automaton: Automaton, kind: type[Grammar] = Grammar) -> Grammar:
    """Its grammar, once its warnings are given to the caller's caller."""
    for message in automaton.warnings:
        warnings.warn(message, GrammarWarning, stacklevel=3)
    return kind(automaton)


def automaton_of(grammar: Grammar) -> Automaton:
    if not isinstance(grammar, Grammar):
        raise GramdecError(f"expected a Grammar, not {type(grammar).__name__}; see Grammar.load")
    return grammar._automaton


def masker_of(grammar: Grammar, vocabulary: Vocabulary) -> Masker:
    # Imported late: checking and sampling text must not load MLX.
    from gramdec.masks.masker import Masker

    automaton = automaton_of(grammar)
    if vocabulary not in grammar._maskers:
        grammar._maskers[vocabulary] = Masker(automaton, vocabulary)
    return grammar._maskers[vocabulary]


def _automata(rules: Mapping[str, Grammar] | None) -> dict[str, Automaton]:
    if rules is None:
        return {}
    if not isinstance(rules, Mapping):
        raise GrammarError(f"rules= maps names to grammars; it is not a {type(rules).__name__}")
    for name, grammar in rules.items():
        if not isinstance(name, str):
            raise GrammarError(f"a name in rules= must be a string, not {name!r}")
        if not isinstance(grammar, Grammar):
            message = f"rules= needs a Grammar for '{name}', not {type(grammar).__name__}"
            raise GrammarError(f"{message}; see Grammar.from_text and the other from_ methods")
    return {name: grammar._automaton for name, grammar in rules.items()}


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise GrammarError(f"expected the grammar as a string, not {type(value).__name__}")
    return value

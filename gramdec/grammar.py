"""`Grammar`: the one door from any kind of constraint to the automaton."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gramdec.bundled import bundled_grammars, find_bundled
from gramdec.errors import GramdecError, GrammarError, GrammarWarning
from gramdec.pda.automaton import Automaton, compile_rules, suggestion
from gramdec.pda.cache import Cache, collect_garbage_less_often
from gramdec.pda.explain import Verdict, encoded, judge
from gramdec.pda.fuel import burn
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.parser import Parser
from gramdec.pda.patterns import compile_choices, compile_regex
from gramdec.pda.sample import sample
from gramdec.schema.compile import compile_schema, compile_schema_text
from gramdec.schema_options import KeyOrder, SchemaOptions, Whitespace
from gramdec.syntax.detect import detect_format, listed_choices, without_blank_lines
from gramdec.syntax.ebnf import EbnfReader
from gramdec.syntax.gbnf import GbnfReader
from gramdec.syntax.source import Source, read_source
from gramdec.text import unix_lines

if TYPE_CHECKING:
    from gramdec.masks.masker import Masker
    from gramdec.masks.matcher import Matcher
    from gramdec.masks.vocabulary import Vocabulary

FORMATS = ("ebnf", "gbnf", "lark", "regex", "choices", "schema")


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
        cls, path: str | os.PathLike[str], *, format: str | None = None, start: str | None = None
    ) -> Grammar:
        """Read a file or, failing that, a bundled grammar such as `"json"` or `"json.ebnf"`."""
        return cls._warning(compile_source(find_source(path), format, start))

    @classmethod
    def from_text(
        cls, text: str, *, format: str | None = None, start: str | None = None
    ) -> Grammar:
        """Without `format`, the dialect is told from the content."""
        return cls._warning(compile_source(Source(_text(text)), format, start))

    @classmethod
    def from_regex(cls, pattern: str) -> Grammar:
        """The texts that a pattern in Python's syntax matches whole."""
        return cls(compile_regex(Source(_text(pattern))))

    @classmethod
    def from_choices(cls, strings: Iterable[str]) -> Grammar:
        return cls(compile_choices(strings))

    @classmethod
    def from_schema(
        cls,
        schema: Any,
        *,
        key_order: KeyOrder = "schema",
        extra_keys: bool = False,
        whitespace: Whitespace = "flexible",
        lenient: bool = False,
    ) -> Grammar:
        """A JSON Schema as a dict, a bool or JSON text, or a Pydantic model class."""
        options = SchemaOptions(key_order, extra_keys, whitespace, lenient)
        return cls._warning(compile_schema(schema, options))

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

    @classmethod
    def _warning(cls, automaton: Automaton) -> Grammar:
        for message in automaton.warnings:
            warnings.warn(message, GrammarWarning, stacklevel=3)
        return cls(automaton)

    def accepts(self, text: str | bytes) -> bool:
        data = encoded(text)
        position, length = self._parser.feed(self._parser.start, data)
        return length == len(data) and self._parser.is_complete(position)

    def check(self, text: str | bytes) -> Verdict:
        """How far the text fits, inside which rules, and what was expected there."""
        return judge(self._parser, text)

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


def find_source(path: str | os.PathLike[str]) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise GrammarError(f"expected a grammar's path, not {type(path).__name__}")
    name = os.fspath(path)
    if os.path.exists(name) and not os.path.isdir(name):
        return read_source(Path(name))
    if bundled := find_bundled(name):
        return read_source(bundled)
    if os.path.isdir(name):
        raise GrammarError("this is a folder, not a grammar", file=name)
    hint = suggestion(Path(name).stem, bundled_grammars())
    raise GrammarError(f"no such file or bundled grammar{hint}", file=name)


def compile_source(
    source: Source,
    format: str | None = None,
    start: str | None = None,
    schema_options: SchemaOptions | None = None,
    *,
    read_files: bool = True,
) -> Automaton:
    """Any dialect. Warnings stay on the automaton, for the caller to show."""
    if format is not None and format not in FORMATS:
        raise GrammarError(f"unknown format '{format}'; choose from {', '.join(FORMATS)}")
    plain = Source(unix_lines(source.text.removeprefix("\ufeff")), source.file)
    burn(5 * len(plain.text))
    format = format or detect_format(plain)
    if start is not None and format in ("regex", "choices", "schema"):
        raise GrammarError(f"a start rule does not apply to {format}", file=source.file)
    match format:
        case "ebnf":
            return compile_rules(EbnfReader(plain).read(), start)
        case "gbnf":
            return compile_rules(GbnfReader(plain).read(), start)
        case "lark":
            from gramdec.pda.lark.compile import compile_lark

            return compile_lark(plain, start, read_files=read_files)
        case "regex":
            return compile_regex(
                Source(without_blank_lines(plain.text), plain.file) if source.file else source
            )
        case "choices":
            if (strings := listed_choices(plain.text)) is None:
                raise plain.error("choices are a JSON array of strings", 0)
            return compile_choices(strings, plain)
    return compile_schema_text(plain, schema_options or SchemaOptions())


def compile_inline(kind: str, text: str, schema_options: SchemaOptions | None = None) -> Automaton:
    """A constraint that came as data, and so reads no file. `kind` is a format, or "grammar"."""
    if kind != "grammar":
        return compile_source(Source(text), kind, None, schema_options, read_files=False)
    format = detect_format(Source(unix_lines(text.removeprefix("\ufeff"))))
    if format == "regex":  # As any file name would be.
        raise GrammarError(
            "'grammar' takes the text of rules, not a file name; a pattern goes in 'regex'"
        )
    return compile_inline(format, text, schema_options)


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise GrammarError(f"expected the grammar as a string, not {type(value).__name__}")
    return value

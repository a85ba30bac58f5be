"""The rules for a term's strings, numbers and constants."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from gramdec.cache import Cache
from gramdec.errors import UnsupportedError
from gramdec.pda.rule import Rule, State
from gramdec.pda.trees.expression import lexical_rule
from gramdec.regular import lengths
from gramdec.regular.languages import Words, words
from gramdec.schema.notation import Notation, Quotes
from gramdec.schema.quotes.quotable import Quotable
from gramdec.schema.quotes.rule import quote_rule
from gramdec.schema.rules.context import Scalar
from gramdec.schema.rules.objects.syntax import ObjectSyntax
from gramdec.schema.rules.scalars import numbers, spelling
from gramdec.schema.rules.scalars.literals import LiteralsRule
from gramdec.schema.rules.scalars.notated import NotatedString, notated_string, notated_text
from gramdec.schema.rules.scalars.strings import QUOTE, StringRule, string_rule
from gramdec.schema.shapes import NumberSpec, Shape, StringSpec, Term
from gramdec.syntax import tree

_CONTAINERS = frozenset(["array", "object"])
_PYTHON_CONSTANTS = {"null": "None", "true": "True", "false": "False"}


class Scalars:
    """Makes the lexical rules for each shape of one schema."""

    def __init__(
        self,
        shape: Callable[[Term], Shape],
        notation: Notation | None,
        source: Quotable | None,
        cache: Cache,
    ) -> None:
        self._shape, self._notation, self._source, self._cache = shape, notation, source, cache
        self._canonical: dict[Term, list[Scalar]] = {}

    def rules(self, term: Term, is_canonical: bool = False) -> list[Rule[Any]]:
        shape = self._shape(term)
        if shape.keys() <= _CONTAINERS:
            return []
        rules: list[Rule[Any] | None] = []
        listed: list[bytes | None] = []
        for spec in (*shape.get("string", ()), *shape.get("number", ())):
            if spec.refusal:
                raise spec.refusal
            if isinstance(spec, NumberSpec):
                for number in spec.listed or ():
                    listed += numbers.spellings(number, spec.is_integer, is_canonical)
                rules += [] if spec.listed else [numbers.number_rule(spec, is_canonical)]
            elif isinstance(spec, StringSpec) and self._notation is None:
                if isinstance(spec.language, Words) and spec.is_quote is None:
                    listed += map(spelling.canonical, spec.language.parts)
                else:
                    rules.append(self._string(spec, is_canonical))
        if self._notation:
            rules += self.notated_strings(term, self._notation.strings, is_canonical)
        if texts := [text for text in listed if text]:
            rules.append(LiteralsRule(texts, self._cache, "enum"))
        if constants := tuple(kind for kind in _PYTHON_CONSTANTS if kind in shape):
            rules.append(_constants_rule(constants, self._notation is not None))
        return [rule for rule in rules if rule]

    def notated_strings(
        self, term: Term, ways: tuple[Quotes, ...], is_canonical: bool = False
    ) -> list[Rule[Any]]:
        rules: list[Rule[Any]] = []
        for spec, way in product(self._shape(term).get("string", ()), ways):
            assert isinstance(spec, StringSpec)
            if isinstance(spec.language, Words):  # Raw text cannot hold its own closing.
                kept = [word for word in spec.language.parts if notated_text(way, word)]
                spec = replace(spec, language=words(kept))
            if in_json := self._string(spec, is_canonical or not way.is_escaped):
                rules.append(notated_string(way, in_json))
        return rules

    def _string(self, spec: StringSpec, is_canonical: bool) -> Rule[Any] | None:
        if spec.refusal:
            raise spec.refusal
        if spec.is_quote is not None:
            return quote_rule(spec, self._source, self._cache)
        if lengths.within(spec.language, spec.least, spec.most) is None:
            return None
        return string_rule(spec, is_canonical)

    def canonical(self, term: Term) -> list[Scalar]:
        """In the spelling where equal values have equal text."""
        if term not in self._canonical:
            rules = self.rules(term, is_canonical=True)
            specs = self._shape(term).get("number", ())
            zeros = not any(isinstance(spec, NumberSpec) and spec.is_integer for spec in specs)
            self._canonical[term] = [Scalar(rule.start, _closing(rule), zeros) for rule in rules]
        return self._canonical[term]

    def key_contents(self, spec: StringSpec, syntax: ObjectSyntax) -> State | None:
        """The state after a key's opening, if there is such a key."""
        if spec.is_quote is None:
            return syntax.key_contents(spec)
        if self._notation:
            raise UnsupportedError(
                "'x-quote' on keys cannot be enforced in another syntax than JSON"
            )
        rule = quote_rule(spec, self._source, self._cache)
        return rule.start.expand().edges[QUOTE] if rule else None


def _closing(rule: Rule[Any]) -> bytes | None:
    if isinstance(rule, NotatedString):
        return rule.closing
    return b'"' if isinstance(rule, StringRule) else None


@cache
def _constants_rule(kinds: tuple[str, ...], as_in_python_too: bool) -> Rule[Any]:
    name = {("null",): "null", ("true", "false"): "boolean"}.get(kinds, "constant")
    words = [*kinds, *(_PYTHON_CONSTANTS[kind] for kind in kinds if as_in_python_too)]
    return lexical_rule(tree.choice(tree.Literal(word.encode()) for word in words), name)

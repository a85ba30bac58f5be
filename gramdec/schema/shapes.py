"""The normal form of a schema: for each JSON type, a list of alternatives without any logic left.

What lies inside an array or object stays a `Term`, and is normalised only when it is reached.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple, Self, TypeVar

from gramdec.errors import GrammarError
from gramdec.regular import languages
from gramdec.regular.languages import ALL, NONE, Language, Words
from gramdec.schema.patterns import search_language
from gramdec.schema.read.document import Subschema

# Subschemas that one value must all pass (True) or fail (False). Failing None is impossible.
Term = frozenset[tuple[Subschema | None, bool]]
ANYTHING: Term = frozenset()
IMPOSSIBLE: Term = frozenset([(None, False)])

T = TypeVar("T", int, Fraction)


def conjoin(first: Term, second: Term) -> Term:
    if not first or not second:
        return first or second
    if first is second or first is IMPOSSIBLE:
        return first
    for place, passes in second:
        if place is None or (place, not passes) in first:
            return IMPOSSIBLE
    return first | second


def _least(first: T | None, second: T | None) -> T | None:
    return first if second is None else second if first is None else min(first, second)


def _most(first: T | None, second: T | None) -> T | None:
    return first if second is None else second if first is None else max(first, second)


def _crossed(low: T | None, high: T | None) -> bool:
    return low is not None and high is not None and low > high


@dataclass(unsafe_hash=True)
class Spec:
    """One alternative. It is never changed, though not frozen, which would be slow to make.

    `meet` gives the values of both, or None where it is plain that there are none.
    """

    # Raised only if this alternative survives, so that a doomed one costs no coverage.
    refusal: GrammarError | None = field(default=None, kw_only=True)

    def meet(self, other: Self) -> Self | None:
        return self if self.refusal else other

    def required_terms(self) -> list[Term]:
        """Those of the parts that every value has."""
        return []


class Double(Fraction):
    """A listed float, such as 1e23, whose digits in full would be read as another number."""


@dataclass(unsafe_hash=True)
class NumberSpec(Spec):
    """The bounds are inclusive; an exclusive one is also among the `excluded`."""

    low: Fraction | None = None
    high: Fraction | None = None
    step: Fraction | None = None
    not_steps: frozenset[Fraction] = frozenset()
    excluded: frozenset[Fraction] = frozenset()
    listed: frozenset[Fraction] | None = None
    is_integer: bool = False  # Spelled without a fraction, which draft 4 insists on.

    def admits(self, value: Fraction) -> bool:
        return (
            not (_crossed(self.low, value) or _crossed(value, self.high) or value in self.excluded)
            and (self.step is None or value % self.step == 0)
            and all(value % step for step in self.not_steps)
            and (self.listed is None or value in self.listed)
        )

    def meet(self, other: NumberSpec) -> NumberSpec | None:
        is_integer, refusal = self.is_integer or other.is_integer, self.refusal or other.refusal
        if (listed := self.listed or other.listed) is not None:
            kept = frozenset(v for v in listed if self.admits(v) and other.admits(v))
            return NumberSpec(listed=kept, is_integer=is_integer, refusal=refusal) if kept else None
        low, high = _most(self.low, other.low), _least(self.high, other.high)
        step, not_steps = self.step or other.step, self.not_steps | other.not_steps
        if self.step and other.step:
            numerator = math.lcm(self.step.numerator, other.step.numerator)
            step = Fraction(numerator, math.gcd(self.step.denominator, other.step.denominator))
        if _crossed(low, high) or (step and any(step % finer == 0 for finer in not_steps)):
            return None
        excluded = self.excluded | other.excluded
        if low == high and low in excluded:
            return None
        return NumberSpec(low, high, step, not_steps, excluded, None, is_integer, refusal=refusal)


@dataclass(unsafe_hash=True)
class StringSpec(Spec):
    language: Language = ALL
    least: int = 0
    most: int | None = None
    is_quote: bool | None = None  # Whether it must be, or must not be, a quote from the source.

    def admits(self, text: str) -> bool:
        """Whatever the source is."""
        fits = self.least <= len(text) and not _crossed(len(text), self.most)
        return fits and self.is_quote is None and self.language.matches(text)

    def meet(self, other: StringSpec) -> StringSpec | None:
        if {self.is_quote, other.is_quote} == {True, False}:
            return None
        is_quote = other.is_quote if self.is_quote is None else self.is_quote
        language = languages.intersection([self.language, other.language])
        least, most = max(self.least, other.least), _least(self.most, other.most)
        if isinstance(language, Words) and (least or most is not None):
            language = languages.words(filter(StringSpec(ALL, least, most).admits, language.parts))
            least, most = 0, None
        if language is NONE or _crossed(max(least, language.estimate), most):
            return None
        return StringSpec(language, least, most, is_quote, refusal=self.refusal or other.refusal)


class ItemCount(NamedTuple):
    """From index `start` on, between `least` and `most` items pass a subschema."""

    passing: Term
    failing: Term
    least: int = 1
    most: int | None = None
    start: int = 0


@dataclass(unsafe_hash=True)
class ArraySpec(Spec):
    prefix: tuple[Term, ...] = ()
    rest: Term = ANYTHING
    least: int = 0
    most: int | None = None
    counts: tuple[ItemCount, ...] = ()
    unique: Subschema | None = None  # The place that asks for unique items.
    has_repeat: bool = False

    def item(self, index: int) -> Term:
        return self.prefix[index] if index < len(self.prefix) else self.rest

    def required_terms(self) -> list[Term]:
        first = [self.item(index) for index in range(min(self.least, len(self.prefix) + 1))]
        return first + [count.passing for count in self.counts if count.least]

    def meet(self, other: ArraySpec) -> ArraySpec | None:
        size = max(len(self.prefix), len(other.prefix))
        *prefix, rest = (conjoin(self.item(i), other.item(i)) for i in range(size + 1))
        least, most = max(self.least, other.least), _least(self.most, other.most)
        if IMPOSSIBLE in (*prefix, rest):
            most = _least(most, [*prefix, rest].index(IMPOSSIBLE))
        counts = tuple(dict.fromkeys(self.counts + other.counts))
        if _crossed(max([least, *(t.start + t.least for t in counts if t.least)]), most):
            return None
        unique, refusal = self.unique or other.unique, self.refusal or other.refusal
        has_repeat = self.has_repeat or other.has_repeat
        if unique and has_repeat:
            return None
        return ArraySpec(
            tuple(prefix), rest, least, most, counts, unique, has_repeat, refusal=refusal
        )


class KeyRule(NamedTuple):
    """The value's term for keys that match one of the patterns or, if `otherwise`, none of them."""

    patterns: tuple[str, ...]
    otherwise: bool
    term: Term

    def may_cover(self, key: str) -> bool:
        """Where validators would differ, it does."""
        found = any(search_language(p, not self.otherwise).matches(key) for p in self.patterns)
        return found != self.otherwise


class Witness(NamedTuple):
    """Some key of this kind has such a value."""

    key: StringSpec
    term: Term


class Properties(dict[str, Term]):
    """Never changed once it is in a spec."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class Needs(dict[str, frozenset[str]]):
    """Never changed once it is in a spec."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def joined(self, other: Needs) -> Needs:
        if not self or not other:
            return self or other
        return Needs(self | {key: self.get(key, more) | more for key, more in other.items()})

    def closure(self, keys: Iterable[str]) -> frozenset[str]:
        """These keys, and all that they need."""
        found = set(keys)
        todo = list(found)
        while todo:
            more = self.get(todo.pop(), frozenset()) - found
            found |= more
            todo += more
        return frozenset(found)


@dataclass(unsafe_hash=True)
class ObjectSpec(Spec):
    """`properties` holds every key that is named anywhere; `others` rules the rest."""

    properties: Properties = field(default_factory=Properties)
    others: tuple[KeyRule, ...] = ()
    required: frozenset[str] = frozenset()
    least: int = 0
    most: int | None = None
    names: tuple[StringSpec, ...] | None = None  # If not None, every key fits one of these.
    witnesses: tuple[Witness, ...] = ()
    declared: tuple[str, ...] | None = None  # As listed by `properties` keywords, in order.
    rules_on_others: bool = False  # False if the schema is silent on undeclared keys.
    # For a key, those that must come with it. All are among the `properties`.
    needs: Needs = field(default_factory=Needs)
    declarers: frozenset[Subschema] = frozenset()  # The places of those `properties` keywords.

    def term(self, key: str) -> Term:
        term = self.properties.get(key)
        if term is not None:
            return term
        if self.names is not None and not any(name.admits(key) for name in self.names):
            return IMPOSSIBLE
        term = ANYTHING
        for rule in self.others:
            if rule.may_cover(key):
                term = conjoin(term, rule.term)
        return term

    @property
    def is_closed(self) -> bool:
        return KeyRule((), True, IMPOSSIBLE) in self.others or self.names == ()

    def required_terms(self) -> list[Term]:
        named = [self.properties[key] for key in sorted(self.required)]
        return named + [witness.term for witness in self.witnesses]

    def meet(self, other: ObjectSpec) -> ObjectSpec | None:
        properties = Properties(self.properties | other.properties)
        for one, two in ((self, other), (other, self)):
            if two.others or two.names is not None:
                for key in one.properties.keys() - two.properties.keys():
                    properties[key] = conjoin(properties[key], two.term(key))
        for key in self.properties.keys() & other.properties.keys():
            properties[key] = conjoin(self.properties[key], other.properties[key])
        required, needs = self.required | other.required, self.needs.joined(other.needs)
        required = needs.closure(required) if needs else required
        least, most = max(self.least, other.least), _least(self.most, other.most)
        if _crossed(max(least, len(required)), most):
            return None
        if any(properties[key] is IMPOSSIBLE for key in required):
            return None
        names = other.names if self.names is None else self.names
        if self.names is not None and other.names is not None:
            names = tuple(filter(None, (a.meet(b) for a in self.names for b in other.names)))
        declared = other.declared if self.declared is None else self.declared
        if self.declared and other.declared:
            declared = tuple(dict.fromkeys(self.declared + other.declared))
        return ObjectSpec(
            properties,
            tuple(dict.fromkeys(self.others + other.others)),
            required,
            least,
            most,
            names,
            tuple(dict.fromkeys(self.witnesses + other.witnesses)),
            declared,
            self.rules_on_others or other.rules_on_others,
            needs,
            self.declarers | other.declarers,
            refusal=self.refusal or other.refusal,
        )

    def with_simple_needs(self) -> list[ObjectSpec]:
        """The same values, split by a key if its needs could make a count impossible to meet."""
        if not (self.needs and self.least and self.most is not None):
            return [self]
        (key, needed), *others = self.needs.items()
        rest = replace(self, needs=Needs(others))
        present = ObjectSpec(required=needed | {key})
        return list(filter(None, [rest.meet(lacking(key)), rest.meet(present)]))

    def with_named_witnesses(self) -> list[ObjectSpec]:
        """The same values, split so that every witness left is about keys that are not named."""
        for index, (kind, term) in enumerate(self.witnesses):
            named = [key for key in self.properties if kind.admits(key)]
            if not named and not self.is_closed:
                continue
            rest = replace(self, witnesses=self.witnesses[:index] + self.witnesses[index + 1 :])
            cases = [having(key, term) for key in named]
            unnamed = kind.meet(StringSpec(languages.negation(languages.words(named))))
            if unnamed and not self.is_closed:
                cases.append(ObjectSpec(witnesses=(Witness(unnamed, term),)))
            return list(filter(None, map(rest.meet, cases)))
        return [self]


def having(key: str, term: Term = ANYTHING) -> ObjectSpec:
    return ObjectSpec(Properties({key: term}), required=frozenset([key]))


def lacking(key: str) -> ObjectSpec:
    return ObjectSpec(Properties({key: IMPOSSIBLE}))


# A kind that is missing has no values.
Shape = dict[str, list[Spec]]

WHOLE: dict[str, Spec] = {
    "null": Spec(),
    "true": Spec(),
    "false": Spec(),
    "number": NumberSpec(),
    "string": StringSpec(),
    "array": ArraySpec(),
    "object": ObjectSpec(),
}
EVERYTHING: Shape = {kind: [spec] for kind, spec in WHOLE.items()}

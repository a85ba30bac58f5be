"""`unevaluatedProperties` and `unevaluatedItems`, reduced to their `additional` counterparts.

What counts as evaluated depends on which branches pass, so there is a case for each way that they
can. A value that fits several cases gains nothing from the poorer ones, which keeps this exact.
Under a negation it would gain, so there the cases exclude each other.
"""

from dataclasses import dataclass
from itertools import product

from gramdec import limits
from gramdec.schema.logic import keywords
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.applicable import REFERENCES, active_keywords
from gramdec.schema.logic.keywords import branches_of, given, only, term
from gramdec.schema.read.document import Subschema
from gramdec.schema.shapes import (
    ANYTHING,
    EVERYTHING,
    IMPOSSIBLE,
    ArraySpec,
    ItemCount,
    Shape,
    Term,
    conjoin,
)


@dataclass(frozen=True)
class _Case:
    """When a value passes `condition`, this much of it has been evaluated."""

    condition: Term = ANYTHING
    names: frozenset[str] = frozenset()
    patterns: frozenset[str] = frozenset()
    items: int = 0
    contains: frozenset[Subschema] = frozenset()
    is_whole: bool = False

    def __or__(self, other: "_Case") -> "_Case":
        return _Case(
            conjoin(self.condition, other.condition),
            self.names | other.names,
            self.patterns | other.patterns,
            max(self.items, other.items),
            self.contains | other.contains,
            self.is_whole or other.is_whole,
        )


def unevaluated_cases(place: Subschema, keyword: str, verdict: bool) -> list[tuple[Term, Shape]]:
    """The values on which the keyword gives this verdict: those of any one condition and shape."""
    cases = _Evaluation(place, keyword, verdict).cases(place)
    return [(case.condition, _shape(case, place, keyword, verdict)) for case in cases]


def _shape(case: _Case, place: Subschema, keyword: str, verdict: bool) -> Shape:
    if case.is_whole:
        return EVERYTHING if verdict else {}
    ways = [place.at(keyword), *sorted(case.contains, key=lambda one: one.serial)]
    value = term(place.any_of(keyword, ways) if case.contains else ways[0], verdict)
    if keyword == "unevaluatedProperties":
        return keywords.other_keys(sorted(case.names), tuple(sorted(case.patterns)), value, verdict)
    if verdict:
        return only("array", [ArraySpec((ANYTHING,) * case.items, value)], True)
    return only("array", [ArraySpec(counts=(ItemCount(value, ANYTHING, start=case.items),))], False)


class _Evaluation:
    """Finds the cases for the keyword of one subschema, through all that applies in place."""

    def __init__(self, origin: Subschema, keyword: str, verdict: bool) -> None:
        self._origin, self._keyword, self._verdict = origin, keyword, verdict
        self._known: dict[Subschema, list[_Case]] = {}

    def cases(self, place: Subschema) -> list[_Case]:
        if place not in self._known:
            self._known[place] = [_Case()]  # An endless reference is reported elsewhere.
            active = active_keywords(place)
            cases = [_Case()]
            for keyword in active:
                for choices in self._choices(place, keyword):
                    pairs = (a | b for a, b in product(cases, choices))
                    cases = list(dict.fromkeys(c for c in pairs if c.condition != IMPOSSIBLE))
                    if len(cases) > limits.SCHEMA_ALTERNATIVES:
                        raise ExplosionError("too many cases (limit SCHEMA_ALTERNATIVES)")
            self._known[place] = cases
        return self._known[place]

    def _when(self, condition: Term, place: Subschema) -> list[_Case]:
        return [_Case(condition) | case for case in self.cases(place)]

    def _optional(self, test: Subschema, holds: bool, place: Subschema) -> list[_Case]:
        """`place` applies if the test gives this verdict."""
        if self.cases(place) == [_Case()]:
            return [_Case()]
        otherwise = ANYTHING if self._verdict else term(test, not holds)
        return [_Case(otherwise), *self._when(term(test, holds), place)]

    def _choices(self, place: Subschema, keyword: str) -> list[list[_Case]]:
        """One case of each list holds."""
        match keyword:
            case _ if keyword in REFERENCES:
                return [self.cases(place.document.resolve(place, keyword))]
            case "allOf":
                return [self.cases(branch) for branch in branches_of(place, keyword)]
            case "anyOf":
                return [self._optional(b, True, b) for b in branches_of(place, keyword)]
            case "oneOf":  # Where no branch passes, the verdict is the `oneOf`'s own.
                branches = branches_of(place, keyword)
                if all(self.cases(branch) == [_Case()] for branch in branches):
                    return []
                return [[case for b in branches for case in self._when(term(b), b)]]
            case "if":
                test = place.at(keyword)
                applying = (("if", True), ("then", True), ("else", False))
                return [
                    self._optional(test, holds, place.at(name))
                    for name, holds in applying
                    if name in place.value
                ]
            case "dependentSchemas":
                return [
                    self._optional(
                        place.made_up(keyword, {"type": "object", "required": [key]}),
                        True,
                        place.at(keyword, key),
                    )
                    for key in given(place, keyword, dict, "an object")
                ]
        if keyword == self._keyword:
            return [[_Case(is_whole=place is not self._origin)]]
        is_about_items = self._keyword == "unevaluatedItems"
        return [[(_items if is_about_items else _keys)(place, keyword)]]


def _items(place: Subschema, keyword: str) -> _Case:
    first, rest = keywords.tuple_keywords(place)
    if keyword == "contains" and place.draft >= 2020:
        return _Case(contains=frozenset([place.at(keyword)]))
    items = len(given(place, keyword, list, "a list of schemas")) if keyword == first else 0
    return _Case(items=items, is_whole=keyword == rest)


def _keys(place: Subschema, keyword: str) -> _Case:
    if keyword == "properties":
        return _Case(names=frozenset(given(place, keyword, dict, "an object of schemas")))
    if keyword == "patternProperties":
        return _Case(patterns=frozenset(keywords.key_patterns(place)))
    return _Case(is_whole=keyword == "additionalProperties")

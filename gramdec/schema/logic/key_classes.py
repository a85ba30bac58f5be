"""The keys that an object schema does not name, in classes that each have one term."""

from typing import NamedTuple, TypeVar

from gramdec import limits
from gramdec.regular import languages, lengths
from gramdec.regular.languages import ALL, Language
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.patterns import search_language
from gramdec.schema.shapes import ANYTHING, IMPOSSIBLE, ObjectSpec, StringSpec, Term, conjoin

T = TypeVar("T")


class KeyClass(NamedTuple):
    key: StringSpec
    term: Term
    witnessed: int = 0  # As bits, the witnesses that such a member provides.
    is_declared: bool = False  # By a pattern.


def key_classes(spec: ObjectSpec) -> list[KeyClass]:
    if spec.is_closed:
        return []
    if not spec.others and spec.names is None and not spec.witnesses:
        return [KeyClass(StringSpec(), ANYTHING)]
    found = []
    for language, matched in _regions(spec):
        term, is_declared = ANYTHING, False
        for rule in spec.others:
            if matched.isdisjoint(rule.patterns) == rule.otherwise:
                term = conjoin(term, rule.term)
                is_declared |= not rule.otherwise
        for name in (StringSpec(),) if spec.names is None else spec.names:
            if key := StringSpec(language).meet(name):
                found.append(KeyClass(key, term, 0, is_declared))
    for index, witness in enumerate(spec.witnesses):
        found += [
            KeyClass(key, conjoin(one.term, witness.term), one.witnessed | 1 << index, True)
            for one in found
            if (key := one.key.meet(witness.key))
        ]
        found = _within_limit([one for one in found if _is_possible(one)])
    return [one for one in found if _is_possible(one)]


def _is_possible(one: KeyClass) -> bool:
    key = one.key
    return one.term != IMPOSSIBLE and lengths.within(key.language, key.least, key.most) is not None


def _regions(spec: ObjectSpec) -> list[tuple[Language, frozenset[str]]]:
    """All keys, split by which of the patterns they match."""
    regions: list[tuple[Language, frozenset[str]]] = [(ALL, frozenset())]
    for pattern in dict.fromkeys(pattern for rule in spec.others for pattern in rule.patterns):
        sides = [
            (search_language(pattern, False), frozenset([pattern])),
            (languages.negation(search_language(pattern, True)), frozenset[str]()),
        ]
        split = [
            (languages.intersection([language, side]), matched | more)
            for language, matched in regions
            for side, more in sides
        ]
        regions = _within_limit([one for one in split if lengths.shortest(one[0]) is not None])
    return regions


def _within_limit(classes: list[T]) -> list[T]:
    if len(classes) > limits.KEY_CLASSES:
        raise ExplosionError(f"more than {limits.KEY_CLASSES} kinds of key (limit KEY_CLASSES)")
    return classes

"""What each keyword without logic admits, and what it refuses, as shapes.

Every function takes the subschema, the keyword and a verdict: True for the values that pass the
keyword, False for those that fail it.
"""

import re
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.regular import languages, lengths
from gramdec.regular.languages import Language
from gramdec.schema.logic.formats import FORMATS
from gramdec.schema.patterns import search_language
from gramdec.schema.read.document import Subschema
from gramdec.schema.shapes import (
    ANYTHING,
    EVERYTHING,
    IMPOSSIBLE,
    WHOLE,
    ArraySpec,
    Double,
    ItemCount,
    KeyRule,
    NumberSpec,
    ObjectSpec,
    Properties,
    Shape,
    Spec,
    StringSpec,
    Term,
    Witness,
    having,
)

_ONE = Fraction(1)
_TYPES: dict[str, Shape] = {kind: {kind: EVERYTHING[kind]} for kind in WHOLE} | {
    "boolean": {"true": EVERYTHING["true"], "false": EVERYTHING["false"]},
    "integer": {"number": [NumberSpec(step=_ONE, is_integer=True)]},
}
del _TYPES["true"], _TYPES["false"]


def only(kind: str, specs: Sequence[Spec], verdict: bool) -> Shape:
    """A keyword about one type lets all the other types pass."""
    shape = (EVERYTHING if verdict else {}) | {kind: list(specs)}
    if not specs:
        del shape[kind]
    return shape


def term(place: Subschema, verdict: bool = True) -> Term:
    value = place.value
    if isinstance(value, bool) or value == {}:
        return ANYTHING if (value is not False) == verdict else IMPOSSIBLE
    return frozenset([(place, verdict)])


def given(place: Subschema, keyword: str, kind: type, description: str) -> Any:
    value = place.value[keyword]
    if not isinstance(value, kind):
        raise place.error(keyword, f"must be {description}")
    return value


def branches_of(place: Subschema, keyword: str) -> list[Subschema]:
    count = len(given(place, keyword, list, "a list of schemas"))
    return [place.at(keyword, index) for index in range(count)]


def names_in(place: Subschema, keyword: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise place.error(keyword, "must list property names")
    return value


def refusal(place: Subschema, keyword: str, reason: str) -> GrammarError:
    return place.error(keyword, f"cannot be enforced {reason}", UnsupportedError)


def _number(place: Subschema, keyword: str) -> Fraction:
    value = place.value[keyword]
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise place.error(keyword, "must be a number")
    if abs(value) > sys.float_info.max:
        raise refusal(place, keyword, "beyond the range of a double")
    return exactly(value)


def exactly(value: int | float) -> Fraction:
    """The number as its author wrote it: 0.1 is a tenth."""
    return Fraction(value) if isinstance(value, int) else Fraction(repr(value))


def _count(place: Subschema, keyword: str) -> int:
    written = place.value[keyword]
    if type(written) is int and 0 <= written <= sys.maxsize:
        return written
    if isinstance(written, str) and re.fullmatch("[0-9]{1,19}", written):  # As Gemini's API has it.
        return int(written)
    value = _number(place, keyword)
    if value < 0 or value.denominator != 1:
        raise place.error(keyword, "must be a whole number, not below 0")
    return int(value)


def _type_name(written: Any) -> Any:
    """Gemini's SDK writes capitals, and in YAML a bare `null` is not a string."""
    return "null" if written is None else written.lower() if isinstance(written, str) else written


def _type(place: Subschema, keyword: str, verdict: bool) -> Shape:
    value = place.value[keyword]
    if verdict and isinstance(value, str) and value in _TYPES and "nullable" not in place.value:
        return _TYPES[value]
    shape: Shape = {}
    names = [_type_name(name) for name in (value if isinstance(value, list) else [value])]
    names += ["null"] * place.is_nullable
    for name in names:
        if not isinstance(name, str) or name not in _TYPES:
            raise place.error(keyword, f"must be one of {', '.join(_TYPES)}; not {name!r}")
        if name != "integer" or "number" not in names:
            shape |= _TYPES[name]
    if verdict:
        return shape
    others = {kind: specs for kind, specs in EVERYTHING.items() if kind not in shape}
    if "integer" in names and "number" not in names:
        others["number"] = [NumberSpec(not_steps=frozenset([_ONE]))]
    return others


def _listed_number(value: int | float) -> Fraction:
    is_rounded = isinstance(value, float) and value.is_integer() and exactly(value) != value
    return Double(exactly(value)) if is_rounded else exactly(value)


def listed_scalars(values: list[Any], verdict: bool) -> Shape:
    """Arrays and objects among the values are left to the caller."""
    strings = languages.words(value for value in values if isinstance(value, str))
    numbers = frozenset(_listed_number(v) for v in values if type(v) in (int, float))
    constants = {"null": None, "true": True, "false": False}
    present = {kind for kind, constant in constants.items() if any(v is constant for v in values)}
    if not verdict:
        numbers |= {Fraction(float(number)) for number in numbers if isinstance(number, Double)}
        return {kind: specs for kind, specs in EVERYTHING.items() if kind not in present} | {
            "string": [StringSpec(languages.negation(strings))],
            "number": [NumberSpec(excluded=numbers)],
        }
    shape = {kind: EVERYTHING[kind] for kind in constants if kind in present}
    if strings is not languages.NONE:
        shape["string"] = [StringSpec(strings)]
    if numbers:
        shape["number"] = [NumberSpec(listed=numbers)]
    return shape


def _bound(place: Subschema, keyword: str, verdict: bool) -> Shape:
    is_exclusive = keyword.startswith("exclusive")
    if is_exclusive and isinstance(place.value[keyword], bool):  # Draft 4: read with its bound.
        return EVERYTHING if verdict else {}
    is_exclusive = is_exclusive or place.value.get(f"exclusive{keyword.title()}") is True
    bound = _number(place, keyword)
    excluded = frozenset([bound] if is_exclusive == verdict else [])
    low, high = (bound, None) if keyword.endswith("inimum") == verdict else (None, bound)
    return only("number", [NumberSpec(low, high, excluded=excluded)], verdict)


def _multiple_of(place: Subschema, keyword: str, verdict: bool) -> Shape:
    step = _number(place, keyword)
    if step <= 0:
        raise place.error(keyword, "must be above 0")
    spec = NumberSpec(step=step) if verdict else NumberSpec(not_steps=frozenset([step]))
    return only("number", [spec], verdict)


_SIZED = {"Length": "string", "Items": "array", "Properties": "object"}


def _size(place: Subschema, keyword: str, verdict: bool) -> Shape:
    kind, size = _SIZED[keyword[3:]], _count(place, keyword)
    make: Any = type(WHOLE[kind])
    if keyword.startswith("max"):
        return only(kind, [make(most=size) if verdict else make(least=size + 1)], verdict)
    if verdict:
        return only(kind, [make(least=size)], True) if size else EVERYTHING
    return only(kind, [make(most=size - 1)] * bool(size), False)


def _language(place: Subschema, keyword: str, pattern: str, verdict: bool) -> Language:
    try:
        language = search_language(pattern, not verdict)
    except GrammarError as error:
        lead = "is refused, as" if isinstance(error, UnsupportedError) else "has"
        problem = error.message if error.line is None else f"{lead} {error.message}"
        raise place.error(keyword, f"{problem}: {pattern[:200]}", type(error)) from None
    return language if verdict else languages.negation(language)


def _pattern(place: Subschema, keyword: str, verdict: bool) -> Shape:
    language = _language(place, keyword, given(place, keyword, str, "a string"), verdict)
    return only("string", [StringSpec(language)], verdict)


def _contradicts_pattern(place: Subschema, name: str) -> bool:
    """Then the pattern is what the author meant, as with Zod's times, which have no zone."""
    pattern, wide = place.value.get("pattern"), FORMATS[name].wide
    if (
        not isinstance(pattern, str)
        or not wide
        or f"{place.pointer}/pattern" in place.document.dropped
    ):
        return False
    own = _language(place, "pattern", pattern, True)
    both = languages.intersection([own, _language(place, "format", f"^(?:{wide})$", True)])
    if lengths.fitting(both, 0, None, if_unknown=0) is not None:
        return False
    place.warn("format", "shares no string with 'pattern', so only the pattern holds")
    return True


def _format(place: Subschema, keyword: str, verdict: bool) -> Shape:
    name = given(place, keyword, str, "a string")
    if name not in FORMATS or _contradicts_pattern(place, name):
        return EVERYTHING if verdict else {}
    known = FORMATS[name]
    if verdict:
        language = _language(place, keyword, f"^(?:{known.narrow})$", True)
        return only("string", [StringSpec(language, most=known.longest)], True)
    if known.wide is None:
        return {"string": [StringSpec(refusal=refusal(place, keyword, f"as not being {name}"))]}
    specs: list[Spec] = [StringSpec(_language(place, keyword, f"^(?:{known.wide})$", False))]
    return {"string": specs + [StringSpec(least=(known.longest or 0) + 2)] * bool(known.longest)}


def _quote(place: Subschema, keyword: str, verdict: bool) -> Shape:
    if not given(place, keyword, bool, "true or false"):
        return EVERYTHING if verdict else {}
    place.document.names_quotes = True
    return only("string", [StringSpec(is_quote=verdict)], verdict)


def tuple_keywords(place: Subschema) -> tuple[str | None, str]:
    """The keywords that hold the first items' schemas, and the schema of the rest."""
    if isinstance(place.value.get("items"), list):
        return "items", "additionalItems"
    return "prefixItems" if "prefixItems" in place.value and place.draft >= 2020 else None, "items"


def _items(place: Subschema, keyword: str, verdict: bool) -> Shape:
    first, rest = tuple_keywords(place)
    size = len(given(place, first, list, "a list of schemas")) if first else 0
    if keyword == first:
        terms = [term(place.at(keyword, index), verdict) for index in range(size)]
        if verdict:
            return only("array", [ArraySpec(tuple(terms))], True)
        wrong = [ArraySpec((*[ANYTHING] * i, one), least=i + 1) for i, one in enumerate(terms)]
        return only("array", wrong, False)
    if keyword != rest:
        if keyword == "prefixItems":
            raise place.error(keyword, "cannot stand beside a list of 'items'")
        return EVERYTHING if verdict else {}
    if verdict:
        return only("array", [ArraySpec((ANYTHING,) * size, term(place.at(keyword)))], True)
    count = ItemCount(term(place.at(keyword), False), ANYTHING, start=size)
    return only("array", [ArraySpec(counts=(count,))] * (count.passing != IMPOSSIBLE), False)


def _contains(place: Subschema, keyword: str, verdict: bool) -> Shape:
    least, most = (
        _count(place, bound) if bound in place.value and place.draft >= 2019 else None
        for bound in ("minContains", "maxContains")
    )
    least = 1 if least is None else least
    ranges = [(least, most)] * (most is None or least <= most)
    if not verdict:
        ranges = [(0, least - 1)] * bool(least)
        ranges += [] if most is None else [(most + 1, None)]
    passing, failing = term(place.at(keyword)), term(place.at(keyword), False)
    specs = [
        ArraySpec(rest=failing)
        if high == 0
        else ArraySpec(counts=(ItemCount(passing, failing, low, high),))
        for low, high in ranges
    ]
    return only("array", specs, verdict)


def _unique_items(place: Subschema, keyword: str, verdict: bool) -> Shape:
    if not given(place, keyword, bool, "true or false"):
        return EVERYTHING if verdict else {}
    if verdict:
        return only("array", [ArraySpec(unique=place)], True)
    error = refusal(place, keyword, "under a negation")
    return {"array": [ArraySpec(least=2, has_repeat=True, refusal=error)]}


def _required(place: Subschema, keyword: str, verdict: bool) -> Shape:
    names = names_in(place, keyword, place.value[keyword])
    if not verdict:
        # "Missing or wrong" is one alternative, not two: that keeps a `oneOf` of n from having 2^n.
        listed = (
            given(place, "properties", dict, "an object") if "properties" in place.value else ()
        )
        wrong = {n: term(place.at("properties", n), False) for n in names if n in listed}
        specs = [ObjectSpec(Properties({name: wrong.get(name, IMPOSSIBLE)})) for name in names]
        return only("object", specs, False)
    spec = ObjectSpec(Properties(dict.fromkeys(names, ANYTHING)), required=frozenset(names))
    return only("object", [spec], True)


def _properties(place: Subschema, keyword: str, verdict: bool) -> Shape:
    names = given(place, keyword, dict, "an object of schemas")
    holder = place.at(keyword)
    terms = Properties({name: term(holder.at(name), verdict) for name in names})
    # Draft 3 says on each property whether it is required.
    flagged = [
        n for n, one in names.items() if isinstance(one, dict) and one.get("required") is True
    ]
    if verdict:
        spec = ObjectSpec(
            terms, required=frozenset(flagged), declared=tuple(terms), declarers=frozenset([place])
        )
        return only("object", [spec], True)
    listed = place.value.get("required", [])  # Those fail there.
    required = {
        *flagged,
        *(() if isinstance(listed, bool) else names_in(place, "required", listed)),
    }
    wrong = [having(n, t) for n, t in terms.items() if t != IMPOSSIBLE and n not in required]
    wrong += [ObjectSpec(Properties({name: terms[name]})) for name in flagged]
    return only("object", wrong, False)


def key_patterns(place: Subschema) -> tuple[str, ...]:
    keyword = "patternProperties"
    if keyword not in place.value or f"{place.pointer}/{keyword}" in place.document.dropped:
        return ()
    patterns = tuple(given(place, keyword, dict, "an object of schemas"))
    for pattern in patterns:
        _language(place, keyword, pattern, True)
    return patterns


def _pattern_properties(place: Subschema, keyword: str, verdict: bool) -> Shape:
    terms = {p: term(place.at(keyword, p), verdict) for p in key_patterns(place)}
    if verdict:
        rules = tuple(KeyRule((pattern,), False, one) for pattern, one in terms.items())
        return only("object", [ObjectSpec(others=rules)], True)
    witnesses = [Witness(StringSpec(search_language(p, False)), one) for p, one in terms.items()]
    specs = [ObjectSpec(witnesses=(one,)) for one in witnesses if one.term != IMPOSSIBLE]
    return only("object", specs, False)


def other_keys(
    names: Sequence[str], patterns: tuple[str, ...], value: Term, verdict: bool
) -> Shape:
    """The keys beyond these names and patterns all have such a value; or, for False, one has."""
    if verdict:
        rules = (KeyRule(patterns, True, value),) * bool(value)
        spec = ObjectSpec(Properties(dict.fromkeys(names, ANYTHING)), rules, rules_on_others=True)
        return only("object", [spec], True)
    known = [languages.words(names), *(search_language(pattern, True) for pattern in patterns)]
    witness = Witness(StringSpec(languages.negation(languages.union(known))), value)
    return only("object", [ObjectSpec(witnesses=(witness,))] * (value != IMPOSSIBLE), False)


def _additional_properties(place: Subschema, keyword: str, verdict: bool) -> Shape:
    names = given(place, "properties", dict, "an object") if "properties" in place.value else ()
    return other_keys(list(names), key_patterns(place), term(place.at(keyword), verdict), verdict)


PLAIN_KEYWORDS: dict[str, Callable[[Subschema, str, bool], Shape]] = {
    "type": _type,
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], _bound),
    "multipleOf": _multiple_of,
    **{end + measure: _size for end in ("min", "max") for measure in _SIZED},
    "pattern": _pattern,
    "format": _format,
    "x-quote": _quote,
    **dict.fromkeys(["items", "prefixItems", "additionalItems"], _items),
    "contains": _contains,
    "uniqueItems": _unique_items,
    "required": _required,
    "properties": _properties,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
}

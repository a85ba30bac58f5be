"""Which of a subschema's keywords apply, given its draft."""

import difflib
from functools import lru_cache

from gramdec.schema.logic.keywords import PLAIN_KEYWORDS, refusal
from gramdec.schema.read.document import Subschema

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# Every keyword that constrains a value, with the draft that brought it.
_SINCE = {
    **dict.fromkeys(PLAIN_KEYWORDS, 4),
    **dict.fromkeys(["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "dependencies"], 4),
    **dict.fromkeys(["const", "contains", "propertyNames"], 6),
    "if": 7,
    **dict.fromkeys(["dependentRequired", "dependentSchemas", "$recursiveRef"], 2019),
    **dict.fromkeys(["unevaluatedItems", "unevaluatedProperties"], 2019),
    **dict.fromkeys(["prefixItems", "$dynamicRef"], 2020),
}
_SPELLINGS = {keyword.lower(): keyword for keyword in (*_SINCE, "minContains", "maxContains")}
_ANNOTATIONS = frozenset(
    ["title", "description", "default", "examples", "example", "$comment", "$id", "id"]
)
_TYPE_AND_ANNOTATIONS = _ANNOTATIONS | {"type"}
_NEEDING_NO_CHECK = _ANNOTATIONS | _SINCE.keys()
_ONLY_IN_DRAFT_3 = ("extends", "disallow", "divisibleBy")


@lru_cache(maxsize=4096)
def _meant(name: str) -> str | None:
    """The keyword that a name looks like a misspelling of."""
    if name in _SPELLINGS.values() or name.startswith("_"):  # So people switch a keyword off.
        return None
    nearest = difflib.get_close_matches(name.lower(), _SPELLINGS, n=1, cutoff=0.86)
    return _SPELLINGS[nearest[0]] if nearest else None


def bare_type(place: Subschema) -> str | None:
    """The name of its type, if that is all it says, as with most properties."""
    value = place.value
    name = value.get("type") if isinstance(value, dict) else None
    return name if isinstance(name, str) and value.keys() <= _TYPE_AND_ANNOTATIONS else None


def active_keywords(place: Subschema) -> list[str]:
    """In the order written. Those that the draft itself ignores give a warning."""
    if isinstance(place.value, bool):
        return []
    if not isinstance(place.value, dict):
        raise place.error(None, "a schema must be an object, true or false")
    keywords = [keyword for keyword in place.value if keyword in _SINCE]
    if isinstance(place.value.get("required"), bool):  # Read with the `properties` around it.
        keywords.remove("required")
    for keyword in () if place.value.keys() <= _NEEDING_NO_CHECK else filter(_meant, place.value):
        doubt = f"is no keyword, so it has no effect; did you mean '{_meant(keyword)}'?"
        place.warn(keyword, doubt)
    if dropped := place.document.dropped:
        keywords = [keyword for keyword in keywords if f"{place.pointer}/{keyword}" not in dropped]
    if place.value.get("nullable") is True:
        _check_nullable(place, keywords)
    for keyword in _ONLY_IN_DRAFT_3:
        if keyword in place.value and f"{place.pointer}/{keyword}" not in dropped:
            if place.draft == 3:
                raise refusal(place, keyword, "in draft 3's spelling")
            place.warn(keyword, "belongs to draft 3, so it has no effect")
    if place.draft == 2020:
        return keywords
    active = [keyword for keyword in keywords if _SINCE[keyword] <= max(place.draft, 4)]
    reason = f"is not part of draft {place.draft}"
    if "$ref" in active and place.draft <= 7:
        active, reason = ["$ref"], f"stands beside '$ref' in draft {place.draft}"
    for keyword in keywords:
        if keyword not in active:
            place.warn(keyword, f"{reason}, so it has no effect")
    return active


def _check_nullable(place: Subschema, keywords: list[str]) -> None:
    """In OpenAPI it widens `type` and overrules nothing else, which few authors expect."""
    listed = place.value.get("enum")
    if not place.is_nullable:
        place.warn("nullable", "is not part of the draft that '$schema' names, so it has no effect")
    elif isinstance(listed, list) and None not in listed:
        place.warn("nullable", "allows no null, as 'enum' does not list it")
    elif "type" not in keywords and {"$ref", "allOf", "anyOf", "oneOf"}.intersection(keywords):
        place.warn("nullable", "has no effect without a 'type' beside it")

"""Which of a subschema's keywords apply, given its draft."""

import difflib
from functools import lru_cache

from gramdec.schema.logic.keywords import PLAIN_KEYWORDS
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


@lru_cache(maxsize=4096)
def _meant(name: str) -> str | None:
    """The keyword that a name looks like a misspelling of."""
    known = {keyword.lower(): keyword for keyword in (*_SINCE, "minContains", "maxContains")}
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.86)
    return known[nearest[0]] if nearest and name not in known.values() else None


def active_keywords(place: Subschema, warnings: dict[str, None]) -> list[str]:
    """In the order written. Those that the draft itself ignores are added to `warnings`."""
    if isinstance(place.value, bool):
        return []
    if not isinstance(place.value, dict):
        raise place.error(None, "a schema must be an object, true or false")
    keywords = [keyword for keyword in place.value if keyword in _SINCE]
    for keyword in filter(_meant, place.value):
        doubt = f"is no keyword, so it has no effect; did you mean '{_meant(keyword)}'?"
        warnings[str(place.error(keyword, doubt))] = None
    if dropped := place.document.dropped:
        keywords = [keyword for keyword in keywords if f"{place.pointer}/{keyword}" not in dropped]
    if place.draft == 2020:
        return keywords
    active = [keyword for keyword in keywords if _SINCE[keyword] <= place.draft]
    reason = f"is not part of draft {place.draft}"
    if "$ref" in active and place.draft <= 7:
        active, reason = ["$ref"], f"stands beside '$ref' in draft {place.draft}"
    for keyword in keywords:
        if keyword not in active:
            warnings[str(place.error(keyword, f"{reason}, so it has no effect"))] = None
    return active

"""The values that fail several branches of a `oneOf`.

An object can fail a branch by any of its properties, so the ways multiply. Where they grow too
many, only the simplest are kept. The rest stay as one alternative with an `Omission`: logic then
sees too many values and rules see too few, and both are safe.
"""

from collections.abc import Callable
from dataclasses import replace

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.schema.logic.algebra import Algebra
from gramdec.schema.read.document import Subschema
from gramdec.schema.shapes import ObjectSpec, Shape, Spec

# For one alternative: the most ways that stay exact, and how many are kept otherwise.
_MOST_WAYS, _KEPT_WAYS = 128, 8


class Omission(LimitError):
    """As a spec's refusal, it leaves the spec out with a warning."""


class Exclusion:
    """For one `oneOf`. The `shapes` are all that it will be asked about, and share its limit."""

    def __init__(
        self,
        algebra: Algebra,
        place: Subschema,
        shapes: list[Shape],
        failing: Callable[[Shape, Subschema], Shape],
    ) -> None:
        self._algebra, self._place, self._failing = algebra, place, failing
        objects = sum(len(shape.get("object", ())) for shape in shapes)
        share = limits.SCHEMA_ALTERNATIVES // max(objects, 1)
        self._most = max(min(share, _MOST_WAYS), _KEPT_WAYS)

    def without(self, shape: Shape, others: list[Subschema]) -> Shape:
        if not others:
            return shape
        rest = {kind: specs for kind, specs in shape.items() if kind != "object"}
        for other in others if rest else ():
            rest = self._failing(rest, other)
        objects = ({"object": self._ways(spec, others)} for spec in shape.get("object", ()))
        return self._algebra.join([rest, *(one for one in objects if one["object"])])

    def _ways(self, spec: Spec, others: list[Subschema]) -> list[Spec]:
        ways, omitted = [spec], []
        for other in others:
            ways = self._failing({"object": ways}, other).get("object", [])
            if len(ways) > self._most:
                self._most = _KEPT_WAYS
                ways = sorted(ways, key=_demands)[:_KEPT_WAYS]
                message = (
                    "has too many ways to tell its branches apart, so objects with properties of"
                    " several branches may be left out (limit SCHEMA_ALTERNATIVES)"
                )
                omitted = [replace(spec, refusal=self._place.error("oneOf", message, Omission))]
        return ways + omitted


def _demands(spec: Spec) -> int:
    assert isinstance(spec, ObjectSpec)
    return len(spec.required) + len(spec.witnesses)

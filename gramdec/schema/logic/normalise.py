"""Resolves a schema's logic: intersects, pushes negation inward and drops what is unsatisfiable.

Negation works within a context, the shape that is known so far. An alternative of the context that
is disjoint from the negated schema stays whole, which is what keeps most `oneOf`s from exploding.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from gramdec.errors import GrammarError, LimitError
from gramdec.regular import lengths
from gramdec.schema.logic import keywords
from gramdec.schema.logic.algebra import Algebra, ExplosionError
from gramdec.schema.logic.applicable import REFERENCES, active_keywords
from gramdec.schema.logic.exclusion import Exclusion
from gramdec.schema.logic.keywords import PLAIN_KEYWORDS, branches_of, given, only
from gramdec.schema.logic.overlaps import possible_overlaps
from gramdec.schema.logic.unevaluated import unevaluated_cases
from gramdec.schema.read.document import Subschema
from gramdec.schema.shapes import (
    ANYTHING,
    EVERYTHING,
    IMPOSSIBLE,
    Needs,
    ObjectSpec,
    Properties,
    Shape,
    Spec,
    StringSpec,
    Term,
    Witness,
    having,
    lacking,
)

# These go last, when the context has as much as possible to prune them with.
_CONTEXTUAL = frozenset(
    ["oneOf", "not", "if", "dependencies", "dependentRequired", "dependentSchemas"]
)
_DEEPEST_PROBE = 4
# Up to so many are split without a look at whether they need to be.
_FEW_ALTERNATIVES = 8


class _CycleError(Exception):
    """A subschema's shape was asked for while it was being made."""

    def __init__(self, place: Subschema) -> None:
        self.place = place


class Normaliser:
    """Gives the shapes of one document's terms, each worked out once."""

    def __init__(self) -> None:
        self.algebra = Algebra(self.is_surely_empty)
        # Each branch of an `anyOf` or a `oneOf`: its holder, its keyword, and its values there.
        self.branches: dict[Subschema, tuple[Subschema, str, Shape]] = {}
        self._active: dict[Subschema, list[str]] = {}
        self._passing: dict[Subschema, Shape] = {}
        self._terms: dict[Term, Shape] = {ANYTHING: EVERYTHING, IMPOSSIBLE: {}}
        self._empty: dict[Term, bool] = {}
        self._restated: dict[tuple[Subschema, str], list[Subschema]] = {}
        self._open: set[Subschema] = set()
        self._probes = 0

    def shape(self, whole: Term) -> Shape:
        try:
            return self._shape(whole)
        except _CycleError as cycle:
            raise cycle.place.error(None, "the schema refers to itself without end") from None

    def shape_of_branch(self, branch: Subschema) -> Shape:
        """Its values that also pass the plain keywords beside its `anyOf` or `oneOf`."""
        place, keyword, shape = self.branches[branch]
        every = self._keywords(place)
        for later in filter(PLAIN_KEYWORDS.__contains__, every[every.index(keyword) :]):
            shape = self._apply(shape, place, later, True)
        return shape

    def _shape(self, whole: Term) -> Shape:
        shape = self._terms.get(whole)
        if shape is None:
            shape = self._terms[whole] = self._within(EVERYTHING, whole)
        return shape

    def _within(self, shape: Shape, whole: Term) -> Shape:
        atoms = [(place, verdict) for place, verdict in whole if place]
        if len(atoms) > 1:
            atoms.sort(key=lambda atom: (not atom[1], atom[0].serial))
        for place, verdict in atoms:
            try:
                shape = self._restrict(shape, place, verdict)
            except ExplosionError as error:
                raise place.error(None, f"the schema needs {error}", LimitError) from None
        return {} if whole == IMPOSSIBLE else shape

    def _restrict(self, context: Shape, place: Subschema, verdict: bool) -> Shape:
        """The values of the context on which the subschema gives this verdict."""
        passing = self._passes(place)
        if verdict:
            return self.algebra.meet(context, passing)
        if place.has_dropped_keyword:  # Any value may fail that keyword.
            return context
        apart: Shape = {}
        touched: Shape = {}
        for kind, specs in context.items():
            for spec in specs:
                overlaps = self.algebra.pruned(self.algebra.meet({kind: [spec]}, passing))
                (touched if overlaps else apart).setdefault(kind, []).append(spec)
        if not touched or place.value is True:
            return apart
        self.algebra.spend(30)
        failing = []
        # Failing by a tag or a missing key excludes the other ways, so that fewer multiply.
        for wrong, right in self._tag_cases(place, passing) if "object" in touched else ():
            failing.append(self.algebra.meet(touched, {"object": [wrong]}))
            touched = self.algebra.meet(touched, only("object", [right], True))
        for keyword in sorted(self._keywords(place), key=lambda keyword: keyword != "required"):
            failing.append(self._apply(touched, place, keyword, False))
            if keyword == "required":
                touched = self._apply(touched, place, keyword, True)
        return self.algebra.join([apart, *map(self.algebra.pruned, failing)])

    def _tag_cases(self, place: Subschema, passing: Shape) -> Iterator[tuple[Spec, Spec]]:
        """For each property with listed values, the objects that fail by it, and the others."""
        if "properties" not in self._keywords(place):
            return
        specs = [spec for spec in passing.get("object", ()) if isinstance(spec, ObjectSpec)]
        for key, tag in place.value["properties"].items():
            if isinstance(tag, dict) and ("const" in tag or "enum" in tag):
                tag, keys = place.at("properties", key), frozenset([key])
                needed = keys if all(key in spec.required for spec in specs) else frozenset()
                yield (
                    ObjectSpec(
                        Properties({key: keywords.term(tag, False)}), required=keys - needed
                    ),
                    ObjectSpec(Properties({key: keywords.term(tag)}), required=needed),
                )

    def _passes(self, place: Subschema) -> Shape:
        shape = self._passing.get(place)
        if shape is None:
            if place in self._open:
                raise _CycleError(place)
            self._open.add(place)
            try:
                shape = {} if place.value is False else EVERYTHING
                for keyword in self._keywords(place):
                    shape = self._apply(shape, place, keyword, True)
            finally:
                self._open.remove(place)
            self._passing[place] = shape
        return shape

    def _keywords(self, place: Subschema) -> list[str]:
        found = self._active.get(place)
        if found is None:
            found = self._active[place] = sorted(
                active_keywords(place), key=_CONTEXTUAL.__contains__
            )
        return found

    def _apply(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        try:
            if plain := PLAIN_KEYWORDS.get(keyword):
                return self.algebra.meet(context, plain(place, keyword, verdict))
            return self._LOGIC[keyword](self, context, place, keyword, verdict)
        except ExplosionError as error:
            raise place.error(keyword, f"needs {error}", LimitError) from None

    def is_surely_empty(self, spec: Spec) -> bool:
        if isinstance(spec, StringSpec):
            return lengths.fitting(spec.language, spec.least, spec.most, if_unknown=0) is None
        return any(map(self._has_no_value, spec.required_terms()))

    def _has_no_value(self, whole: Term) -> bool:
        """False if unsure. Only a shortcut: emptiness is decided in full once all is normalised."""
        if whole not in self._empty and self._probes < _DEEPEST_PROBE:
            self._probes += 1
            try:
                specs = (spec for specs in self._shape(whole).values() for spec in specs)
                self._empty[whole] = all(map(self.is_surely_empty, specs))
            except _CycleError:
                self._empty[whole] = False
            finally:
                self._probes -= 1
        return self._empty.get(whole, False)

    def _probed(self, whole: Term) -> Shape | None:
        """The term's shape, unless it is being made or lies too deep."""
        if self._probes >= _DEEPEST_PROBE:
            return None
        self._probes += 1
        try:
            return self._shape(whole)
        except _CycleError:
            return None
        finally:
            self._probes -= 1

    def _each(self, context: Shape, places: list[Subschema], verdict: bool) -> Shape:
        for place in places:
            context = self._restrict(context, place, verdict)
        return context

    def _some(self, context: Shape, places: list[Subschema], verdict: bool) -> Shape:
        return self.algebra.join([self._restrict(context, place, verdict) for place in places])

    def _reference(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        return self._restrict(context, place.document.resolve(place, keyword), verdict)

    def _all_of(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        branches = branches_of(place, keyword)
        if not verdict:
            return self._some(context, branches, False)
        for branch in branches:
            every = self._keywords(branch)
            if len(context.get("object", ())) > 1 or _CONTEXTUAL.isdisjoint(every):
                context = self._restrict(context, branch, True)
                continue
            for inner in every:  # What is known so far may settle its logic.
                context = self._apply(context, branch, inner, True)
        return context

    def _any_of(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        branches = branches_of(place, keyword)
        if not verdict:
            return self._each(context, branches, False)
        return self._join_branches(
            place, keyword, [self._restrict(context, b, True) for b in branches]
        )

    def _one_of(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        branches = branches_of(place, keyword)
        if verdict:
            context = self._without_shared_types(context, branches)
        shapes = [self._restrict(context, branch, True) for branch in branches]
        overlaps = list(possible_overlaps(shapes, self._probed))
        if verdict:
            exclusion = Exclusion(self.algebra, place, shapes, self._failing)
            others = ([branches[i] for i in indexes] for indexes in overlaps)
            return self._join_branches(place, keyword, list(map(exclusion.without, shapes, others)))
        cases = [
            Exclusion(self.algebra, place, [context], self._failing).without(context, branches)
        ]
        for index, shape in enumerate(shapes):
            later = [branches[i] for i in overlaps[index] if i > index]
            cases.append(self.algebra.pruned(self._some(shape, later, True)))
        return self.algebra.join(cases)

    def _failing(self, context: Shape, place: Subschema) -> Shape:
        return self._restrict(context, place, False)

    def _without_shared_types(self, context: Shape, branches: list[Subschema]) -> Shape:
        """Less the types that two branches admit whole, as branches without a `type` do."""
        shapes = [self._passes(branch) for branch in branches if not branch.document.dropped]
        return {
            kind: specs
            for kind, specs in context.items()
            if sum(shape.get(kind) is EVERYTHING[kind] for shape in shapes) < 2
        }

    def _join_branches(self, place: Subschema, keyword: str, cases: list[Shape]) -> Shape:
        for index, case in enumerate(cases):
            branch = place.at(keyword, index)
            if branch.parent is place.at(keyword):  # Not one of a made-up `anyOf`.
                self.branches[branch] = place, keyword, case
        return self.algebra.join(cases)

    def _not(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        return self._restrict(context, place.at(keyword), not verdict)

    def _if(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        if "then" not in place.value and "else" not in place.value:
            return context if verdict else {}
        cases = []
        for holds, consequence in ((True, "then"), (False, "else")):
            if consequence in place.value:
                case = self._restrict(context, place.at(keyword), holds)
                cases.append(self._restrict(case, place.at(consequence), verdict))
            elif verdict:
                cases.append(self._restrict(context, place.at(keyword), holds))
        return self.algebra.pruned(self.algebra.join(cases))

    def _enum(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        values = (
            given(place, keyword, list, "a list") if keyword == "enum" else [place.value[keyword]]
        )
        if (place, keyword) not in self._restated:
            nested = [_exactly(value) for value in values if isinstance(value, list | dict)]
            self._restated[place, keyword] = [place.made_up(keyword, one) for one in nested]
        containers = self._restated[place, keyword]
        scalars = self.algebra.meet(context, keywords.listed_scalars(values, verdict))
        if verdict and containers:
            return self.algebra.join([scalars, self._some(context, containers, True)])
        return self._each(scalars, containers, False)

    def _property_names(
        self, context: Shape, place: Subschema, keyword: str, verdict: bool
    ) -> Shape:
        strings = self._restrict({"string": EVERYTHING["string"]}, place.at(keyword), verdict)
        names = tuple(spec for spec in strings.get("string", ()) if isinstance(spec, StringSpec))
        refusal = next((name.refusal for name in names if name.refusal), None)
        specs = [ObjectSpec(names=names, refusal=refusal)]
        if not verdict:
            specs = [ObjectSpec(witnesses=(Witness(n, ANYTHING),), refusal=refusal) for n in names]
        return self.algebra.meet(context, only("object", specs, verdict))

    def _depends(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        lists, schemas = {}, {}
        for key, needed in given(place, keyword, dict, "an object").items():
            is_list = isinstance(needed, list) and keyword != "dependentSchemas"
            if is_list or keyword == "dependentRequired":
                lists[key] = keywords.names_in(place, keyword, needed)
            elif _only_requires(place.at(keyword, key)):
                lists[key] = keywords.names_in(
                    place.at(keyword, key), "required", needed["required"]
                )
            else:
                schemas[key] = place.at(keyword, key)
        if not verdict:
            schemas |= {key: place.made_up(keyword, {"required": lists[key]}) for key in lists}
            return self.algebra.join(
                [self._with_key(context, *pair, False) for pair in schemas.items()]
            )
        if lists:
            names = [name for key, needed in lists.items() for name in (key, *needed)]
            needs = Needs({key: frozenset(needed) for key, needed in lists.items()})
            spec = ObjectSpec(Properties(dict.fromkeys(names, ANYTHING)), needs=needs)
            context = self.algebra.meet(context, only("object", [spec], True))
        for key, schema in schemas.items():
            context = self._dependent_schema(context, key, schema)
        return context

    def _with_key(self, context: Shape, key: str, schema: Subschema, verdict: bool) -> Shape:
        return self._restrict(
            self.algebra.meet(context, {"object": [having(key)]}), schema, verdict
        )

    def _dependent_schema(self, context: Shape, key: str, schema: Subschema) -> Shape:
        """Splits each alternative by the key, but for those that pass the schema either way."""
        specs = context.get("object", [])
        passing = [s for s in specs if len(specs) > _FEW_ALTERNATIVES and self._entails(s, schema)]
        cases = [self._restrict({"object": passing}, schema, True)] if passing else []
        if passing:
            whole = set(map(id, passing))
            context = context | {"object": [spec for spec in specs if id(spec) not in whole]}
        cases.append(self.algebra.meet(context, only("object", [lacking(key)], True)))
        return self.algebra.join([*cases, self._with_key(context, key, schema, True)])

    def _entails(self, spec: Spec, schema: Subschema) -> bool:
        """False if unsure."""
        try:
            return not self._restrict({"object": [spec]}, schema, False)
        except GrammarError:
            return False

    def _unevaluated(self, context: Shape, place: Subschema, keyword: str, verdict: bool) -> Shape:
        cases = unevaluated_cases(place, keyword, verdict)
        return self.algebra.join(
            [self._within(self.algebra.meet(context, shape), when) for when, shape in cases]
        )

    _LOGIC: ClassVar[dict[str, Callable[[Any, Shape, Subschema, str, bool], Shape]]] = {
        **dict.fromkeys(REFERENCES, _reference),
        "allOf": _all_of,
        "anyOf": _any_of,
        "oneOf": _one_of,
        "not": _not,
        "if": _if,
        **dict.fromkeys(["enum", "const"], _enum),
        "propertyNames": _property_names,
        **dict.fromkeys(["dependencies", "dependentRequired", "dependentSchemas"], _depends),
        **dict.fromkeys(["unevaluatedItems", "unevaluatedProperties"], _unevaluated),
    }


def _only_requires(place: Subschema) -> bool:
    return active_keywords(place) == ["required"]


def _exactly(value: list[Any] | dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, list):
        items = [{"const": item} for item in value]
        return {"type": "array", "prefixItems": items, "items": False, "minItems": len(value)}
    return {
        "type": "object",
        "properties": {key: {"const": item} for key, item in value.items()},
        "required": list(value),
        "additionalProperties": False,
    }

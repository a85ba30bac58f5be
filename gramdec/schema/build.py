"""From a document to its start rule.

Every reachable term is normalised now, so that all errors come at once and what cannot be satisfied
is dropped. The rules' states are still built only as texts reach them.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from typing import Any

from gramdec import limits
from gramdec.cache import SHARED, Cache
from gramdec.errors import GrammarError, LimitError
from gramdec.fuel import burn
from gramdec.pda.rule import Rule
from gramdec.regular import lengths
from gramdec.schema import unwritable
from gramdec.schema.logic import keywords
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.applicable import active_keywords, bare_type
from gramdec.schema.logic.exclusion import Omission
from gramdec.schema.logic.normalise import Normaliser
from gramdec.schema.notation import Notation
from gramdec.schema.quotes.quotable import Quotable
from gramdec.schema.quotes.rule import mentions_quote
from gramdec.schema.read.document import Document, Subschema
from gramdec.schema.rules.arrays.rule import ArrayRule
from gramdec.schema.rules.arrays.unique import UniqueArrayRule
from gramdec.schema.rules.context import Compiler, Container, Context, Value
from gramdec.schema.rules.measure import measure
from gramdec.schema.rules.objects.rule import ObjectRule
from gramdec.schema.rules.objects.syntax import arguments_syntax, object_syntaxes
from gramdec.schema.rules.outer import OtherArgumentRule, RootRule
from gramdec.schema.rules.scalars.factory import Scalars
from gramdec.schema.shapes import ANYTHING, ArraySpec, ObjectSpec, Spec, Term
from gramdec.schema_options import SchemaOptions, Whitespace


class Builder:
    """Makes the rules for one document and, if it has quotes, one source."""

    def __init__(
        self,
        document: Document,
        options: SchemaOptions,
        notation: Notation | None = None,
        first: "Builder | None" = None,
        source: Quotable | None = None,
        cache: Cache | None = None,
    ) -> None:
        """With a `source`, all that holds no quote is taken from the `first` builder."""
        self.cache = cache or Cache()
        self._document, self._notation = document, notation
        self._normaliser: Normaliser = first._normaliser if first else Normaliser()
        self._spend: Callable[[int], None] = burn if first else self._normaliser.algebra.spend
        self._kept: dict[Term | str, Value] = first._without_quotes if first else {}
        # By term or, for subschemas that only name a type, by that name.
        self._values: dict[Term | str, Value] = {}
        self._unread: deque[Value] = deque()
        self._containers: dict[int, tuple[Spec, list[Container]]] = {}
        # A notation's root and its members, which are written unlike the same terms elsewhere.
        self._arguments: list[Value] = []
        self._omission: Omission | None = None
        self._scalars = Scalars(self._normaliser.shape, notation, source, self.cache)
        compiler = Compiler(
            self._value,
            self._normaliser.shape,
            self._scalars.canonical,
            self._scalars.key_contents,
            self._spend,
        )
        self._context = Context(options, self.cache, compiler)

    def warnings(self) -> list[str]:
        """After `build`."""
        root = self._document.root
        # An example document, or a request's wrapper around the schema, given by mistake.
        if isinstance(root.value, dict) and root.value and not active_keywords(root):
            root.warn(None, "no keyword constrains it, so any JSON fits")
        unwritable.warn_of_properties(self._containers)
        unwritable.warn_of_branches(self._normaliser, self._containers)
        return list(self._document.warnings)

    def build(self) -> Rule[Any]:
        written = root = value = self._value(keywords.term(self._document.root))
        try:
            while self._unread:
                self._read(value := self._unread.popleft())
            value = root
            if self._notation:
                written = self._root_of_arguments(root.term, self._notation)
            measure([*self._arguments, *self._values.values()])
        except ExplosionError as error:
            raise self._place(value).error(None, f"the schema needs {error}", LimitError) from None
        except lengths.TooManyStatesError:
            message = f"the patterns need over {limits.PATTERN_STATES:,} states"
            raise self._place(value).error(
                None, f"{message} (limit PATTERN_STATES)", LimitError
            ) from None
        for _, rules in self._containers.values():
            if rules and isinstance(rules[0], UniqueArrayRule):
                rules[0].check_choices()
        if not written.exists:
            raise self._omission or self._unsatisfiable(root)
        return RootRule(written, self.cache)

    def release(self) -> None:
        """After `build`, unless there are quotes: let go of all that the rules do not need.

        It is full of cycles, and would cost every later garbage collection more than the rules do.
        """
        if any(
            isinstance(spec, ArraySpec) and spec.unique for spec, _ in self._containers.values()
        ):
            return
        for value in (*self._values.values(), *self._arguments):
            value.term = ANYTHING
        del self._context.compiler, self._normaliser.algebra
        vars(self._document).clear()

    @property
    def has_quotes(self) -> bool:
        return self._document.names_quotes and any(map(self._quotes, self._values.values()))

    def _quotes(self, value: Value) -> bool:
        return mentions_quote(self._normaliser.shape(value.term))

    def rebuild(self, source: Quotable) -> tuple[Rule[Any], Cache]:
        """After `build`: the start rule for one source of quotes, and the cache of its own."""
        builder = Builder(self._document, self._context.options, self._notation, self, source)
        return builder.build(), builder.cache

    @cached_property
    def _without_quotes(self) -> dict[Term | str, Value]:
        outer: dict[Value, list[Value]] = defaultdict(list)
        for value in self._values.values():
            for container in value.containers:
                for inner in container.inner_values():
                    outer[inner].append(value)
        quoting = set(todo := list(filter(self._quotes, self._values.values())))
        for value in todo:
            todo += [one for one in outer[value] if one not in quoting]
            quoting.update(outer[value])
        return {key: value for key, value in self._values.items() if value not in quoting}

    def _value(self, term: Term) -> Value:
        if not term and self.cache is not SHARED:
            return _any_value(self._context.options.whitespace, self._notation)
        key: Term | str = term
        if len(term) == 1:
            ((place, verdict),) = term
            key = (place and verdict and bare_type(place)) or term
        value = self._values.get(key) or self._kept.get(key)
        if value is None:
            self._spend(10)
            value = self._values[key] = Value(term)
            self._unread.append(value)
        return value

    def _read(self, value: Value) -> None:
        value.add_scalars(self._scalars.rules(value.term))
        shape = self._normaliser.shape(value.term)
        for spec in (*shape.get("array", ()), *shape.get("object", ())):
            if id(spec) not in self._containers:
                self._containers[id(spec)] = spec, self._container_rules(spec)
            value.containers += self._containers[id(spec)][1]

    def _container_rules(self, spec: Spec) -> list[Container]:
        if isinstance(spec.refusal, Omission):
            self._omission = spec.refusal
            self._document.warnings[str(spec.refusal)] = None
            return []
        if spec.refusal:
            raise spec.refusal
        context = self._context
        if isinstance(spec, ObjectSpec):
            self._spend(20 + 2 * len(spec.properties))
            syntaxes = object_syntaxes(context.options.whitespace, self._notation)
            return [ObjectRule(spec, syntax, self._value, context) for syntax in syntaxes]
        assert isinstance(spec, ArraySpec)
        may_repeat = spec.most is None or spec.most > 1
        return [(UniqueArrayRule if spec.unique and may_repeat else ArrayRule)(spec, context)]

    def _root_of_arguments(self, term: Term, notation: Notation) -> Value:
        """Once the term has been read, so that its members' values have been too."""

        @cache
        def argument(term: Term) -> Value:
            self._arguments.append(value := Value(term))
            value.add_scalars(self._scalars.notated_strings(term, notation.root.strings))
            value.containers.append(OtherArgumentRule(self._value(term), notation.root, self.cache))
            return value

        self._arguments.append(root := Value(term))
        for spec in self._normaliser.shape(term).get("object", ()):
            assert isinstance(spec, ObjectSpec)
            syntax = arguments_syntax(notation.root)
            if not spec.refusal:
                root.containers.append(ObjectRule(spec, syntax, argument, self._context))
        while self._unread:  # Of keys that only this syntax can spell.
            self._read(self._unread.popleft())
        return root

    def _place(self, value: Value) -> Subschema:
        places = [place for place, _ in value.term if place]
        return min(places, key=lambda place: place.serial, default=self._document.root)

    def _unsatisfiable(self, value: Value) -> GrammarError:
        """Points at the innermost required part that has no value."""
        seen = {value}
        while len(value.containers) == 1:
            spec = next(s for s, rules in self._containers.values() if value.containers[0] in rules)
            needed = [self._values.get(term) for term in spec.required_terms()]
            culprit = next((v for v in needed if v and not v.exists and v not in seen), None)
            if culprit is None:
                break
            seen.add(value := culprit)
        return self._place(value).error(None, "no value can satisfy the schema here")


@lru_cache(maxsize=64)
def _any_value(whitespace: Whitespace, notation: Notation | None) -> Value:
    """Any JSON at all. Every schema shares its rules, and so their states."""
    builder = Builder(Document(True), SchemaOptions(whitespace=whitespace), notation, cache=SHARED)
    builder.build()
    return builder._value(ANYTHING)

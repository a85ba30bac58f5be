"""From a document to its start rule.

Every reachable term is normalised now, so that all errors come at once and what cannot be satisfied
is dropped. The rules' states are still built only as texts reach them.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from gramdec import limits
from gramdec.cache import Cache
from gramdec.errors import GrammarError, LimitError
from gramdec.fuel import burn
from gramdec.pda.expression import lexical_rule
from gramdec.pda.rule import Moves, Rule, State
from gramdec.schema import lengths, spelling
from gramdec.schema.languages import Words
from gramdec.schema.logic import keywords
from gramdec.schema.logic.algebra import ExplosionError
from gramdec.schema.logic.applicable import active_keywords
from gramdec.schema.logic.normalise import Normaliser
from gramdec.schema.quotes.quotable import Quotable
from gramdec.schema.quotes.rule import mentions_quote, quote_rule
from gramdec.schema.read.document import Document, Subschema
from gramdec.schema.rules import numbers
from gramdec.schema.rules.arrays import ArrayRule, UniqueArrayRule
from gramdec.schema.rules.context import NEVER, Container, Context, Value
from gramdec.schema.rules.literals import LiteralsRule
from gramdec.schema.rules.objects import ObjectRule
from gramdec.schema.rules.punctuation import punctuation
from gramdec.schema.shapes import ArraySpec, NumberSpec, ObjectSpec, Spec, StringSpec, Term
from gramdec.schema.strings import QUOTE, string_contents, string_rule
from gramdec.schema_options import SchemaOptions
from gramdec.syntax import tree

_CONSTANTS = ("null", "true", "false")


class Builder:
    def __init__(
        self,
        document: Document,
        options: SchemaOptions,
        first: "Builder | None" = None,
        source: Quotable | None = None,
    ) -> None:
        """With a `source`, all that holds no quote is taken from the `first` builder."""
        self.cache = Cache()
        self._document, self._source = document, source
        self._normaliser: Normaliser = first._normaliser if first else Normaliser()
        self._spend: Callable[[int], None] = burn if first else self._normaliser.algebra.spend
        self._kept: dict[Term, Value] = first._without_quotes if first else {}
        self._values: dict[Term, Value] = {}
        self._unread: deque[Value] = deque()
        self._containers: dict[int, tuple[Spec, Container]] = {}
        self._canonical: dict[Term, list[Rule[Any]]] = {}
        marks, shape = punctuation(options.whitespace), self._normaliser.shape
        self._context = Context(
            options,
            marks,
            self.cache,
            self._value,
            shape,
            self._canonical_rules,
            self._key_contents,
        )

    @property
    def warnings(self) -> list[str]:
        root = self._document.root
        # An example document, or a request's wrapper around the schema, given by mistake.
        if isinstance(root.value, dict) and root.value and not active_keywords(root):
            root.warn(None, "no keyword constrains it, so any JSON fits")
        return list(self._document.warnings)

    def build(self) -> Rule[Any]:
        root = self._value(keywords.term(self._document.root))
        while self._unread:
            value = self._unread.popleft()
            try:
                self._read(value)
            except ExplosionError as error:
                raise self._place(value).error(
                    None, f"the schema needs {error}", LimitError
                ) from None
            except lengths.TooManyStatesError:
                message = f"over {limits.PATTERN_STATES:,} states (limit PATTERN_STATES)"
                raise self._place(value).error(
                    None, f"the patterns need {message}", LimitError
                ) from None
        self._measure()
        if not root.exists:
            raise self._unsatisfiable(root)
        return _RootRule(root, self.cache)

    @property
    def has_quotes(self) -> bool:
        return any(mentions_quote(self._normaliser.shape(term)) for term in self._values)

    def rebuild(self, source: Quotable) -> tuple[Rule[Any], Cache]:
        """After `build`: the start rule for one source of quotes, and the cache of its own."""
        builder = Builder(self._document, self._context.options, self, source)
        return builder.build(), builder.cache

    @cached_property
    def _without_quotes(self) -> dict[Term, Value]:
        outer: dict[Value, list[Value]] = defaultdict(list)
        for value in self._values.values():
            for container in value.containers:
                for inner in container.inner_values():
                    outer[inner].append(value)
        kept = dict(self._values)
        quoting = [v for term, v in kept.items() if mentions_quote(self._normaliser.shape(term))]
        for value in quoting:
            if kept.pop(value.term, None):
                quoting += outer[value]
        return kept

    def _value(self, term: Term) -> Value:
        value = self._values.get(term) or self._kept.get(term)
        if value is None:
            self._spend(10)
            value = self._values[term] = Value(term)
            self._unread.append(value)
        return value

    def _read(self, value: Value) -> None:
        value.scalars = self._scalar_rules(value.term, is_canonical=False)
        value.length = min([NEVER, *(rule.min_length for rule in value.scalars)])
        shape = self._normaliser.shape(value.term)
        for spec in (*shape.get("array", ()), *shape.get("object", ())):
            if id(spec) not in self._containers:
                self._containers[id(spec)] = spec, self._container(spec)
            value.containers.append(self._containers[id(spec)][1])

    def _container(self, spec: Spec) -> Container:
        if spec.refusal:
            raise spec.refusal
        if isinstance(spec, ObjectSpec):
            self._spend(20 + 2 * len(spec.properties))
            return ObjectRule(spec, self._context)
        assert isinstance(spec, ArraySpec)
        may_repeat = spec.most is None or spec.most > 1
        return (UniqueArrayRule if spec.unique and may_repeat else ArrayRule)(spec, self._context)

    def _canonical_rules(self, term: Term) -> list[Rule[Any]]:
        if term not in self._canonical:
            self._canonical[term] = self._scalar_rules(term, is_canonical=True)
        return self._canonical[term]

    def _key_contents(self, spec: StringSpec) -> State | None:
        if spec.is_quote is None:
            return string_contents(spec, True)
        rule = quote_rule(spec, self._source, self.cache)
        return rule.start.expand().edges[QUOTE] if rule else None

    def _scalar_rules(self, term: Term, is_canonical: bool) -> list[Rule[Any]]:
        shape = self._normaliser.shape(term)
        rules: list[Rule[Any] | None] = []
        listed: list[bytes | None] = []
        for spec in (*shape.get("string", ()), *shape.get("number", ())):
            if spec.refusal:
                raise spec.refusal
            if isinstance(spec, StringSpec) and spec.is_quote is not None:
                rules.append(quote_rule(spec, self._source, self.cache))
            elif isinstance(spec, StringSpec) and isinstance(spec.language, Words):
                listed += map(spelling.canonical, spec.language.parts)
            elif isinstance(spec, StringSpec):
                if lengths.within(spec.language, spec.least, spec.most) is not None:
                    rules.append(string_rule(spec, is_canonical))
            elif isinstance(spec, NumberSpec):
                for number in spec.listed or ():
                    listed += numbers.spellings(number, spec.is_integer, is_canonical)
                rules += [] if spec.listed else [numbers.number_rule(spec, is_canonical)]
        if texts := [text for text in listed if text]:
            rules.append(LiteralsRule(texts, self.cache, "enum"))
        if constants := tuple(kind for kind in _CONSTANTS if kind in shape):
            rules.append(_constants_rule(constants))
        return [rule for rule in rules if rule]

    def _measure(self) -> None:
        """Lengths fall from NEVER to their fixed point, inner containers first."""
        holders: dict[Container, list[Value]] = defaultdict(list)
        users: dict[Value, list[Container]] = defaultdict(list)
        for value in self._values.values():
            for container in value.containers:
                holders[container].append(value)
        for container in holders:
            for value in container.inner_values():
                users[value].append(container)
        todo = dict.fromkeys(holders)
        while todo:
            container, _ = todo.popitem()
            length = container.measure()
            container.length = NEVER if length > NEVER // 2 else length
            for value in holders[container]:
                if container.length < value.length:
                    value.length = container.length
                    todo.update(dict.fromkeys(users[value]))

    def _place(self, value: Value) -> Subschema:
        places = [place for place, _ in value.term if place]
        return min(places, key=lambda place: place.serial, default=self._document.root)

    def _unsatisfiable(self, value: Value) -> GrammarError:
        """Points at the innermost required part that has no value."""
        seen = {value}
        while len(value.containers) == 1:
            spec = next(s for s, rule in self._containers.values() if rule is value.containers[0])
            needed = [self._values.get(term) for term in spec.required_terms()]
            culprit = next((v for v in needed if v and not v.exists and v not in seen), None)
            if culprit is None:
                break
            seen.add(value := culprit)
        return self._place(value).error(None, "no value can satisfy the schema here")


@cache
def _constants_rule(kinds: tuple[str, ...]) -> Rule[Any]:
    name = {("null",): "null", ("true", "false"): "boolean"}.get(kinds, "constant")
    return lexical_rule(tree.choice(tree.Literal(kind.encode()) for kind in kinds), name)


class _RootRule(Rule[bool]):
    """The key says whether the value has been read."""

    nullable = False

    def __init__(self, value: Value, cache: Cache) -> None:
        super().__init__(False, cache, "$")
        self._value = value

    def expand(self, key: bool) -> Moves:
        calls = [] if key else [(rule, self.state(True)) for rule in self._value.rules]
        return Moves({}, calls, final=key)

    def distance(self, key: bool) -> int:
        return 0 if key else self._value.length

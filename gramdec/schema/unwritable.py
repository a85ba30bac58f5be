"""Warnings about the properties and branches that no document can have."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from gramdec.errors import GrammarError
from gramdec.schema.logic.normalise import Normaliser
from gramdec.schema.read.document import Subschema
from gramdec.schema.rules.context import NEVER, Container
from gramdec.schema.rules.objects.rule import ObjectRule
from gramdec.schema.rules.scalars import numbers
from gramdec.schema.shapes import NumberSpec, ObjectSpec, Spec

# Each spec that was built, by its identity, with its rules.
Built = Mapping[int, tuple[Spec, Sequence[Container]]]


def warn_of_properties(built: Built) -> None:
    """A property counts as written if any object that declares it there can have it."""
    written: dict[Subschema, set[str]] = defaultdict(set)
    for spec, rules in built.values():
        for rule in rules:
            if isinstance(rule, ObjectRule) and rule.length < NEVER:
                assert isinstance(spec, ObjectSpec)
                names = rule.members.writable()
                for place in spec.declarers:
                    written[place] |= names
    for place in sorted(written, key=lambda place: place.serial):
        for name, schema in place.value["properties"].items():
            if name not in written[place] and not _forbids_all(schema):
                place.at("properties", name).warn(None, "this property can never be written")


def warn_of_branches(normaliser: Normaliser, built: Built) -> None:
    def is_possible(spec: Spec) -> bool:
        if id(spec) in built and not spec.refusal:
            return any(rule.length < NEVER for rule in built[id(spec)][1])
        if isinstance(spec, NumberSpec) and not spec.listed:
            return numbers.number_rule(spec, False) is not None
        return not normaliser.is_surely_empty(spec)

    for branch in list(normaliser.branches):
        try:
            shape = normaliser.shape_of_branch(branch)
            is_written = any(is_possible(spec) for specs in shape.values() for spec in specs)
        except GrammarError:  # In a part that no document reaches, or too much work to tell.
            continue
        if not is_written and not _forbids_all(branch.value):
            branch.warn(None, "this branch can never be written")


def _forbids_all(schema: object) -> bool:
    """In so many words, which is no mistake."""
    return schema is False or (isinstance(schema, dict) and schema.get("not") in ({}, True))

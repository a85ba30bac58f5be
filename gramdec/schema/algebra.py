"""Intersection and union of shapes, which keep the alternatives few and stop before they explode."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gramdec import limits
from gramdec.schema import languages
from gramdec.schema.languages import Words
from gramdec.schema.shapes import (
    EVERYTHING,
    WHOLE,
    NumberSpec,
    ObjectSpec,
    Shape,
    Spec,
    StringSpec,
)


class ExplosionError(Exception):
    """Holds the description of the limit. Whoever knows the place turns it into a `LimitError`."""


class Algebra:
    def __init__(self, is_surely_empty: Callable[[Spec], bool]) -> None:
        self._is_surely_empty = is_surely_empty
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.SCHEMA_STEPS:
            raise ExplosionError(f"more than {limits.SCHEMA_STEPS:,} steps (limit SCHEMA_STEPS)")

    def meet(self, first: Shape, second: Shape) -> Shape:
        if first is EVERYTHING:
            return second
        shape = {}
        for kind, specs in first.items():
            others = second.get(kind)
            if others is None:
                continue
            if others is not EVERYTHING[kind]:
                specs = others if specs is EVERYTHING[kind] else self._meet(specs, others)
            if specs:
                shape[kind] = specs
        return shape

    def pruned(self, shape: Shape) -> Shape:
        """Without the alternatives that a look at their required parts shows to be empty."""
        kept = {k: [s for s in specs if not self._is_surely_empty(s)] for k, specs in shape.items()}
        return {kind: specs for kind, specs in kept.items() if specs}

    def join(self, shapes: Iterable[Shape]) -> Shape:
        joined: Shape = {}
        for shape in shapes:
            for kind, specs in shape.items():
                joined.setdefault(kind, []).extend(specs)
        return {kind: self._tidy(kind, specs) for kind, specs in joined.items()}

    def _meet(self, firsts: list[Spec], seconds: list[Spec]) -> list[Spec]:
        met: list[Spec] = []
        for first in firsts:
            for second in seconds:
                spec = first.meet(second)
                if isinstance(spec, ObjectSpec):
                    self.spend(10 + len(spec.properties))
                    met += self.settled(spec) if spec.witnesses else [spec]
                else:
                    self.spend(10)
                    met += [spec] if spec else []
        if len(met) < 2:
            return met
        return self._within_limit([s for s in dict.fromkeys(met) if not self._is_surely_empty(s)])

    def settled(self, spec: ObjectSpec) -> list[Spec]:
        done: list[Spec] = []
        todo = [spec]
        while todo:
            cases = (spec := todo.pop()).with_named_witnesses()
            self.spend(len(cases) * (10 + len(spec.properties)))
            if cases and cases[0] is spec:
                done.append(spec)
            else:
                todo += cases
        return done

    def _tidy(self, kind: str, specs: list[Spec]) -> list[Spec]:
        if len(specs) < 2:
            return specs
        if WHOLE[kind] in specs:
            return EVERYTHING[kind]
        self.spend(len(specs))
        rest: list[Spec] = []
        words: list[Words] = []
        numbers: dict[NumberSpec, NumberSpec] = {}
        for spec in dict.fromkeys(specs):
            if (
                isinstance(spec, StringSpec)
                and isinstance(spec.language, Words)
                and not spec.refusal
            ):
                words.append(spec.language)
            elif isinstance(spec, NumberSpec) and spec.listed:
                known = numbers.get(bare := replace(spec, listed=frozenset()), bare)
                numbers[bare] = replace(spec, listed=spec.listed.union(known.listed or ()))
            else:
                rest.append(spec)
        if words:
            rest.append(StringSpec(languages.words(w for listed in words for w in listed.parts)))
        return self._within_limit([*rest, *numbers.values()])

    def _within_limit(self, specs: list[Spec]) -> list[Spec]:
        if len(specs) > limits.SCHEMA_ALTERNATIVES:
            most = limits.SCHEMA_ALTERNATIVES
            raise ExplosionError(f"more than {most:,} alternatives (limit SCHEMA_ALTERNATIVES)")
        return specs

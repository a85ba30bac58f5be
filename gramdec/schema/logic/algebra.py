"""Intersection and union of shapes, which keep the alternatives few and stop short of exploding."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gramdec import limits
from gramdec.regular import languages
from gramdec.regular.languages import Words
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
    """Meets and joins shapes."""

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
        met: dict[Spec, None] = {}
        for first in firsts:
            for second in seconds:
                spec = first.meet(second)
                self.spend(10 + (len(first.properties) if isinstance(first, ObjectSpec) else 0))
                if spec is None:
                    continue
                cases = self._settled(spec) if isinstance(spec, ObjectSpec) else [spec]
                if len(firsts) == len(seconds) == len(cases) == 1:
                    return cases
                met.update((case, None) for case in cases if not self._is_surely_empty(case))
            self._check_count(len(met))
        return list(met)

    def _settled(self, spec: ObjectSpec) -> list[Spec]:
        if not spec.witnesses and not spec.needs:
            return [spec]
        done: list[Spec] = []
        todo = [spec]
        while todo:
            cases = (spec := todo.pop()).with_named_witnesses()
            if cases and cases[0] is spec:
                cases = spec.with_simple_needs()
            self.spend((1 + len(cases)) * (10 + len(spec.properties)))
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
                and spec.is_quote is None
            ):
                words.append(spec.language)
            elif isinstance(spec, NumberSpec) and spec.listed:
                known = numbers.get(bare := replace(spec, listed=frozenset()), bare)
                numbers[bare] = replace(spec, listed=spec.listed.union(known.listed or ()))
            else:
                rest.append(spec)
        if words:
            rest.append(StringSpec(languages.words(w for listed in words for w in listed.parts)))
        self._check_count(len(rest))
        return [*rest, *numbers.values()]

    def _check_count(self, alternatives: int) -> None:
        if alternatives > (most := limits.SCHEMA_ALTERNATIVES):
            raise ExplosionError(f"more than {most:,} alternatives (limit SCHEMA_ALTERNATIVES)")

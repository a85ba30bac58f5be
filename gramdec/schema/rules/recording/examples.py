"""The shortest distinct values of a term: whether enough unique items exist, and what they cost."""

from __future__ import annotations

import heapq
from itertools import count
from typing import Any, NamedTuple

from gramdec.schema.rules.context import NEVER, Container, Context, NextMember, Value
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.scalars.shortest import shortest_texts


class Example(NamedTuple):
    length: int
    leaves: bytes


class _Draft(NamedTuple):
    """An unfinished array or object."""

    progress: Any
    length: int = 0
    written: bytes = b""
    size: int = 0


def shortest_values(value: Value, most: int, context: Context) -> list[Example]:
    """Up to `most` of them, shortest first."""
    search = _Search(most, context)
    while True:
        before = search.total
        found = search.examples(value)
        if len(found) == most or not search.met_itself or search.total == before:
            return found
        search.start_round()


class _Search:
    """A value that holds itself builds on what the round before found for it."""

    def __init__(self, most: int, context: Context) -> None:
        self._most, self._context = most, context
        self._found: dict[Value, list[Example]] = {}
        self.start_round()

    def start_round(self) -> None:
        self._begun: set[Value] = set()
        self._ended: set[Value] = set()
        self.met_itself = False

    @property
    def total(self) -> int:
        return sum(map(len, self._found.values()))

    def examples(self, value: Value) -> list[Example]:
        if value in self._begun:
            self.met_itself |= value not in self._ended
            return self._found.get(value, [])
        self._begun.add(value)
        found = [
            Example(len(text), leaves.of_scalar(text))
            for scalar in self._context.compiler.canonical_scalars(value.term)
            for text in shortest_texts(scalar.start, self._most)
        ]
        for container in value.possible_containers:
            found = self._best(found)
            longest = found[-1].length if len(found) == self._most else NEVER
            found += self._of_container(container, longest)
        self._found[value] = self._best(found)
        self._ended.add(value)
        return self._found[value]

    def _best(self, examples: list[Example]) -> list[Example]:
        distinct: dict[bytes, Example] = {}
        for example in sorted(examples):
            distinct.setdefault(example.leaves, example)
        return list(distinct.values())[: self._most]

    def _of_container(self, container: Container, longest: int) -> list[Example]:
        """Best first. An entry is a draft and, if it is to grow, by which part and example."""
        found: dict[bytes, Example] = {}
        serials = count()
        frontier: list[tuple[int, int, int, _Draft, NextMember | None, int]] = []
        seen: set[tuple[bytes, int]] = set()

        def offer(draft: _Draft, rest: int, part: NextMember | None = None, index: int = 0) -> None:
            length = container.length_with(draft.length + rest)
            if length < min(longest, NEVER // 2):
                self._context.compiler.spend(5)
                heapq.heappush(frontier, (length, -draft.size, -next(serials), draft, part, index))

        def visit(draft: _Draft) -> None:
            signature = leaves.in_order(draft.written), container.cost(draft.progress)
            if signature not in seen:
                seen.add(signature)
                for part in container.next_members(draft.progress, self._most):
                    offer(draft, part.overhead + part.value.length + part.cost_after, part)
                if container.may_close(draft.progress):
                    offer(draft, 0)

        visit(_Draft(container.first_progress))
        while frontier and len(found) < self._most:
            length, _, _, draft, part, index = heapq.heappop(frontier)
            if part is None:
                size = leaves.of_size(container.is_object, draft.size)
                whole = leaves.in_order(draft.written + size)
                found.setdefault(whole, Example(length, whole))
                continue
            members = self.examples(part.value)[index : index + 2]
            for following in members[1:]:
                offer(draft, part.overhead + following.length + part.cost_after, part, index + 1)
            for member in members[:1]:
                if (progress := part.then(member.leaves)) is not None:
                    new = leaves.under(leaves.step_to(part.key, draft.size), member.leaves)
                    grown = draft.length + part.overhead + member.length
                    self._context.compiler.spend(len(draft.written) // 100)
                    visit(_Draft(progress, grown, draft.written + new, draft.size + 1))
        return list(found.values())

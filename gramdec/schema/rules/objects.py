"""The rule for a JSON object. Its states carry which keys have come, so no order is enumerated."""

from __future__ import annotations

from functools import partial
from typing import Any

from gramdec.pda.rule import END, Moves, Rule, State
from gramdec.schema.rules.context import NEVER, Container, Context, Value
from gramdec.schema.rules.members import Members, Progress, Unnamed
from gramdec.schema.rules.recorder import recorded_call
from gramdec.schema.shapes import ObjectSpec

# A state's key starts with one of these. A member is its index in `named`, or an `Unnamed`.
_BRACE = 0  # ()
_BETWEEN = 1  # (progress, the member just read or None)
_KEY = 2  # (progress)
_NAME = 3  # (the named members that still fit and the progress after each, the bytes read)
_COLON = 4  # (the progress after the member, the member)
_VALUE = 5  # The same.

Key = tuple[Any, ...]
Options = tuple[tuple[int, Progress], ...]
Calls = list[tuple[Rule[Any], State]]


class ObjectRule(Container):
    def __init__(self, spec: ObjectSpec, context: Context) -> None:
        super().__init__((_BRACE,), context.cache)
        self._marks = context.marks
        self._members = Members(spec, context)

    def inner_values(self) -> list[Value]:
        return self._members.values()

    def measure(self) -> int:
        return 1 + self._to_close(self._members.measure(), is_first=True)

    def expand(self, key: Key) -> Moves:
        kind = key[0]
        if kind == _NAME:
            return Moves(self._name_edges(key[1], key[2]))
        if kind == _BETWEEN:
            return Moves({}, self._between(key[1], is_first=key[2] is None))
        if kind == _KEY:
            options = tuple(self._members.named_options(key[1]))
            return Moves(self._name_edges(options, 0), self._unnamed_calls(key[1]))
        if kind == _COLON:
            return Moves({}, [(self._marks.colon, self.state((_VALUE, key[1], key[2])))])
        if kind == _VALUE:
            after = self.state((_BETWEEN, key[1], key[2]))
            return Moves({}, [(rule, after) for rule in self._value(key[2]).rules])
        return Moves({ord("{"): self.state((_BETWEEN, self._members.start, None))})

    def _between(self, progress: Progress, is_first: bool) -> Calls:
        calls: Calls = []
        before_key = self.state((_KEY, progress))
        moves = before_key.moves or before_key.expand()
        if moves.edges or moves.calls:
            calls.append((self._marks.first_key if is_first else self._marks.next_key, before_key))
        if self._members.may_close(progress):
            calls.append((self._marks.close_object, END))
        return calls

    def _name_edges(self, options: Options, depth: int) -> dict[int, State]:
        named = self._members.named
        if len(options) == 1 and depth + 1 < len(text := named[options[0][0]].text):
            return {text[depth]: self.state((_NAME, options, depth + 1))}
        groups: dict[int, list[tuple[int, Progress]]] = {}
        for option in options:
            groups.setdefault(named[option[0]].text[depth], []).append(option)
        edges = {}
        for byte, group in groups.items():
            index, progress = group[0]
            is_whole = len(named[index].text) == depth + 1
            key = (_COLON, progress, index) if is_whole else (_NAME, tuple(group), depth + 1)
            edges[byte] = self.state(key)
        return edges

    def _unnamed_calls(self, progress: Progress) -> Calls:
        members = self._members
        calls: Calls = []
        for one in members.unnamed:
            if not (
                one.value.exists and members.can_finish(members.after_unnamed(progress, one, None))
            ):
                continue
            then = partial(self._after_unnamed_key, progress, one)
            if members.records_keys:
                calls += recorded_call(one.rule.start, progress.taken, then, True, self.cache)
            else:
                calls.append((one.rule, then(None)))
        return calls

    def _after_unnamed_key(self, progress: Progress, one: Unnamed, text: bytes | None) -> State:
        return self.state((_COLON, self._members.after_unnamed(progress, one, text), one))

    def _value(self, member: int | Unnamed) -> Value:
        return (self._members.named[member] if isinstance(member, int) else member).value

    def _to_close(self, cost: int, is_first: bool = False) -> int:
        no_comma = self._marks.next_key.min_length - self._marks.first_key.min_length
        return cost + 1 - (no_comma if is_first and cost else 0)

    def distance(self, key: Key) -> int:
        members, kind = self._members, key[0]
        if kind == _BRACE:
            return self.length
        if kind == _BETWEEN:
            return self._to_close(members.cost(key[1]), is_first=key[2] is None)
        if kind == _NAME:
            depth: int = key[2]
            return min(
                len(members.named[i].text) - depth + self.state((_COLON, progress, i)).distance
                for i, progress in key[1]
            )
        if kind == _KEY:
            state = self.state(key)
            edges, calls, _, _ = state.moves or state.expand()
            ways = [1 + target.distance for target in edges.values()]
            return min([*ways, *(r.min_length + after.distance for r, after in calls), NEVER])
        colon = self._marks.colon.min_length if kind == _COLON else 0
        return colon + self._value(key[2]).length + self.state((_BETWEEN, *key[1:])).distance

    def names(self, key: Key) -> tuple[str, ...]:
        member = key[2] if key[0] in (_BETWEEN, _COLON, _VALUE) else None
        if member is None:
            return ("object",)
        return ("." + (self._members.named[member].name if isinstance(member, int) else "*"),)

    def likely_byte(self, key: Key) -> int | None:
        """Models mostly write every declared key, in the declared order."""
        if key[0] == _NAME:
            return int(self._members.named[key[1][0][0]].text[key[2]])
        options = self._members.named_options(key[1]) if key[0] in (_KEY, _BETWEEN) else None
        if key[0] == _KEY:
            return self._members.named[options[0][0]].text[0] if options else None
        if key[0] == _BETWEEN:
            return ord("}" if not options else '"' if key[2] is None else ",")
        return None

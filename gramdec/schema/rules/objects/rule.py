"""The rule for an object. Its states carry which keys have come, so no order is enumerated."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from gramdec.pda.rule import END, Literals, Moves, Rule, State
from gramdec.schema.rules.bitsets import indexes, lowest_index
from gramdec.schema.rules.context import (
    NEVER,
    Calls,
    Container,
    Context,
    KeySlot,
    NextMember,
    Scalar,
    Slot,
    Value,
    always,
)
from gramdec.schema.rules.objects.members import Members, Progress, Unnamed
from gramdec.schema.rules.objects.syntax import ObjectSyntax
from gramdec.schema.rules.recording.leaves import NOTHING_SEEN, UNKNOWN
from gramdec.schema.rules.recording.liveness import Continuation
from gramdec.schema.rules.recording.texts import scalar_calls
from gramdec.schema.rules.scalars.shortest import shortest_texts
from gramdec.schema.shapes import ObjectSpec, Term

# A state's key starts with one of these. A member is its index in `named`, or an `Unnamed`.
_START = 0  # (whether no key may come twice)
_BETWEEN = 1  # (progress, the member just read or None)
_KEY = 2  # (progress)
_NAMES = 3  # (progress, as bits the several named keys that still fit, the bytes read)
_NAME = 4  # (the progress after the member, the member, how many bytes were read)
_COLON = 5  # (the progress after the member, the member)
_VALUE = 6  # The same.

Key = tuple[Any, ...]
# More keys than this are told apart byte by byte, or each mask would cost as much as the schema.
_FEW_NAMES = 48


class _NameEdges(Mapping[int, State]):
    """The next bytes of the named keys that still fit. A state is made only when asked for."""

    __slots__ = ("_fitting", "_progress", "_read", "_rule")

    def __init__(self, rule: ObjectRule, progress: Progress, fitting: int, read: bytes) -> None:
        self._rule, self._progress, self._fitting, self._read = rule, progress, fitting, read

    def get(self, byte: int, default: Any = None) -> Any:
        read = self._read + bytes([byte])
        return self._rule.after_prefix(self._progress, self._fitting, read) or default

    def __getitem__(self, byte: int) -> State:
        target: State | None = self.get(byte)
        if target is None:
            raise KeyError(byte)
        return target

    def keys(self) -> KeysView[int]:
        branches = self._rule.names_after(self._read) if self._fitting else {}
        return {byte: None for byte, bits in branches.items() if bits & self._fitting}.keys()

    def __iter__(self) -> Iterator[int]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __bool__(self) -> bool:
        return self._fitting != 0


class ObjectRule(Container):
    """Reads the members that `Members` still allows, in the marks of an `ObjectSyntax`."""

    is_object = True
    key_size = 80

    def __init__(
        self,
        spec: ObjectSpec,
        syntax: ObjectSyntax,
        value_of: Callable[[Term], Value],
        context: Context,
    ) -> None:
        super().__init__((_START, False), context.cache)
        self._syntax, self._context = syntax, context
        self.members = Members(spec, syntax, value_of, context)
        self._branches: dict[bytes, dict[int, int]] = {}

    def inner_values(self) -> list[Value]:
        return self.members.values()

    def measure(self) -> int:
        return self.length_with(self.members.measure())

    def forget(self) -> None:
        super().forget()
        self._branches = {}

    def expand(self, key: Key) -> Moves:
        if key[0] == _VALUE:
            after = self.state((_BETWEEN, key[1], key[2]))
            return Moves({}, [(rule, after) for rule in self._value(key[2]).rules])
        if key[0] == _KEY:
            edges = _NameEdges(self, key[1], self.members.allowed(key[1]), b"")
            return Moves(edges, self._unnamed_calls(key[1]))
        return self._marks_and_names(key)

    def _marks_and_names(self, key: Key) -> Moves:
        kind, members = key[0], self.members
        if kind == _NAME:
            _, progress, index, depth = key
            return Moves({members.named[index].text[depth]: self._name(progress, index, depth + 1)})
        if kind == _NAMES:
            return Moves(_NameEdges(self, *key[1:]))
        if kind == _BETWEEN:
            return Moves({}, self._between(key[1], is_first=key[2] is None))
        if kind == _KEY:
            return Moves(_NameEdges(self, key[1], members.allowed(key[1]), b""))
        if kind == _COLON:
            return Moves({}, [(self._syntax.colon, self.state((_VALUE, key[1], key[2])))])
        first = self.first_progress if key[1] else members.start
        if self._syntax.has_brace:
            return Moves({ord("{"): self.state((_BETWEEN, first, None))})
        return Moves({}, self._between(first, is_first=True))

    def _between(self, progress: Progress, is_first: bool) -> Calls:
        syntax = self._syntax
        calls: Calls = []
        before_key = self.state((_KEY, progress))
        moves = before_key.moves or before_key.expand()
        if moves.edges or moves.calls:
            calls.append((syntax.first_key if is_first else syntax.next_key, before_key))
        if self.members.may_close(progress):
            calls.append((syntax.empty if is_first else syntax.close, END))
        return calls

    def literals(self, key: Key) -> Literals | None:
        kind = key[0]
        if kind not in (_KEY, _NAMES, _NAME):
            return None
        named = self.members.named
        if kind == _NAME:
            return Literals([named[key[2]].text[key[3] :]])
        calls: Sequence[tuple[Rule[Any], State]] = ()
        if kind == _NAMES:
            fitting, depth = key[2], len(key[3])
        else:
            state = self.state(key)
            fitting, depth = self.members.allowed(key[1]), 0
            calls = (state.moves or state.expand()).calls
        if fitting.bit_count() > _FEW_NAMES:
            return None
        return Literals([named[index].text[depth:] for index in indexes(fitting)], calls)

    def skim(self, key: Key, data: bytes, start: int) -> tuple[State | None, int] | None:
        if key[0] == _NAME:
            _, progress, index, depth = key
            run = self.members.named[index].text[depth : depth + len(data) - start]
            fits = data.startswith(run, start)
            return self._name(progress, index, depth + len(run)) if fits else None, start + len(run)
        if key[0] != _NAMES:
            return None
        _, progress, fitting, read = key
        while start < len(data) and fitting & fitting - 1:
            fitting &= self.names_after(read).get(data[start], 0)
            read, start = read + data[start : start + 1], start + 1
        return self._among(progress, fitting, read), start

    def after_prefix(self, progress: Progress, fitting: int, read: bytes) -> State | None:
        """Where the start of a named key leads, if one of the `fitting` keys starts so."""
        return self._among(progress, fitting & self.names_after(read[:-1]).get(read[-1], 0), read)

    def _among(self, progress: Progress, fitting: int, read: bytes) -> State | None:
        if fitting & fitting - 1:
            self.cache.charge(self, len(self.members.named) // 8)
            return self.state((_NAMES, progress, fitting, read))
        if not fitting:
            return None
        index = lowest_index(fitting)
        self.cache.charge(self, 150 + len(self.members.named) // 5)
        return self._name(self.members.after_named(progress, index), index, len(read))

    def _name(self, progress: Progress, index: int, depth: int) -> State:
        is_whole = depth == len(self.members.named[index].text)
        return self.state(
            (_COLON, progress, index) if is_whole else (_NAME, progress, index, depth)
        )

    def names_after(self, read: bytes) -> dict[int, int]:
        """The named keys that begin so, by their next byte."""
        branches = self._branches.get(read)
        if branches is None:
            branches, texts = defaultdict(int), self._sorted_names
            for place in range(bisect_left(texts, (read, 0)), len(texts)):
                text, index = texts[place]
                if not text.startswith(read):
                    break
                branches[text[len(read)]] |= 1 << index
            self._branches[read] = branches
            self.cache.charge(self, 300 + len(branches) * (60 + len(texts) // 8))
        return branches

    @cached_property
    def _sorted_names(self) -> list[tuple[bytes, int]]:
        return sorted((one.text, index) for index, one in enumerate(self.members.named))

    def _unnamed_calls(self, progress: Progress) -> Calls:
        calls: Calls = []
        if progress.taken is not None:
            for slot in self._key_slots(progress):
                calls += scalar_calls(
                    slot.scalar, slot.taken, Continuation(slot.then), self._context
                )
            return calls
        for one in self.members.allowed_unnamed(progress):
            if after := self._after_key(progress, one, UNKNOWN):
                calls.append((one.rule, after))
        return calls

    def _key_slots(self, progress: Progress) -> list[KeySlot]:
        taken = progress.taken.candidates if progress.taken else ()
        return [
            KeySlot(
                Scalar(one.rule.start, self._syntax.key_closing),
                partial(self._after_key, progress, one),
                taken,
            )
            for one in self.members.allowed_unnamed(progress)
        ]

    def _after_key(self, progress: Progress, one: Unnamed, text: bytes) -> State | None:
        after = self.members.after_unnamed(progress, one, text)
        return after and self.state((_COLON, after, one))

    def _value(self, member: int | Unnamed) -> Value:
        return (self.members.named[member] if isinstance(member, int) else member).value

    def distance(self, key: Key) -> int:
        members, kind = self.members, key[0]
        if kind == _START:
            return self.length
        if kind == _BETWEEN:
            cost = members.cost(key[1])
            if key[2] is None:
                return self.length_with(cost) - self._syntax.has_brace
            return cost + self._syntax.close.min_length
        if kind == _NAME:
            left: int = len(members.named[key[2]].text) - key[3]
            return left + self.state((_COLON, key[1], key[2])).distance
        if kind == _NAMES:
            return self._by_nearest_name(key[1], key[2]) - len(key[3])
        if kind == _KEY:
            state, allowed = self.state(key), members.allowed(key[1])
            calls = (state.moves or state.expand()).calls
            ways = [rule.min_length + after.distance for rule, after in calls]
            return min([*ways, self._by_nearest_name(key[1], allowed) if allowed else NEVER])
        colon = self._syntax.colon.min_length if kind == _COLON else 0
        return colon + self._value(key[2]).length + self.state((_BETWEEN, *key[1:])).distance

    def _by_nearest_name(self, progress: Progress, among: int) -> int:
        index = self.members.nearest(progress, among)
        colon = self.state((_COLON, self.members.after_named(progress, index), index))
        return len(self.members.named[index].text) + colon.distance

    def names(self, key: Key) -> tuple[str, ...]:
        member = key[2] if key[0] in (_BETWEEN, _COLON, _VALUE) else None
        if member is None:
            return ("object",)
        return ("." + (self.members.named[member].name if isinstance(member, int) else "*"),)

    def likely_byte(self, key: Key) -> int | None:
        """Models mostly write every declared key, in the declared order."""
        kind, named = key[0], self.members.named
        if kind == _NAME:
            return int(named[key[2]].text[key[3]])
        if kind == _NAMES:
            return named[lowest_index(key[2])].text[len(key[3])]
        if kind == _KEY:
            allowed = self.members.allowed(key[1])
            return named[lowest_index(allowed)].text[0] if allowed else None
        if kind == _BETWEEN and self._syntax.has_brace:
            if not self.members.allowed(key[1]):
                return ord("}")
            return self._syntax.key_opening if key[2] is None else ord(",")
        return None

    @property
    def first_progress(self) -> Progress:
        return self.members.start._replace(taken=NOTHING_SEEN)

    @property
    def start_without_repeats(self) -> State:
        return self.state((_START, True))

    def cost(self, progress: Progress) -> int:
        return self.members.cost(progress)

    def length_with(self, cost: int) -> int:
        syntax = self._syntax
        if not cost:
            return syntax.has_brace + syntax.empty.min_length
        no_comma = syntax.next_key.min_length - syntax.first_key.min_length
        return syntax.has_brace + cost - no_comma + syntax.close.min_length

    def may_close(self, progress: Progress) -> bool:
        return self.members.may_close(progress)

    def next_members(self, progress: Progress, most: int) -> Iterator[NextMember]:
        members, inevitable = self.members, self.members.inevitable(progress)
        for index in indexes(members.allowed(progress)) if inevitable is None else [inevitable]:
            _, text, value = members.named[index]
            yield self._next_member(text, value, members.after_named(progress, index))
        for one in members.allowed_unnamed(progress) if inevitable is None else ():
            for text in shortest_texts(one.rule.start, most + members.examples_needed):
                if after := members.after_unnamed(progress, one, text):
                    yield self._next_member(text, one.value, after)

    def _next_member(self, key: bytes, value: Value, after: Progress) -> NextMember:
        return NextMember(
            key, self._syntax.overhead + len(key), value, self.cost(after), always(after)
        )

    def moves_and_slots(self, key: Key) -> tuple[Moves, Sequence[Slot | KeySlot]]:
        if key[0] != _VALUE:
            return self._marks_and_names(key), self._key_slots(key[1]) if key[0] == _KEY else ()
        after = self.state((_BETWEEN, key[1], key[2]))
        text = self.members.named[key[2]].text if isinstance(key[2], int) else None
        return Moves({}), [Slot(self._value(key[2]), always(after), key=text)]

    def inevitable_member(self, key: Key) -> State | None:
        index = self.members.inevitable(key[1]) if key[0] == _KEY else None
        if index is None:
            return None
        return self.state((_COLON, self.members.after_named(key[1], index), index))

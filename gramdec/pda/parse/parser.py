"""The pushdown automaton at work: positions, and the steps between them.

A position is an interned set of parses that remembers its successors, so a repeated step is one
look-up and going back is keeping a reference. Nothing here recurses on the input.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Set
from itertools import cycle
from typing import Any

from gramdec import limits
from gramdec.cache import SHARED
from gramdec.errors import LimitError
from gramdec.fuel import burn
from gramdec.pda.automaton import Automaton
from gramdec.pda.compose.boundary import BoundaryRule
from gramdec.pda.compose.labels import OPEN
from gramdec.pda.parse.descent import descend
from gramdec.pda.parse.frames import BOTTOM, UNGUARDED, Calls, Frame, Frames, Guards, Parse
from gramdec.pda.parse.openings import Openings
from gramdec.pda.rule import END, Rule, State


class _Released(frozenset[State]):
    """The guards of a reader past an embedded grammar's end, where earlier ones do not apply."""


# More contextual returns than this at once share frames after all, or they could double each time.
_MOST_APART = 64


class Position:
    """`parses` stand just after the last byte."""

    __slots__ = ("after_byte", "closure", "parses")

    def __init__(self, parses: frozenset[Parse]) -> None:
        self.parses = parses
        self.forget()

    def forget(self) -> None:
        self.closure: tuple[list[Parse], bool] | None = None
        self.after_byte: dict[int, Position] = {}

    @property
    def distance(self) -> int:
        """The fewest bytes to the end of a sentence, not counting what guards may add."""
        return min(state.distance + frame.distance for state, frame, _ in self.parses)


# Where a refused byte leads.
DEAD = Position(frozenset())


class Parser:
    """The positions of one automaton that texts have reached so far."""

    def __init__(self, automaton: Automaton) -> None:
        self.cache = automaton.cache
        self.labels = automaton.parts.labels
        self._releases = automaton.parts.has_guards
        self._has_boundaries = automaton.parts.has_boundaries
        # One of them is trimmed at each step.
        self._embedded_caches = cycle(automaton.parts.caches) if automaton.parts.caches else None
        self.frames = Frames(self.cache)
        self._openings = Openings(self.cache) if automaton.has_many_stacks else None
        self._positions: dict[frozenset[Parse], Position] = {}
        self._after_returns: dict[Frame, Position] = {}
        outermost = self.frames.frame(frozenset([(END, BOTTOM)]))
        self.start = self.position(frozenset([(automaton.start.start, outermost, UNGUARDED)]))

    def position(self, parses: frozenset[Parse]) -> Position:
        position = self._positions.get(parses)
        if position is None:
            position = self._positions[parses] = Position(parses)
            self.cache.charge(self, 600 + 150 * len(parses))
        return position

    def union(self, positions: Iterable[Position]) -> Position:
        parses = frozenset[Parse]().union(*(position.parses for position in positions))
        return self.position(parses) if parses else DEAD

    def finished(self) -> Position:
        """Complete, with nothing more to read."""
        return self.position(frozenset([(END, BOTTOM, UNGUARDED)]))

    def after_return(self, frame: Frame) -> Position:
        position = self._after_returns.get(frame)
        if position is None:
            # Rules with nothing left to do are passed over, so that more returns lead to one place.
            parses, todo, seen = [], [frame], {frame}
            for returning in todo:
                for state, below in returning.callers:
                    moves = state.moves or state.expand()
                    is_boundary = isinstance(state.rule, BoundaryRule)
                    if moves.edges or moves.calls or below is BOTTOM or is_boundary:
                        parses.append((state, below, UNGUARDED))
                    elif below not in seen:
                        seen.add(below)
                        todo.append(below)
            position = self._after_returns[frame] = self.position(frozenset(parses))
            self.cache.charge(self, 50)
        return position

    def step(self, position: Position, byte: int) -> Position:
        after = position.after_byte.get(byte)
        if after is None:
            self.trim()
            parses = _read(self.readers(position, {byte}), byte)
            after = self.position(frozenset(parses)) if parses else DEAD
            position.after_byte[byte] = after
        return after

    def steps(self, position: Position, wanted: Set[int]) -> list[tuple[int, Position]]:
        """`step` for many bytes at once. Those that are refused are left out."""
        known = position.after_byte
        if new := wanted - known.keys():
            readers = self.readers(position, new)
            for byte in new:
                parses = _read(readers, byte)
                known[byte] = self.position(frozenset(parses)) if parses else DEAD
            self.cache.charge(self, 40 * len(new))
        return [(byte, after) for byte in wanted if (after := known[byte]) is not DEAD]

    def feed(self, position: Position, data: bytes) -> tuple[Position, int]:
        """Read as much as the grammar allows: the position reached, and the bytes that it took."""
        offset = 0
        while offset < len(data):
            after, end = position.after_byte.get(data[offset]), offset + 1
            if after is None:
                after, end = self._skim(position, data, offset) or (None, end)
                after = after or self.step(position, data[offset])
            if after is DEAD:
                break
            position, offset = after, end
        return position, offset

    def _skim(self, position: Position, data: bytes, offset: int) -> tuple[Position, int] | None:
        """Take a whole run at once, where a counter would make a new state for each byte."""
        parses, ends = [], set()
        for state, frame, guards in position.parses:
            skimmed = None if guards else state.rule.skim(state.key, data, offset)
            if not (skimmed and skimmed[0]):
                return None
            parses.append((skimmed[0], frame, guards))
            ends.add(skimmed[1])
        return (self.position(frozenset(parses)), ends.pop()) if len(ends) == 1 else None

    def jump(self, position: Position, data: bytes) -> Position:
        """Read all of a short text or give DEAD, making no position for a byte inside a rule."""
        self.trim()
        if (arrived := descend(position.parses, data, self.frames)) is not None:
            return self.position(frozenset(arrived)) if arrived else DEAD
        if skimmed := self._skim(position, data, 0):
            position, data = skimmed[0], data[skimmed[1] :]
        parses: list[Parse] = []
        for byte in data:
            for state, _, _ in parses:
                moves = state.moves or state.expand()
                if moves.calls or moves.final:
                    position = self.position(frozenset(parses))
                    parses = []
                    break
            parses = _read(parses or self.readers(position, {byte}), byte)
            if not parses:
                return DEAD
        return self.position(frozenset(parses)) if parses else position

    def after_labels(self, position: Position, labels: Iterable[bytes]) -> dict[bytes, Position]:
        """Where each of these references to tokens leads. Those that are refused are left out."""
        readers = self.readers(position, {OPEN})
        parses = _read([parse for parse in readers if not parse[0].rule.reads_any_byte], OPEN)
        if not parses:
            return {}
        opened = self.position(frozenset(parses))
        steps = ((label, self.jump(opened, label[1:])) for label in labels)
        burn(5 * len(self.labels))
        return {label: after for label, after in steps if after is not DEAD}

    def readers(self, position: Position, wanted: Set[int] | None = None) -> list[Parse]:
        """The parses that can read a byte, after all calls and returns.

        Given the `wanted` bytes, those that can read none of them may be left out.
        """
        return (position.closure or self._close(position, wanted))[0]

    def is_complete(self, position: Position) -> bool:
        return (position.closure or self._close(position, frozenset()))[1]

    def trim(self) -> None:
        self.cache.trim()
        SHARED.trim()
        if self._embedded_caches:
            next(self._embedded_caches).trim()

    def forget(self) -> None:
        positions, self._positions = self._positions, {self.start.parses: self.start}
        self._after_returns = {}
        for position in list(positions.values()):
            position.forget()

    def _close(self, position: Position, wanted: Set[int] | None) -> tuple[list[Parse], bool]:
        if self._openings is None:
            wanted = None
        readers: list[Parse] = []
        # Parses under different guards see different futures, so they share no new frames.
        groups: dict[Guards, list[tuple[State, Any]]] = {}
        complete = False
        apart = len(position.parses) <= _MOST_APART or _returning(position) <= _MOST_APART
        for parse in position.parses:
            state, frame, guards = parse
            edges, calls, final, guard = state.moves or state.expand()
            if final and state.rule.contextual and apart:
                # What is expected next must not depend on other parses: a mask asks each apart.
                guards = guards | {guard} if guard else guards
                if self._releases or not (wanted and guard and _objects_to_all(guard, wanted)):
                    may_end = self._return_apart(frame, guards, readers, wanted)
                    complete |= may_end and _satisfied(guards)
            elif guard is not None:
                groups.setdefault(guards | {guard}, []).extend(frame.callers)
            elif calls or final:
                groups.setdefault(guards, []).append((state, frame))
                continue
            if edges:
                readers.append(parse)
        for guards, todo in groups.items():
            may_end = self._call_and_return(todo, guards, readers, wanted, apart)
            complete |= may_end and _satisfied(guards)
        if len(readers) > limits.LIVE_PARSES:
            raise _too_ambiguous()
        if wanted is None:
            self.cache.charge(self, 100 * len(readers))
            position.closure = readers, complete
        return readers, complete

    def _return_apart(
        self, frame: Frame, guards: Guards, readers: list[Parse], wanted: Set[int] | None
    ) -> bool:
        """Add to `readers` what follows this one return. True if the text may end."""
        after = self.after_return(frame)
        following, may_end = after.closure or self._close(after, wanted)
        if not self._has_boundaries:
            readers += [(state, below, guards) for state, below, _ in following]
            return may_end
        may_leave = _satisfied(guards)
        for state, below, watching in following:
            if not isinstance(watching, _Released):
                both = type(guards)(guards | watching) if watching else guards
                readers.append((state, below, both))
            elif may_leave:
                readers.append((state, below, watching))
        return may_end

    def _cross(
        self,
        boundary: BoundaryRule,
        frame: Frame,
        guards: Guards,
        readers: list[Parse],
        wanted: Set[int] | None,
    ) -> bool:
        """The same for a boundary's return."""
        if boundary.ends_guards:
            if not _satisfied(guards):
                return False
            guards = _Released()
        if boundary.guard:
            guards = type(guards)(guards | {boundary.guard})
        return self._return_apart(frame, guards, readers, wanted)

    def _call_and_return(
        self,
        todo: list[tuple[State, Any]],
        guards: Guards,
        readers: list[Parse],
        wanted: Set[int] | None,
        apart: bool,
    ) -> bool:
        """Add to `readers` all that `todo` leads to without reading. True if the text may end."""
        complete = False
        called: Calls = {}
        ready: list[tuple[State, Frame | Rule[Any]]] = []
        openings = self._openings
        passed_over: set[Rule[Any]] = set()
        seen = set()
        for item in todo:
            if item in seen:
                continue
            seen.add(item)
            state, frame = item
            edges, calls, final, _ = state.moves or state.expand()
            if edges:
                ready.append(item)
            for rule, resume in calls:
                if rule in called:
                    called[rule].append((resume, frame))
                elif wanted is None or not (openings and openings.skips(rule, wanted, passed_over)):
                    called[rule] = [(resume, frame)]
                    if not rule.contextual:
                        todo.append((rule.start, rule))
                if rule.nullable and not state.rule.passes_nullable_calls:
                    todo.append((resume, frame))
            # A rule called just now returns by being nullable, above.
            if final and isinstance(frame, Frame):
                owner = state.rule
                if isinstance(owner, BoundaryRule) and (apart or owner.ends_guards or owner.guard):
                    complete |= self._cross(owner, frame, guards, readers, wanted)
                else:
                    complete |= frame is BOTTOM
                    todo += frame.callers
                if len(seen) > limits.LIVE_PARSES:
                    raise _too_ambiguous()
        burn(2 * len(todo) + 4 * len(seen))
        frames: dict[Any, Any] = self.frames.resolve(called)
        readers += [(state, frames.get(frame, frame), guards) for state, frame in ready]
        beside: Collection[Rule[Any]] = passed_over.union(called) if passed_over else called
        readers += [(r.entry(beside), frames[r], guards) for r in called if r.contextual]
        return complete


def _too_ambiguous() -> LimitError:
    message = f"over {limits.LIVE_PARSES:,} parses at once (limit LIVE_PARSES)"
    return LimitError(f"the grammar is too ambiguous: {message}")


def _returning(position: Position) -> int:
    return sum((state.moves or state.expand()).final for state, _, _ in position.parses)


def _objects_to_all(guard: State, wanted: Set[int]) -> bool:
    edges = (guard.moves or guard.expand()).edges
    return all((to := edges.get(byte)) and (to.moves or to.expand()).final for byte in wanted)


def _satisfied(guards: Guards) -> bool:
    return not any(guard.rule.awaits_text(guard.key) for guard in guards)


def _read(readers: list[Parse], byte: int) -> list[Parse]:
    parses = []
    for state, frame, guards in readers:
        target = (state.moves or state.expand()).edges.get(byte)
        if target is None:
            continue
        if not guards:
            parses.append((target, frame, UNGUARDED))
            continue
        if byte == OPEN and not _satisfied(guards):  # To a guard, a token ends the text.
            continue
        watching = [g for guard in guards if (g := (guard.moves or guard.expand()).edges.get(byte))]
        if not any((guard.moves or guard.expand()).final for guard in watching):
            parses.append((target, frame, frozenset(watching)))
    return parses

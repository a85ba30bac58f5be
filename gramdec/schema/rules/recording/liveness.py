"""Keeps a value from a dead end where all that is left is to repeat an earlier one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from gramdec.cache import Cache
from gramdec.fuel import burn
from gramdec.pda.rule import TAIL, Key, Moves, Rule, State
from gramdec.schema.rules.recording.leaves import Candidates


class Continuation(NamedTuple):
    """What a recording rule needs to know of its surroundings.

    Such a rule is tail-called, and goes on in the state `then(what it read)` instead of returning.
    That state may only call. It is None if an item would repeat an earlier one.
    """

    then: Callable[[bytes], State | None]
    candidates: Candidates = ()
    # Equal wherever the same can follow.
    place: Hashable = None
    names: tuple[str, ...] = ()


class Liveness:
    """Which states can finish, for a whole schema."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.forget()

    def forget(self) -> None:
        self._known: dict[Hashable, bool] = {}
        self._places: dict[Hashable, object] = {}

    def place(self, description: Hashable) -> object:
        """One object for each description, so that nested places cost nothing to compare."""
        self._cache.charge(self, 200)
        return self._places.setdefault(description, object())

    def can_finish(self, start: State) -> bool:
        """Searches depth first for a state without candidates. They are finite, so it ends."""
        known = self._known
        path: list[Hashable] = []
        ways: list[Iterator[State]] = [iter([start])]
        while ways:
            burn(20)
            state = next(ways[-1], None)
            if state is None:
                ways.pop()
                if path:
                    known[path.pop()] = False
                continue
            signature = _signature(state)
            if signature is None or known.get(signature):
                known.update(dict.fromkeys(path, True))
                return True
            if signature not in known:
                assert isinstance(state.rule, PrunedRule)
                self._cache.charge(self, 300)
                path.append(signature)
                following = state.rule.ways_to_search(state.key)
                ways.append(iter(sorted(following, key=lambda way: _signature(way) is not None)))
        return False

    def live_calls(self, calls: list[tuple[Rule[Any], State]]) -> list[tuple[Rule[Any], State]]:
        return [call for call in calls if self.can_finish(_going_on(*call))]


class PrunedRule(Rule[Key]):
    """Subclasses give their moves as if nothing could repeat; dead ends are then dropped."""

    nullable = False

    def __init__(self, start: Key, liveness: Liveness, cache: Cache) -> None:
        super().__init__(start, cache)
        self._liveness = liveness

    def tentative_moves(self, key: Key) -> Moves:
        raise NotImplementedError

    def signature(self, key: Key) -> Hashable | None:
        """Equal for states with the same future. None for one without candidates."""
        raise NotImplementedError

    def ways_to_search(self, key: Key) -> list[State]:
        moves = self.tentative_moves(key)
        return [*moves.edges.values(), *(_going_on(*call) for call in moves.calls)]

    def expand(self, key: Key) -> Moves:
        moves, liveness = self.tentative_moves(key), self._liveness
        edges = {byte: state for byte, state in moves.edges.items() if liveness.can_finish(state)}
        return Moves(edges, liveness.live_calls(list(moves.calls)))


def _going_on(rule: Rule[Any], resume: State) -> State:
    """Any call but a tail call is to punctuation or to trailing zeros."""
    return rule.start if resume is TAIL else resume


def _signature(state: State) -> Hashable | None:
    return state.rule.signature(state.key) if isinstance(state.rule, PrunedRule) else None

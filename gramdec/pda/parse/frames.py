"""The shared stack. A frame is everyone who called one rule at one position.

Frames are immutable and interned, so equal callers give the same frame and ambiguous parses meet.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import count
from typing import Any

from gramdec.cache import Cache
from gramdec.pda.rule import TAIL, Rule, State

_serials = count()


class Frame:
    """The places to resume in when a rule returns, each with the frame under it."""

    __slots__ = ("_way_out", "callers", "serial")

    def __init__(self, callers: frozenset[Caller]) -> None:
        self.callers = callers
        self.serial = next(_serials)
        self._way_out: tuple[int, Caller | None] | None = None if callers else (0, None)

    @property
    def distance(self) -> int:
        """The fewest bytes from this frame's return to the end of a sentence."""
        return (self._way_out or self._find_way_out())[0]

    @property
    def nearest_caller(self) -> Caller | None:
        """The caller on that shortest way. Following these never loops."""
        return (self._way_out or self._find_way_out())[1]

    def _find_way_out(self) -> tuple[int, Caller | None]:
        unknown, seen = [self], {self}
        for frame in unknown:
            for _, below in frame.callers:
                if below._way_out is None and below not in seen:
                    seen.add(below)
                    unknown.append(below)
        # Oldest first settles all but left-recursive cycles in one pass.
        unknown.sort(key=lambda frame: frame.serial)
        best: dict[Frame, tuple[int, Caller | None]] = {}
        improved = True
        while improved:
            improved = False
            for frame in unknown:
                for state, below in frame.callers:
                    if rest := below._way_out or best.get(below):
                        distance = state.distance + rest[0]
                        if frame not in best or distance < best[frame][0]:
                            best[frame] = distance, (state, below)
                            improved = True
        for frame, way_out in best.items():
            frame._way_out = way_out
        return best[self]


Caller = tuple[State, Frame]
Guards = frozenset[State]
# One live parse: where it is in a rule, the stack under it, and the guards that still watch it.
Parse = tuple[State, Frame, Guards]
# While a position's calls are being gathered, a rule stands in for the frame that it will get.
Calls = dict[Rule[Any], list[tuple[State, Frame | Rule[Any]]]]

BOTTOM = Frame(frozenset())
UNGUARDED: Guards = frozenset()


class Frames:
    """Interns the frames of one parser."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._frames: dict[frozenset[Caller], Frame] = {}
        self._cycles: dict[Hashable, dict[Rule[Any], Frame]] = {}

    def frame(self, callers: frozenset[Caller]) -> Frame:
        frame = self._frames.get(callers)
        if frame is None:
            frame = self._frames[callers] = Frame(callers)
            self._cache.charge(self, 400 + 100 * len(callers))
        return frame

    def resolve(self, calls: Calls) -> dict[Rule[Any], Frame]:
        """The frame of each rule that was called at one position."""
        frames: dict[Rule[Any], Frame] = {}
        waiting: dict[Rule[Any], list[Rule[Any]]] = {}
        todo = list(calls)
        for rule in todo:
            known: list[Caller] = []
            for state, below in calls[rule]:
                frame = below if isinstance(below, Frame) else frames.get(below)
                if frame is None:
                    assert isinstance(below, Rule)
                    waiting.setdefault(below, []).append(rule)
                    break
                known += frame.callers if state is TAIL else [(state, frame)]
            else:
                frames[rule] = self.frame(frozenset(known))
                todo += waiting.pop(rule, ())
        if waiting:
            frames |= self._cycle({r: c for r, c in calls.items() if r not in frames}, frames)
        return frames

    def _cycle(self, calls: Calls, outer: dict[Any, Frame]) -> dict[Rule[Any], Frame]:
        """Left recursion: frames that are below each other are interned together."""
        links: set[tuple[Rule[Any], State, Frame | Rule[Any]]] = set()
        for rule, callers in calls.items():
            for state, below in callers:
                below = outer.get(below, below)
                if state is TAIL and isinstance(below, Frame):
                    links.update((rule, *caller) for caller in below.callers)
                else:
                    links.add((rule, state, below))
        # How these rules call each other is the same wherever they are called together.
        key = frozenset(calls), frozenset([link for link in links if isinstance(link[2], Frame)])
        frames = self._cycles.get(key)
        if frames is None:
            # Any callers will do until the real ones, which need these frames, are known.
            frames = {rule: Frame(frozenset([(TAIL, BOTTOM)])) for rule in calls}
            resolved: dict[Rule[Any], list[Caller]] = {rule: [] for rule in calls}
            for rule, state, below in links:
                resolved[rule].append((state, below if isinstance(below, Frame) else frames[below]))
            for rule, frame in frames.items():
                frame.callers = frozenset(resolved[rule])
            self._cycles[key] = frames
            self._cache.charge(self, 400 * len(frames) + 250 * len(links))
        return frames

    def forget(self) -> None:
        self._frames, self._cycles = {}, {}

"""One run as a timeline: its steps, the selected one, and whether to move on.

Recorded and live steps are alike. The model is asked only for a step that nobody has yet.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gramdec.engine.trace.records import Candidate, Detail, Setup


@dataclass(frozen=True)
class Pick:
    """A candidate that the user chose in place of a step."""

    candidate: Candidate
    instead_of: Detail


class Run:
    """The steps are only ever appended to: a rerun or a branch is another `Run`."""

    def __init__(
        self,
        setup: Setup,
        on_change: Callable[[], None],
        *,
        origin: str = "from the start",
        steps: Sequence[Detail] = (),
        pick: Pick | None = None,
    ) -> None:
        self.setup = setup
        # How it came about, in words, and the run that was shown then.
        self.origin = origin
        self.parent: Run | None = None
        self.steps = list(steps)
        self.cursor = len(self.steps) - 1
        # Steps that the model has made and that nobody has asked for yet.
        self.ahead: deque[Detail] = deque()
        # What the next step must take.
        self.pick = pick
        # A trace's model is only a label, and is never loaded unasked.
        self.is_recorded = False
        self.activity = ""
        self.failure = ""
        # Something about the run that its steps do not show.
        self.remark = ""
        self._goal: float = self.cursor
        self._on_change = on_change

    @property
    def selected(self) -> Detail | None:
        return self.steps[self.cursor] if self.steps else None

    @property
    def text(self) -> str:
        return "".join(step.text for step in self.steps)

    @property
    def is_empty(self) -> bool:
        return not self.steps and not self.has_picks

    @property
    def is_unconstrained(self) -> bool:
        return self.setup.options.get("strategy") == "observe"

    @property
    def has_picks(self) -> bool:
        steps = *self.steps, *self.ahead
        return self.pick is not None or any(step.how == "picked" for step in steps)

    @property
    def is_moving(self) -> bool:
        return self._goal > self.cursor

    @property
    def is_finished(self) -> bool:
        return bool(self.steps and self.steps[-1].finish_reason)

    @property
    def is_at_last_step(self) -> bool:
        return self.cursor == len(self.steps) - 1

    def select(self, index: int) -> None:
        self.cursor = min(max(index, 0), len(self.steps) - 1)
        self.pause()

    def pause(self) -> None:
        self._aim(self.cursor)

    def play(self) -> None:
        self._aim(math.inf)

    def step_forward(self) -> None:
        if self.is_at_last_step:
            self._aim((self.cursor if self._goal == math.inf else self._goal) + 1)
        else:
            self.select(self.cursor + 1)

    def replay_step(self) -> None:
        """Move on by a step that is there already."""
        self.cursor += 1
        self._aim(self._goal)

    def offer(self, step: Detail) -> None:
        is_overruled = self.pick and step.token != self.pick.candidate.token
        if is_overruled:
            self.remark = "The token limit leaves no room for your pick, so it was overruled."
        self.ahead.append(step)
        self.pick, self.activity = None, ""
        self._aim(self._goal)

    def report(self, activity: str) -> None:
        self.activity = activity
        self._on_change()

    def fail(self, reason: str) -> None:
        """The reason stands until the run is tried again."""
        self.failure, self.activity = reason, ""
        self.pause()

    def _aim(self, goal: float) -> None:
        if goal >= len(self.steps):
            self.failure = ""
        while self.ahead and goal > self.cursor and self.is_at_last_step:
            self.steps.append(self.ahead.popleft())
            self.cursor += 1
        self._goal = self.cursor if self.is_finished and self.is_at_last_step else goal
        self._on_change()

"""What the scheduler works on: a sequence of tokens, and the job that carries it through."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import mlx.core as mx

from gramdec.engine.caches.model_cache import ModelCache
from gramdec.engine.results import Stats
from gramdec.fuel import Fuel


class Guess(NamedTuple):
    """A token of a draft, and the chance that it and all before it are right."""

    token: int
    chance: float


@dataclass
class Experience:
    """What a scheduler's sequences have learnt of its model, and pass on to later ones."""

    width: int | None = None  # Of the logits, once there have been any.
    chances: dict[Hashable, float] = field(default_factory=dict)
    habits: dict[Hashable, Any] = field(default_factory=dict)


class Proposal(Protocol):
    """Lazy work on a pass's logits."""

    @property
    def arrays(self) -> list[mx.array]:
        """All that `settle` will read, so that the device is waited for once."""

    @property
    def next_token(self) -> mx.array | None:
        """The token that is likely to be taken, if it is worth feeding before it is checked."""


class Sequence(Protocol):
    """Offers the tokens that it would feed next, and takes their logits. It holds no model."""

    @property
    def history(self) -> list[int]:
        """The prompt, then every token taken. It only grows."""

    @property
    def stats(self) -> Stats: ...

    @property
    def is_over(self) -> bool: ...

    def draft(self, experience: Experience) -> list[Guess]: ...

    def propose(self, logits: mx.array, draft: list[int]) -> Proposal:
        """`logits` has a row for the end of the history, and one for each token of the draft."""

    def settle(self, proposal: Any) -> Iterator[Any]:
        """Take tokens as far as the draft was right, and give what the caller is told."""


class Progress(NamedTuple):
    """How many of a long prompt's tokens have been read."""

    done: int
    total: int


class Ended(NamedTuple):
    """The last that a job's caller is told."""

    error: BaseException | None = None


@dataclass(eq=False)
class Job:
    """A sequence on its way through a scheduler: how it is run, and who hears of it."""

    sequence: Sequence
    # With this the model sees the very passes that mlx-lm would feed it, and so rounds alike.
    is_exact: bool = False
    fuel: Fuel | None = None
    # Whether the caller is told of progress and steps, or only of the end.
    is_streamed: bool = True
    # A finished job that `hands_on` its cache, and whose history begins this one's.
    parent: Job | None = None
    hands_on: bool = False
    is_stored: bool = True
    # Work that may save time later, in steps of about a millisecond.
    warming: Iterator[None] | None = None

    # Called on the scheduler's thread.
    tell: Callable[[Job, Any], None] = field(init=False)
    is_cancelled: bool = field(default=False, init=False)
    has_ended: bool = field(default=False, init=False)
    # While it is in no batch.
    cache: ModelCache | None = field(default=None, init=False)
    # After a pass has failed under it, a job is tried once more with the model to itself.
    is_retried: bool = field(default=False, init=False)

    def burning(self) -> AbstractContextManager[None]:
        return self.fuel.burning() if self.fuel else nullcontext()

    def report(self, *events: Any) -> None:
        for event in events if self.is_streamed else ():
            self.tell(self, event)

    def end(self, error: BaseException | None = None) -> None:
        if not self.has_ended:
            self.has_ended, self.parent = True, None
            if error or not self.hands_on:
                self.cache = None
            self.tell(self, Ended(error))

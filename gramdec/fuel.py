"""A cap on the work that one grammar may cause, which cannot be known in advance.

Work is counted where states are built, in steps of about a microsecond, and never read from a
clock. Only finished states are published, so running out leaves every cache sound.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gramdec import limits
from gramdec.errors import LimitError

STEPS_A_SECOND = 1_000_000

_burning: ContextVar["Fuel | None"] = ContextVar("fuel", default=None)


class _OutOfFuel(BaseException):
    """Not an `Exception`, so that no handler on the way takes it for an error of its own."""


class Fuel:
    """The steps left to one request: `GRAMMAR_SECONDS` worth at first."""

    def __init__(self) -> None:
        self.left = self._capacity = int(limits.GRAMMAR_SECONDS * STEPS_A_SECOND)

    def add_token(self) -> None:
        """Savings are capped, so that a long answer earns no long stall."""
        earned = int(limits.GRAMMAR_SECONDS_A_TOKEN * STEPS_A_SECOND)
        self.left = min(self.left + earned, self._capacity)

    @contextmanager
    def burning(self) -> Iterator[None]:
        """Count this thread's or task's grammar work, and raise `LimitError` if it is too much."""
        outer = _burning.set(self)
        try:
            yield
        except _OutOfFuel:
            raise LimitError(
                f"the constraint takes over {limits.GRAMMAR_SECONDS:g} s of work"
                " (limit GRAMMAR_SECONDS)"
            ) from None
        finally:
            _burning.reset(outer)


def burn(steps: int) -> None:
    """Count work against the fuel that is burning, if any is."""
    if (fuel := _burning.get()) is not None:
        fuel.left -= steps
        if fuel.left < 0:
            raise _OutOfFuel

"""A cap on the processor time of one request's grammar work, which cannot be known in advance.

Threads cannot be killed, so a trace function looks at the clock as functions are entered, and
raises. The engine publishes only what it has finished building, so its caches stay sound.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from types import FrameType

from gramdec import limits
from gramdec.errors import LimitError

_CALLS_BETWEEN_LOOKS = 500


class _Spent(BaseException):
    """Not an `Exception`, so that no handler on the way takes it for an error of its own."""


class Allowance:
    def __init__(self) -> None:
        self._seconds = limits.GRAMMAR_SECONDS

    def add_token(self) -> None:
        """Savings are capped, so that a long answer earns no long stall."""
        self._seconds = min(self._seconds + limits.GRAMMAR_SECONDS_A_TOKEN, limits.GRAMMAR_SECONDS)

    @contextmanager
    def spending(self) -> Iterator[None]:
        deadline = time.thread_time() + self._seconds
        calls = count(1)

        def look(frame: FrameType, event: str, argument: object) -> None:
            if next(calls) % _CALLS_BETWEEN_LOOKS == 0 and time.thread_time() > deadline:
                raise _Spent

        earlier = sys.gettrace()
        sys.settrace(look)
        try:
            yield
        except _Spent:
            raise _too_costly() from None
        finally:
            sys.settrace(earlier)
            self._seconds = deadline - time.thread_time()
        if self._seconds < 0:
            raise _too_costly()


def _too_costly() -> LimitError:
    return LimitError(
        f"the constraint takes over {limits.GRAMMAR_SECONDS:g} s of work (limit GRAMMAR_SECONDS)"
    )

"""Puts the host to use while it waits for the device.

MLX's `async_eval` blocks until most of a pass is done, but lets go of the interpreter. So the work
is done on a second thread, and only for as long as the wait lasts.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from gramdec.engine.scheduling.jobs import Job
from gramdec.fuel import Fuel


@contextmanager
def warming(jobs: Iterable[Job]) -> Iterator[None]:
    """Around a wait: builds the states and masks that these jobs' grammars are about to need."""
    cold = [job for job in jobs if job.warming]
    if not cold:
        yield
        return
    is_over = threading.Event()
    thread = threading.Thread(target=_warm, args=(cold, is_over), name="gramdec warming")
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _warm(jobs: list[Job], is_over: threading.Event) -> None:
    for job in jobs:
        # Guesswork burns none of the request's fuel. A real step meets any error again.
        with suppress(Exception), Fuel().burning():
            for _ in job.warming or ():
                if is_over.is_set():
                    return
        job.warming = None

"""Slow work, kept off the screen's thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

Value = TypeVar("Value")


class Background:
    """One thread that does jobs in order. Unlike an executor's, it never holds up the exit."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    async def run(self, job: Callable[[], Value]) -> Value:
        """If the caller is cancelled before the job has begun, the job is dropped."""
        future: Future[Value] = Future()
        self._jobs.put((job, future))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)


def from_any_thread(function: Callable[[Value], None]) -> Callable[[Value], None]:
    """Calls to the result are handed to this thread, with the context that Textual needs."""
    loop, context = asyncio.get_running_loop(), copy_context()

    def hand_over(value: Value) -> None:
        loop.call_soon_threadsafe(function, value, context=context)

    return hand_over


# MLX's lazy arrays and random state belong to one thread.
MODEL_THREAD = Background("model")
# Compiling and typing by hand must not queue behind a forward pass.
GRAMMAR_THREAD = Background("grammar")

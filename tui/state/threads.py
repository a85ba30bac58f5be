"""Slow work, kept off the screen's thread. A thread starts with its first job."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class JobQueue:
    """One thread that does jobs in order."""

    def __init__(self, name: str) -> None:
        self._executor = ThreadPoolExecutor(1, name)

    async def run(
        self, job: Callable[Arguments, Value], *args: Arguments.args, **keywords: Arguments.kwargs
    ) -> Value:
        """If the caller is cancelled before the job has begun, the job is dropped."""
        return await asyncio.wrap_future(self._executor.submit(job, *args, **keywords))


def from_any_thread(function: Callable[[Value], Any]) -> Callable[[Value], Any]:
    """Calls to the result are handed to this thread, with the context that Textual needs."""
    loop, context = asyncio.get_running_loop(), copy_context()
    return lambda value: loop.call_soon_threadsafe(function, value, context=context)


MODEL_JOBS = JobQueue("model")
# Checking a grammar must not queue behind a forward pass.
GRAMMAR_JOBS = JobQueue("grammar")

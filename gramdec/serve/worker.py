"""The one thread that touches MLX. It loads the model and batches whatever jobs there are."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Self

import mlx.core as mx
from mlx_lm.generate import wired_limit

from gramdec.decode.batcher import Batcher, make_batcher
from gramdec.decode.generation import Generation
from gramdec.decode.records import Step
from gramdec.serve.errors import ApiError
from gramdec.serve.jobs import Job, JobMaker


class Worker:
    """A context manager: entering waits for the model, and leaving for the current pass."""

    def __init__(self, load: Callable[[], tuple[Any, Any]], batch_size: int) -> None:
        self._waiting: SimpleQueue[Job | None] = SimpleQueue()
        self._running: dict[Generation, Job] = {}
        self._is_stopping = False
        self._ready: Future[JobMaker] = Future()
        self._thread = threading.Thread(target=self._run, args=(load, batch_size), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self.jobs = self._ready.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopping = True
        self._waiting.put(None)
        self._thread.join()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def running(self) -> int:
        return len(self._running)

    def submit(self, job: Job) -> None:
        self._waiting.put(job)

    def _run(self, load: Callable[[], tuple[Any, Any]], batch_size: int) -> None:
        try:
            self._serve(load, batch_size)
        finally:
            mx.clear_streams()  # Left to the thread's end, this races with the interpreter's.

    def _serve(self, load: Callable[[], tuple[Any, Any]], batch_size: int) -> None:
        try:
            model, tokenizer = load()
            batcher = make_batcher(model, batch_size)
            self._ready.set_result(JobMaker(model, tokenizer))
        except Exception as error:
            self._ready.set_exception(error)
            return
        with wired_limit(model):
            while not self._is_stopping:
                self._turn(batcher)

    def _turn(self, batcher: Batcher) -> None:
        for job in [job for job in self._running.values() if job.is_abandoned]:
            batcher.remove(job.generation)
            del self._running[job.generation]
        # One newcomer a turn, so that a crowd of prompts does not stall the running streams.
        if not batcher or (len(batcher) < batcher.size and not self._waiting.empty()):
            self._admit(batcher, self._waiting.get())
        if batcher:
            for generation, outcome in batcher.step().items():
                self._report(batcher, self._running[generation], outcome)

    def _admit(self, batcher: Batcher, job: Job | None) -> None:
        if job is None or job.is_abandoned:
            return

        def stop_if_unwanted(done: int, total: int) -> None:
            if job.is_abandoned or self._is_stopping:
                raise ApiError("the request was given up", status=503)

        try:
            batcher.add(job.generation, stop_if_unwanted)
        except Exception as error:
            job.deliver(ApiError.of(error))
        else:
            self._running[job.generation] = job

    def _report(self, batcher: Batcher, job: Job, outcome: Step | Exception) -> None:
        try:
            if isinstance(outcome, Exception):
                raise outcome
            news = job.answer.follow(job.generation, outcome)
        except Exception as error:
            job.deliver(ApiError.of(error))
        else:
            job.deliver(news)
            if news.finish_reason is None:
                return
        del self._running[job.generation]
        if isinstance(outcome, Step) and outcome.result is None:  # Ended by a stop string.
            batcher.remove(job.generation)

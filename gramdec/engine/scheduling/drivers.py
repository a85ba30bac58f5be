"""Who turns the scheduler: a thread of its own, or the caller's."""

import asyncio
import atexit
import threading
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import mlx.core as mx

from gramdec.engine.scheduling.jobs import Ended, Job
from gramdec.engine.scheduling.scheduler import Scheduler
from gramdec.errors import GramdecError

# A job, and what it reports: `Progress`, its sequence's steps, and last of all `Ended`.
Report = tuple[Job, Any]

# MLX keeps a thread for each CPU stream for good, so a closed engine leaves its stream to the next.
_spare_streams: list[mx.Stream] = []


class Driver:
    """Runs passes on the caller's thread, while it waits. Nothing then depends on timing."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.is_closed = False

    def run(self, jobs: Iterable[Job]) -> Generator[Report, None, None]:
        """Reports as they come. Jobs are drawn as room comes free; closing cancels those begun."""
        reports: SimpleQueue[Report] = SimpleQueue()
        unstarted, begun = iter(jobs), set[Job]()
        # Some wait their turn, so that a free row is filled by the very next pass.
        most = self.scheduler.batch_size * 5 // 4
        try:
            while True:
                fresh = list(islice(unstarted, most - len(begun)))
                for job in fresh:
                    job.tell = lambda *report: reports.put(report)
                begun.update(fresh)
                if fresh:
                    self._submit(fresh)
                if not begun:
                    return
                job, event = self._next(reports)
                if isinstance(event, Ended):
                    begun.remove(job)
                yield job, event
        finally:
            self._cancel(begun)

    async def run_async(self, job: Job) -> AsyncGenerator[Any, None]:
        """One job's reports. Closing it, or cancelling its task, cancels the job."""
        for _, event in self.run([job]):
            yield event
            await asyncio.sleep(0)

    def stop(self) -> None:
        """Takes no more jobs. The collector calls this on any thread, so it waits for nothing."""
        self.is_closed = True

    def close(self) -> None:
        self.is_closed = True
        self.scheduler.abort(_closed())
        self.scheduler.store.clear()

    def _submit(self, jobs: list[Job]) -> None:
        if self.is_closed:
            raise _closed()
        for job in jobs:
            self.scheduler.add(job)

    def _next(self, reports: SimpleQueue[Report]) -> Report:
        try:
            while reports.empty():
                self.scheduler.step()
        except BaseException as error:  # Ctrl-C may leave a pass half done.
            self.scheduler.abort(error)
            raise
        return reports.get()

    def _cancel(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            job.is_cancelled = True
        running = self.scheduler.running
        if running and all(job.is_cancelled for job in running):
            self.scheduler.step()  # It runs no pass, but gives their memory back.


class ThreadedDriver(Driver):
    """Lazy MLX arrays do not cross threads, so one thread runs the passes of all callers."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._arrivals: SimpleQueue[list[Job] | None] = SimpleQueue()
        self._lock = threading.RLock()
        self._thread = threading.Thread(target=self._work, name="gramdec engine", daemon=True)

    async def run_async(self, job: Job) -> AsyncGenerator[Any, None]:
        events: asyncio.Queue[Any] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def tell(job: Job, event: Any) -> None:
            with suppress(RuntimeError):  # The caller's loop has closed.
                loop.call_soon_threadsafe(events.put_nowait, event)

        job.tell = tell
        try:
            self._submit([job])
            while not isinstance(event := await events.get(), Ended):
                yield event
            yield event
        finally:
            job.is_cancelled = True

    def stop(self) -> None:
        self.is_closed = True
        self._arrivals.put(None)

    def close(self) -> None:
        """Waits for the pass under way."""
        with self._lock:
            self.stop()
        if self._thread.is_alive() and threading.current_thread() is not self._thread:
            self._thread.join()

    def _submit(self, jobs: list[Job]) -> None:
        with self._lock:
            if self.is_closed:
                raise _closed()
            self._arrivals.put(jobs)
            if self._thread.ident is None:
                atexit.register(self.close)  # Python must not shut down in the midst of a pass.
                self._thread.start()

    def _next(self, reports: SimpleQueue[Report]) -> Report:
        return reports.get()

    def _cancel(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            job.is_cancelled = True

    def _work(self) -> None:
        try:
            stream = _spare_streams.pop()
        except IndexError:
            stream = mx.new_thread_unsafe_stream(mx.Device(mx.cpu))
        mx.set_default_stream(stream)
        while self._take_arrivals():
            try:
                self.scheduler.step()
            except BaseException as error:  # No caller may be left waiting.
                self.scheduler.abort(error)
        super().close()
        mx.synchronize(stream)
        mx.clear_streams()
        _spare_streams.append(stream)
        atexit.unregister(self.close)

    def _take_arrivals(self) -> bool:
        """False once closed."""
        with suppress(Empty):
            while jobs := self._arrivals.get(block=self.scheduler.is_idle):
                for job in jobs:
                    self.scheduler.add(job)
            return False
        return True


def _closed() -> GramdecError:
    return GramdecError("the engine is closed")

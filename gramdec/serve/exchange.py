"""Requests over HTTP, each from its body to its last byte or to the moment its client hangs up."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import TypeVar

import fastapi
from fastapi.responses import Response, StreamingResponse
from starlette.requests import ClientDisconnect

from gramdec import limits
from gramdec.engine.answer.answer import Answer
from gramdec.engine.engine import Engine, driver_of
from gramdec.engine.results import Step
from gramdec.engine.running import stream_async
from gramdec.serve.errors import ApiError, log
from gramdec.serve.preparation import Preparer
from gramdec.serve.query import Json, Query
from gramdec.serve.reply import Reply, Usage
from gramdec.serve.steps import StepReader
from gramdec.text import printable

Value = TypeVar("Value")

DROPPED_HEADER = "Gramdec-Dropped-Keywords"

# Enough that a few costly grammars leave room for the cheap ones.
_PREPARING_THREADS = 8
# While a call is held back, a stream would otherwise look dead to a proxy.
_SECONDS_OF_SILENCE = 10
_LONGEST_HEADER = 3000


class Exchanges:
    """The open requests. Each holds a place for each of its answers."""

    def __init__(self, engine: Engine, default_max_tokens: int) -> None:
        self._engine = engine
        self._preparer = Preparer(engine, default_max_tokens)
        self._threads = ThreadPoolExecutor(_PREPARING_THREADS)
        self._places: dict[asyncio.Task[None], int] = {}

    def __len__(self) -> int:
        return sum(self._places.values())

    def give_up(self) -> None:
        for watch in self._places:
            watch.cancel()

    async def count_tokens(self, http: fastapi.Request, query: Query) -> int:
        return await self._off_loop(self._preparer.count_tokens, query, self._admit(http, query))

    async def answer(
        self, http: fastapi.Request, query: Query, reply: Reply, is_streamed: bool
    ) -> Response:
        watch = self._admit(http, query)
        prepared = await self._off_loop(self._preparer.prepare, query, watch)
        headers = _report_dropped(prepared.dropped)
        run = _Run(self._engine, query, prepared.answers, watch)
        chunks = run.chunks(reply)
        # Until the first token, a failure can still have its own status.
        first = await anext(chunks)
        if is_streamed:
            headers["Cache-Control"] = "no-cache"
            frames = _frames(reply, first, chunks)
            return StreamingResponse(frames, headers=headers, media_type="text/event-stream")
        async for _ in chunks:
            pass
        return json_response(reply.whole(), headers=headers)

    def _admit(self, http: fastapi.Request, query: Query) -> asyncio.Task[None]:
        """A task that ends when the request is over, for whatever reason."""
        if len(self) + query.answers > limits.REQUESTS:
            message = f"{len(self)} answers are open (limit REQUESTS); try again soon"
            raise ApiError(message, status=429, code="rate_limit_exceeded")
        watch = asyncio.create_task(_until_over(http))
        self._places[watch] = query.answers
        watch.add_done_callback(self._places.pop)
        return watch

    async def _off_loop(
        self, work: Callable[[Query], Value], query: Query, watch: asyncio.Task[None]
    ) -> Value:
        future = asyncio.get_running_loop().run_in_executor(self._threads, work, query)
        await asyncio.wait((future, watch), return_when=asyncio.FIRST_COMPLETED)
        if watch.done():
            future.cancel()
            raise _given_up()
        return future.result()


class _Run:
    """A request's answers on the engine, until they are finished or `watch` ends."""

    def __init__(
        self, engine: Engine, query: Query, answers: list[Answer], watch: asyncio.Task[None]
    ) -> None:
        self._driver = driver_of(engine)
        self._prompt_stats = [answer.stats for answer in answers[:: query.samples]]
        self._readers = [StepReader(query, answer.request) for answer in answers]
        self._steps: asyncio.Queue[tuple[int, Step] | Exception] = asyncio.Queue()
        self._tasks = [asyncio.create_task(self._follow(*pair)) for pair in enumerate(answers)]
        watch.add_done_callback(self._abandon)

    async def chunks(self, reply: Reply) -> AsyncIterator[list[Json]]:
        """Those of each step, which may be none."""
        index, step = await self._next()
        chunks = list(reply.start(self._usage()))
        while True:
            reader = self._readers[index]
            if not reader.is_over:
                for event in reader.read(step):
                    chunks += reply.add(index, event)
            if reader.is_over:
                self._tasks[index].cancel()
                if all(reader.is_over for reader in self._readers):
                    break
            yield chunks
            chunks, (index, step) = [], await self._next()
        yield [*chunks, *reply.end(self._usage())]

    async def _follow(self, index: int, answer: Answer) -> None:
        try:
            async with aclosing(stream_async(self._driver, answer.job())) as reports:
                async for report in reports:
                    if isinstance(report, Step):
                        self._steps.put_nowait((index, report))
        except Exception as error:
            self._steps.put_nowait(error)

    def _abandon(self, watch: asyncio.Task[None]) -> None:
        self._steps.put_nowait(_given_up())
        for task in self._tasks:
            task.cancel()

    async def _next(self) -> tuple[int, Step]:
        news = await self._steps.get()
        if isinstance(news, Exception):
            raise news
        return news

    def _usage(self) -> Usage:
        return Usage(
            prompt=sum(stats.prompt_tokens for stats in self._prompt_stats),
            cached=sum(stats.cached_tokens for stats in self._prompt_stats),
            generated=sum(reader.generated_tokens for reader in self._readers),
            thinking=sum(reader.thinking_tokens for reader in self._readers),
        )


async def read_bytes(http: fastapi.Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in http.stream():
            body += chunk
            if len(body) > limits.REQUEST_BYTES:
                message = f"the body is over {limits.REQUEST_BYTES:,} bytes (limit REQUEST_BYTES)"
                raise ApiError(message, status=413)
    except ClientDisconnect:
        raise _given_up() from None
    return bytes(body)


def json_response(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """In ASCII, since an error may quote text that is not valid Unicode."""
    return Response(json.dumps(body), status, headers, media_type="application/json")


async def _until_over(http: fastapi.Request) -> None:
    """The server tells of a finished response and of a lost client in the same way."""
    while (await http.receive())["type"] != "http.disconnect":
        pass


def _given_up() -> ApiError:
    """A client that hung up never sees this."""
    return ApiError("the server is stopping", status=503)


async def _frames(
    reply: Reply, first: list[Json], rest: AsyncIterator[list[Json]]
) -> AsyncIterator[str]:
    def framed(chunks: Iterable[Json]) -> str:
        return "".join(map(reply.frame, chunks))

    yield framed(first)
    last_sent = time.monotonic()
    try:
        async for chunks in rest:
            if chunks or time.monotonic() - last_sent > _SECONDS_OF_SILENCE:
                yield framed(chunks) or ": working\n\n"
                last_sent = time.monotonic()
    except Exception as error:
        yield framed(reply.fail(ApiError.of(error)))
    yield reply.last_frame()


def _report_dropped(dropped: list[str]) -> dict[str, str]:
    """Logs them all, and gives the header: a JSON array of as many as clients will take."""
    if not dropped:
        return {}
    log.warning(printable(f"warning: not enforced in a request's tools: {'; '.join(dropped)}"))
    shown, size = [], 0
    for index, keyword in enumerate(dropped):
        size += len(json.dumps(keyword)) + 2
        if size > _LONGEST_HEADER:
            shown.append(f"and {len(dropped) - index} more, which are in the server's log")
            break
        shown.append(keyword)
    return {DROPPED_HEADER: json.dumps(shown)}

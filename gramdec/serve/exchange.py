"""One request, from its body to its last byte or to the moment that its client hangs up."""

import asyncio
import json
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import fastapi
from fastapi.responses import Response, StreamingResponse
from starlette.requests import ClientDisconnect

from gramdec import limits
from gramdec.catalogue import catalogue
from gramdec.serve.answer import Piece
from gramdec.serve.errors import ApiError
from gramdec.serve.jobs import Job
from gramdec.serve.replies import ChatReply, Reply
from gramdec.serve.request import Request, read_request
from gramdec.serve.worker import Worker

# Enough that a few costly grammars leave room for the cheap ones.
_COMPILING_THREADS = 8
_ANY_MODEL = (None, "", "default", "default_model")


class Completions:
    def __init__(self, worker: Worker, model: str, default_max_tokens: int) -> None:
        self.open: set[asyncio.Task[None]] = set()
        self._worker = worker
        self._model = model
        self._default_max_tokens = default_max_tokens
        self._compilers = ThreadPoolExecutor(_COMPILING_THREADS)

    def check_model(self, name: str | None) -> None:
        entry = catalogue().get(self._model)
        if name not in (*_ANY_MODEL, self._model, entry and entry.repo):
            message = f"model {name!r} is not served here; ask for {self._model!r} or 'default'"
            raise ApiError(message, "model", status=404, code="model_not_found")

    def give_up(self) -> None:
        for watch in self.open:
            watch.cancel()

    async def answer(self, http: fastapi.Request, is_chat: bool) -> Response:
        request = read_request(await _body(http), is_chat, self._default_max_tokens)
        self.check_model(request.model)
        if len(self.open) >= limits.REQUESTS:
            message = f"{limits.REQUESTS} requests are open (limit REQUESTS); try again soon"
            raise ApiError(message, status=429, code="rate_limit_exceeded")
        exchange = _Exchange(request, (ChatReply if is_chat else Reply)(self._model))
        watch = asyncio.create_task(exchange.abandon_when_over(http))
        self.open.add(watch)
        watch.add_done_callback(self.open.discard)
        await exchange.start(self._worker, self._compilers, watch)
        return await exchange.respond()


async def _body(http: fastapi.Request) -> bytes:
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


def _given_up() -> ApiError:
    """A client that hung up never sees this."""
    return ApiError("the server is stopping", status=503)


def json_response(body: dict[str, Any], status: int = 200) -> Response:
    """In ASCII, since an error may quote text that is not valid Unicode."""
    return Response(json.dumps(body), status, media_type="application/json")


class _Exchange:
    def __init__(self, request: Request, reply: Reply) -> None:
        self._request = request
        self._reply = reply
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Queue[Piece | ApiError] = asyncio.Queue()
        self._job: Job | None = None

    async def abandon_when_over(self, http: fastapi.Request) -> None:
        """The server tells of a finished response and of a lost client in the same way."""
        try:
            while (await http.receive())["type"] != "http.disconnect":
                pass
        finally:
            self._news.put_nowait(_given_up())
            if self._job:
                self._job.is_abandoned = True

    async def start(
        self, worker: Worker, compilers: ThreadPoolExecutor, watch: asyncio.Task[None]
    ) -> None:
        making = self._loop.run_in_executor(
            compilers, worker.jobs.make, self._request, self._deliver
        )
        await asyncio.wait((making, watch), return_when=asyncio.FIRST_COMPLETED)
        if watch.done():
            making.cancel()
            raise _given_up()
        self._job = making.result()
        worker.submit(self._job)

    async def respond(self) -> Response:
        # Until the first token, a failure can still have its own status.
        pieces = [await self._next()]
        if self._request.stream:
            events, headers = self._events(pieces[0]), {"Cache-Control": "no-cache"}
            return StreamingResponse(events, headers=headers, media_type="text/event-stream")
        while pieces[-1].finish_reason is None:
            pieces.append(await self._next())
        assert self._job
        return json_response(self._reply.whole(pieces, self._job.generation.stats))

    def _deliver(self, news: Piece | ApiError) -> None:
        """Called by the worker, which may outlive the event loop."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._news.put_nowait, news)

    async def _next(self) -> Piece:
        news = await self._news.get()
        if isinstance(news, ApiError):
            raise news
        return news

    async def _events(self, piece: Piece) -> AsyncIterator[str]:
        assert self._job
        try:
            for chunk in self._reply.opening_chunks():
                yield _event(chunk)
            while True:
                for chunk in self._reply.chunks(piece):
                    yield _event(chunk)
                if piece.finish_reason:
                    break
                piece = await self._next()
            if self._request.stream_usage:
                yield _event(self._reply.usage_chunk(self._job.generation.stats))
        except ApiError as error:
            yield _event(error.body)
        yield "data: [DONE]\n\n"


def _event(chunk: dict[str, Any]) -> str:
    return f"data: {json.dumps(chunk)}\n\n"

"""The routes."""

import socket
import time

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from gramdec.serve.errors import ApiError
from gramdec.serve.exchange import Completions, json_response
from gramdec.serve.guard import Access
from gramdec.serve.worker import Worker

_SECONDS_TO_FINISH = 5


def make_server(
    worker: Worker, model: str, default_max_tokens: int, access: Access
) -> uvicorn.Server:
    app = FastAPI(openapi_url=None, dependencies=[Depends(access.check_caller)])
    completions = Completions(worker, model, default_max_tokens)
    card = {"id": model, "object": "model", "created": int(time.time()), "owned_by": "gramdec"}
    v1 = APIRouter(prefix="/v1", dependencies=[Depends(access.check_key)])

    async def answer(request: Request, is_chat: bool) -> Response:
        try:
            return await completions.answer(request, is_chat)
        except Exception as error:
            raise ApiError.of(error) from None

    @v1.post("/chat/completions")
    async def chat(request: Request) -> Response:
        return await answer(request, is_chat=True)

    @v1.post("/completions")
    async def plain(request: Request) -> Response:
        return await answer(request, is_chat=False)

    @v1.get("/models")
    async def models() -> Response:
        return json_response({"object": "list", "data": [card]})

    @v1.get("/models/{name:path}")
    async def one_model(name: str) -> Response:
        completions.check_model(name)
        return json_response(card)

    @app.get("/health")
    async def health() -> Response:
        if not worker.is_alive:
            raise ApiError("the model's thread has died; see the log", status=503)
        counts = {"open": len(completions.open), "running": worker.running}
        return json_response({"status": "ok"} | counts)

    @app.exception_handler(ApiError)
    async def refuse(request: Request, error: ApiError) -> Response:
        return json_response(error.body, error.status)

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"{request.method} {request.url.path}: {error.detail}"
        return await refuse(request, ApiError(message, status=error.status_code))

    app.include_router(v1)
    if access.origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"]
        )
    return _Server(app, completions)


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, completions: Completions) -> None:
        super().__init__(
            uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
        )
        self._completions = completions

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """An answer can take minutes, so its client gets an error instead of being waited for."""
        self._completions.give_up()
        await super().shutdown(sockets)

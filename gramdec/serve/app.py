"""The web application: its guards, its errors, its health, and how it stops."""

import socket
from collections.abc import Callable, Coroutine
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from gramdec.engine.engine import Engine, driver_of
from gramdec.serve.errors import ApiError
from gramdec.serve.exchange import DROPPED_HEADER, Exchanges, json_response
from gramdec.serve.guard import Access
from gramdec.serve.routes import Routes

_SECONDS_TO_FINISH = 5


def make_server(
    engine: Engine, model: str, default_max_tokens: int, access: Access
) -> uvicorn.Server:
    """`model` is the name to serve the engine under."""
    app = FastAPI(openapi_url=None, dependencies=[Depends(access.check_caller)])
    exchanges, driver = Exchanges(engine, default_max_tokens), driver_of(engine)
    v1 = APIRouter(prefix="/v1", dependencies=[Depends(access.check_key)], route_class=_Route)
    Routes(exchanges, model).add_to(v1)
    app.include_router(v1)

    @app.get("/health")
    async def health() -> Response:
        if driver.is_closed:
            raise ApiError("the engine is closed", status=503)
        counts = {"open": len(exchanges), "running": len(driver.scheduler.running)}
        return json_response({"status": "ok"} | counts)

    @app.exception_handler(ApiError)
    async def refuse(request: Request, error: ApiError) -> Response:
        is_anthropic = (
            request.url.path.startswith("/v1/messages") or "anthropic-version" in request.headers
        )
        body = error.as_anthropic() if is_anthropic else error.as_openai()
        return json_response(body, error.status)

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"{request.method} {request.url.path}: {error.detail}"
        return await refuse(request, ApiError(message, status=error.status_code))

    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[DROPPED_HEADER],
        )
    return _Server(app, exchanges)


class _Route(APIRoute):
    """Lets no failure reach the web server's own handler, which would answer in plain text."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_safely(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                raise ApiError.of(error) from None

        return handle_safely


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, exchanges: Exchanges) -> None:
        super().__init__(
            uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
        )
        self._exchanges = exchanges

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """An answer can take minutes, so its client gets an error instead of being waited for."""
        self._exchanges.give_up()
        await super().shutdown(sockets)

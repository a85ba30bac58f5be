"""The routes under `/v1`. Each reads its API's body, and picks that API's reply."""

import asyncio
from datetime import UTC, datetime
from typing import TypeVar

from fastapi import APIRouter, Request, Response

from gramdec.catalogue import catalogue
from gramdec.serve.body import read_body
from gramdec.serve.common_fields import Body
from gramdec.serve.completions.reply import ChatReply, TextReply
from gramdec.serve.completions.request import ChatBody, TextBody
from gramdec.serve.errors import ApiError
from gramdec.serve.exchange import Exchanges, json_response, read_bytes
from gramdec.serve.messages.reply import MessageReply
from gramdec.serve.messages.request import AnswerBody, MessagesBody
from gramdec.serve.query import Json
from gramdec.serve.responses.reply import ResponseReply
from gramdec.serve.responses.request import ResponsesBody
from gramdec.serve.responses.store import ResponseStore

SomeBody = TypeVar("SomeBody", bound=Body)

_ANY_MODEL = (None, "", "default", "default_model")


class Routes:
    """`model` is the name that the engine is served under."""

    def __init__(self, exchanges: Exchanges, model: str) -> None:
        self._exchanges = exchanges
        self._model = model
        self._card = _model_card(model)
        self._store = ResponseStore()

    def add_to(self, router: APIRouter) -> None:
        router.post("/chat/completions")(self.chat)
        router.post("/completions")(self.complete)
        router.post("/responses")(self.respond)
        router.post("/responses/input_tokens")(self.count_input)
        router.get("/responses/{name}")(self.stored_response)
        router.delete("/responses/{name}")(self.forget_response)
        router.post("/messages")(self.message)
        router.post("/messages/count_tokens")(self.count_tokens)
        router.get("/models")(self.models)
        router.get("/models/{name:path}")(self.one_model)

    async def chat(self, http: Request) -> Response:
        body = await self._read(ChatBody, http)
        query = body.query()
        reply = ChatReply(self._model, query, body.stream_options.include_usage)
        return await self._exchanges.answer(http, query, reply, body.stream)

    async def complete(self, http: Request) -> Response:
        body = await self._read(TextBody, http)
        query = body.query()
        reply = TextReply(self._model, query, body.stream_options.include_usage)
        return await self._exchanges.answer(http, query, reply, body.stream)

    async def respond(self, http: Request) -> Response:
        body = await self._read(ResponsesBody, http)
        history = await asyncio.to_thread(body.history, self._store)

        def keep(response: Json) -> None:
            if body.store:
                self._store.add(response, history)

        reply = ResponseReply(self._model, body.echo(), keep)
        return await self._exchanges.answer(http, body.query(history), reply, body.stream)

    async def count_input(self, http: Request) -> Response:
        body = await self._read(ResponsesBody, http)
        query = body.query(await asyncio.to_thread(body.history, self._store))
        count = await self._exchanges.count_tokens(http, query)
        return json_response({"object": "response.input_tokens", "input_tokens": count})

    async def stored_response(self, name: str, http: Request) -> Response:
        if http.query_params.get("stream") == "true":
            raise ApiError("stream is not supported for a stored response", "stream")
        return json_response(self._store.response(name))

    async def forget_response(self, name: str) -> Response:
        self._store.remove(name)
        return json_response({"id": name, "object": "response", "deleted": True})

    async def message(self, http: Request) -> Response:
        body = await self._read(AnswerBody, http)
        reply = MessageReply(self._model, body.shows_thinking)
        return await self._exchanges.answer(http, body.query(), reply, body.stream)

    async def count_tokens(self, http: Request) -> Response:
        query = (await self._read(MessagesBody, http)).query()
        return json_response({"input_tokens": await self._exchanges.count_tokens(http, query)})

    async def models(self) -> Response:
        page = {"has_more": False, "first_id": self._model, "last_id": self._model}
        return json_response({"object": "list", "data": [self._card], **page})

    async def one_model(self, name: str) -> Response:
        self._check_model(name)
        return json_response(self._card)

    async def _read(self, kind: type[SomeBody], http: Request) -> SomeBody:
        body = await asyncio.to_thread(read_body, kind, await read_bytes(http))
        self._check_model(body.model)
        return body

    def _check_model(self, name: str | None) -> None:
        entry = catalogue().get(self._model)
        if name not in (*_ANY_MODEL, self._model, entry and entry.repo):
            message = (
                f"model {name!r:.200} is not served here; ask for {self._model!r} or 'default'"
            )
            raise ApiError(message, "model", status=404, code="model_not_found")


def _model_card(model: str) -> Json:
    """With OpenAI's fields and Anthropic's, since they share the route."""
    now = datetime.now(UTC).replace(microsecond=0)
    return {
        "id": model,
        "object": "model",
        "created": int(now.timestamp()),
        "owned_by": "gramdec",
        "type": "model",
        "created_at": now.isoformat(),
        "display_name": model,
        "lifecycle": "active",
    }

"""Failures as OpenAI's and Anthropic's clients expect them."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gramdec.chat.errors import ChatError
from gramdec.errors import GramdecError
from gramdec.text import printable

log = logging.getLogger("gramdec.serve")

_TEMPLATE_FIELD = "chat_template_kwargs"
_ANTHROPIC_KINDS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
}


class ApiError(Exception):
    """`param` is the field of the request that is at fault."""

    def __init__(
        self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.param = param
        self.status = status
        self.code = code

    @classmethod
    def of(cls, error: Exception) -> "ApiError":
        """What is not the request's fault is logged, and the client is told no details."""
        if isinstance(error, ApiError):
            return error
        if isinstance(error, GramdecError):
            return cls(str(error), status=503 if isinstance(error, MemoryError) else 400)
        trace = "".join(traceback.format_exception(error))
        log.error(printable(trace, keep="\n"))
        return cls(f"the server failed with {type(error).__name__}; see its log", status=500)

    def as_anthropic(self) -> dict[str, Any]:
        other = "api_error" if self.status >= 500 else "invalid_request_error"
        kind = _ANTHROPIC_KINDS.get(self.status, other)
        details = {"details": {"error_code": self.code}} if self.code else {}
        return {"type": "error", "error": {"type": kind, "message": str(self), **details}}

    def as_openai(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }


@contextmanager
def blaming(param: str) -> Iterator[None]:
    """Puts a failure down to this field of the request, unless it names a field of its own."""
    try:
        yield
    except GramdecError as error:
        message, own = str(error), error.param if isinstance(error, ChatError) else ""
        if own == "template_args":
            param, message = _TEMPLATE_FIELD, message.replace(own, _TEMPLATE_FIELD)
        elif own.startswith("tool"):
            param = own
        named = message if message.startswith(param) else f"{param}: {message}"
        code = "context_length_exceeded" if "limit CONTEXT_TOKENS" in message else None
        raise ApiError(named, param, code=code) from error

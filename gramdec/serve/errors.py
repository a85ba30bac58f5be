"""Failures as OpenAI's clients expect them."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gramdec.errors import GramdecError
from gramdec.text import printable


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
            return cls(str(error))
        trace = "".join(traceback.format_exception(error))
        logging.getLogger("gramdec.serve").error(printable(trace, keep="\n"))
        return cls(f"the server failed with {type(error).__name__}; see its log", status=500)

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }


@contextmanager
def blaming(param: str) -> Iterator[None]:
    try:
        yield
    except GramdecError as error:
        message = str(error)
        named = message if message.startswith(param) else f"{param}: {message}"
        raise ApiError(named, param) from error

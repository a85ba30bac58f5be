"""Who may call. Without these checks any web page could use a server on its visitor's machine."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

from fastapi import Request

from gramdec.serve.errors import ApiError


@dataclass(frozen=True)
class Access:
    """`loopback_host` is the name that the server listens under, if that is a loopback one."""

    api_key: str | None = None
    origins: tuple[str, ...] = ()
    loopback_host: str | None = "127.0.0.1"

    async def check_caller(self, request: Request) -> None:
        # A browser sends a simple POST without asking first, so withholding CORS is not enough.
        origin = request.headers.get("origin")
        if origin is not None and origin not in self.origins and "*" not in self.origins:
            raise ApiError(f"pages of {origin} may not call; see --allow-origin", status=403)
        # A page can also point its own name at this machine. It cannot know the key.
        host = re.sub(r":\d*$", "", request.headers.get("host", "")).strip("[]").lower()
        if self.loopback_host and not (self.api_key or self._is_this_machine(host)):
            message = f"without --api-key this server answers only as localhost, not as {host}"
            raise ApiError(message, status=403)

    async def check_key(self, request: Request) -> None:
        """OpenAI's clients send it as a bearer token, and Anthropic's as `x-api-key`."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        keys = (token if scheme.lower() == "bearer" else "", request.headers.get("x-api-key", ""))
        if self.api_key and not any(
            hmac.compare_digest(key.strip().encode("latin-1"), self.api_key.strip().encode())
            for key in keys
        ):
            raise ApiError("the API key is missing or wrong", status=401, code="invalid_api_key")

    def _is_this_machine(self, host: str) -> bool:
        try:
            ipaddress.ip_address(host)
        except ValueError:
            return host in ("localhost", self.loopback_host)
        return True

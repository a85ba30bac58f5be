"""`gramdec serve`: its flags and its socket. The server is in `gramdec.serve`."""

import ipaddress
import math
import socket
from importlib.util import find_spec
from typing import Annotated

import typer

from gramdec.catalogue import default_alias
from gramdec.cli import console
from gramdec.cli.flags import ModelFlags
from gramdec.engine import ranks
from gramdec.engine.options import DEFAULT_BATCH_SIZE, DEFAULT_MAX_TOKENS
from gramdec.errors import GramdecError


def serve(
    model_flags: ModelFlags,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    api_key: Annotated[
        str | None,
        typer.Option(envvar="GRAMDEC_API_KEY", metavar="KEY", help="Require this key of clients."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Let this site's web pages call; repeat the flag."),
    ] = None,
    max_tokens: Annotated[
        int, typer.Option(min=1, help="The budget of a request that names none.")
    ] = DEFAULT_MAX_TOKENS,
    batch_size: Annotated[
        int, typer.Option(min=1, help="The most requests in one forward pass.")
    ] = DEFAULT_BATCH_SIZE,
    cache_gb: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1e6,
            metavar="GB",
            help="Memory for prompts that were read; by default an eighth of the machine's.",
        ),
    ] = None,
) -> None:
    """Serve a model over OpenAI's and Anthropic's APIs, with formats and tools enforced."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise GramdecError(
            "the server needs FastAPI and uvicorn;"
            ' in the gramdec folder, run: pip install ".[serve]"'
        )
    if api_key is not None and not api_key.strip():
        raise GramdecError("--api-key is empty")
    if cache_gb is not None and math.isnan(cache_gb):
        raise GramdecError("--cache-gb must be a number")
    if ranks.are_several():
        raise GramdecError("the server runs on one machine; only run and batch go with mlx.launch")
    from gramdec.serve.guard import Access

    origins = tuple(origin.rstrip("/") for origin in allow_origin or ())
    with _bind(host, port) as listener:
        address, port = listener.getsockname()[:2]
        is_loopback = ipaddress.ip_address(address).is_loopback
        if not (is_loopback or api_key):
            console.warn("whoever can reach this address can use the model; consider --api-key")
        name = model_flags.model or default_alias()
        memory = {} if cache_gb is None else {"cache_bytes": int(cache_gb * 2**30)}
        with model_flags.engine(batch_size=batch_size, **memory) as engine:
            from gramdec.serve.app import make_server

            access = Access(api_key, origins, host if is_loopback else None)
            server = make_server(engine, name, max_tokens, access)
            shown = f"[{address}]" if ":" in address else address
            console.say(f"serving {name} at http://{shown}:{port}/v1")
            server.run([listener])


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is told at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise GramdecError(f"cannot listen on {host}:{port}: {reason}") from None

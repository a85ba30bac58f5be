"""One generation on several machines, under `mlx.launch`.

Every rank runs the same scheduler on its shard of the model. They stay in step because they start
from the same prompts, grammars and seeds, and read no clock. Alone, all of this does nothing.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from typing import Any, TypeVar, cast

from gramdec.errors import GramdecError

Value = TypeVar("Value")

_SET_BY_LAUNCHERS = ("MLX_RANK", "OMPI_COMM_WORLD_RANK")


@cache
def _group() -> Any:
    if not any(name in os.environ for name in _SET_BY_LAUNCHERS):
        return None
    import mlx.core as mx

    try:
        group = mx.distributed.init()
    except (RuntimeError, ValueError) as error:
        raise GramdecError(f"cannot reach the other ranks: {error}") from None
    return group if group.size() > 1 else None


def are_several() -> bool:
    return _group() is not None


def is_first() -> bool:
    return not are_several() or _group().rank() == 0


@contextmanager
def only_first_speaks() -> Iterator[None]:
    """The other ranks write nothing, but their errors get out, with their rank."""
    if is_first():
        yield
        return
    with ExitStack() as stack:
        nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
        stack.enter_context(redirect_stdout(nowhere))
        stack.enter_context(redirect_stderr(nowhere))
        try:
            yield
        except GramdecError as error:
            raise GramdecError(f"rank {_group().rank()}: {error}") from error


def from_first(produce: Callable[[], Value]) -> Value:
    """Runs on rank 0 alone. Every rank gets the value, which must be plain JSON, or the error."""
    if not are_several():
        return produce()
    if not is_first():
        message = json.loads(_broadcast(b""))
        if "value" not in message:
            raise GramdecError(f"stopped with rank 0: {message['error']}")
        return cast(Value, message["value"])
    try:
        value = produce()
    except (GramdecError, OSError) as error:
        _broadcast(json.dumps({"error": str(error)}).encode())
        raise
    _broadcast(json.dumps({"value": value}).encode())
    return value


def require_same(what: str, text: str) -> None:
    """Ranks that differ would choose different tokens, and then write nonsense or hang."""
    if not are_several():
        return
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    if not all_agree(from_first(lambda: digest) == digest):
        raise GramdecError(f"{what} is not the same on every rank")


def all_agree(holds: bool) -> bool:
    return not largest(int(not holds))


def largest(number: int) -> int:
    """Of the numbers that the ranks pass."""
    if not are_several():
        return number
    import mlx.core as mx

    return int(mx.distributed.all_max(mx.array(number, mx.int64), stream=mx.cpu))


def _broadcast(data: bytes) -> bytes:
    """The other ranks pass nothing, and add zeros."""
    import mlx.core as mx
    import numpy as np

    size = _sum(len(data))
    own = mx.array(np.frombuffer(data or bytes(size), np.uint8))
    return bytes(mx.distributed.all_sum(own, stream=mx.cpu))


def _sum(number: int) -> int:
    import mlx.core as mx

    return int(mx.distributed.all_sum(mx.array(number), stream=mx.cpu))

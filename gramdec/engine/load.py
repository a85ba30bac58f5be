"""Loading a model by alias, hub name or folder, with errors that say what went wrong."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlx.core as mx
import mlx_lm
from huggingface_hub import errors as hub
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)
from mlx_lm.utils import sharded_load

from gramdec.catalogue import resolve_model
from gramdec.engine import ranks
from gramdec.errors import GramdecError


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    adapter_path: str | os.PathLike[str] | None = None,
    trust_remote_code: bool = False,
) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that comes with a model runs only if it is trusted."""
    name = resolve_model(None if model is None else os.fspath(model))
    if adapter_path is not None and not Path(adapter_path, "adapter_config.json").is_file():
        raise GramdecError(f"{adapter_path} holds no adapter: adapter_config.json is missing")
    with _loading(name):
        loaded = mlx_lm.load(
            name,
            tokenizer_config={"trust_remote_code": trust_remote_code},
            adapter_path=None if adapter_path is None else os.fspath(adapter_path),
            trust_remote_code=trust_remote_code,
        )
    return loaded[0], loaded[1]


def load_shard(
    model: str | None, *, adapter_path: str | None, trust_remote_code: bool
) -> tuple[Any, Any]:
    """This rank's part of the model. From here on all ranks draw the same fresh seeds."""
    name = resolve_model(model)
    if adapter_path is not None:
        raise GramdecError("a sharded model takes no adapter; fuse it first with mlx_lm.fuse")
    with _loading(name):
        loaded = sharded_load(
            name,
            # Unless told, mlx-lm runs the code that comes with a sharded model's tokenizer.
            tokenizer_config={"trust_remote_code": trust_remote_code},
            trust_remote_code=trust_remote_code,
        )
    mx.random.seed(ranks.from_first(lambda: secrets.randbits(63)))
    return loaded[0], loaded[1]


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with _progress_only_for_downloads(name):
            yield
    except Exception as error:  # The hub, transformers and MLX each raise kinds of their own.
        raise GramdecError(f"cannot load the model '{name}': {_cause(error)}") from error


@contextmanager
def _progress_only_for_downloads(name: str) -> Iterator[None]:
    config = None if os.path.isdir(name) else try_to_load_from_cache(name, "config.json")
    snapshot = Path(config).parent if isinstance(config, str) else None
    is_whole = (
        snapshot
        and any(snapshot.glob("*.safetensors"))
        and not any(snapshot.parent.parent.glob("blobs/*.incomplete"))
    )
    hides = is_whole and not are_progress_bars_disabled()
    if hides:
        disable_progress_bars()
    try:
        yield
    finally:
        if hides:
            enable_progress_bars()


def _cause(error: Exception) -> str:
    if isinstance(error, hub.GatedRepoError):
        return "it is gated; accept its licence on Hugging Face and run `hf auth login`"
    if isinstance(error, hub.RepositoryNotFoundError):
        return "there is no such folder, and no such model on Hugging Face"
    if isinstance(error, hub.LocalEntryNotFoundError | hub.HfHubHTTPError):
        return "it is not on this machine and could not be downloaded from Hugging Face"
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__

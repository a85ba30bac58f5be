"""Loading a model by alias, hub name or folder, with errors that say what went wrong."""

import io
import os
import re
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlx.core as mx
import mlx_lm
from huggingface_hub import errors as hub
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
    tqdm,
)
from mlx_lm.utils import DEFAULT_ALLOW_PATTERNS, load_config, sharded_load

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


def load_tokenizer(model: str, *, trust_remote_code: bool = False) -> Any:
    """The tokenizer that `load` gives, without fetching or reading any weights."""
    name = resolve_model(model)
    with _loading(name):
        small = [pattern for pattern in DEFAULT_ALLOW_PATTERNS if "safetensors" not in pattern]
        is_local = os.path.isdir(name)
        folder = Path(name if is_local else snapshot_download(name, allow_patterns=small))
        config = load_config(folder) if (folder / "config.json").is_file() else {}
        options = {"trust_remote_code": trust_remote_code}
        return mlx_lm.utils.load_tokenizer(folder, options, config.get("eos_token_id"))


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


def download(model: str | None, report: Callable[[int, int], None]) -> None:
    """Fetch a model that is not here yet. `report` is told bytes done and due, in place of bars."""
    name, bars = resolve_model(model), list[tqdm]()
    if os.path.isdir(name) or _is_downloaded(name):
        return

    class Reporting(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            unseen = options | {"file": io.StringIO(), "name": None}
            super().__init__(*arguments, **unseen)  # type: ignore[no-untyped-call]
            self.disable = True  # It only counts.
            bars.append(self)
            self.counts_bytes = options.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.counts_bytes and self.total:
                report(int(max(bar.n for bar in bars)), int(self.total))

    Reporting.set_lock(threading.RLock())  # tqdm's own lock starts a process on a Mac.
    with _loading(name):
        snapshot_download(name, allow_patterns=DEFAULT_ALLOW_PATTERNS, tqdm_class=Reporting)


def _is_downloaded(name: str) -> bool:
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return False
    # A download that was stopped leaves some of the shards.
    names = [file.name for file in Path(config).parent.glob("*.safetensors")]
    counts = (int(found[1]) for name in names if (found := re.search(r"-of-(\d+)\.", name)))
    return len(names) >= max(counts, default=1)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with _progress_only_for_downloads(name):
            yield
    except Exception as error:  # The hub, transformers and MLX each raise kinds of their own.
        raise GramdecError(f"cannot load the model '{name}': {_cause(error)}") from error


@contextmanager
def _progress_only_for_downloads(name: str) -> Iterator[None]:
    hides = not os.path.isdir(name) and _is_downloaded(name) and not are_progress_bars_disabled()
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

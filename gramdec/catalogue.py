"""Model aliases. Reading them needs neither MLX nor the network."""

import os
import platform
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from gramdec.errors import GramdecError
from gramdec.text import suggestion

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Entry:
    repo: str
    about: str
    tested: bool
    default_on: str | None = None


def _folder() -> Path:
    return Path(str(resources.files("gramdec.models")))


@cache
def catalogue() -> dict[str, Entry]:
    entries = tomllib.loads((_folder() / "catalogue.toml").read_text(encoding="utf-8"))
    return {alias: Entry(**entry) for alias, entry in entries.items()}


def default_alias() -> str:
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    machine = "apple-silicon" if is_apple_silicon else "other"
    return next(alias for alias, entry in catalogue().items() if entry.default_on == machine)


def resolve_model(name: str | None) -> str:
    """A folder or a hub name. Weights put beside the catalogue go by their folder's name."""
    name = default_alias() if name is None else os.path.expanduser(name)
    for folder in (Path(name), _folder() / name):
        if name and os.path.isfile(folder / "config.json"):
            return str(folder)
    if name in catalogue():
        return catalogue()[name].repo
    if os.path.exists(name):
        raise GramdecError(f"'{name}' is not a model's folder: it holds no config.json")
    if not _HUB_NAME.fullmatch(name):
        hint = suggestion(name, catalogue()) or "; `gramdec models` lists the aliases"
        raise GramdecError(f"'{name}' is no alias, folder or owner/name on Hugging Face{hint}")
    return name

"""The grammars that ship with gramdec."""

from importlib import resources
from pathlib import Path


def bundled_grammars() -> dict[str, Path]:
    folder = Path(str(resources.files("gramdec.grammars")))
    return {p.stem: p for p in sorted(folder.iterdir()) if p.suffix in (".ebnf", ".lark")}


def find_bundled(name: str) -> Path | None:
    """By its file's name or its stem."""
    grammars = bundled_grammars().items()
    return next((path for stem, path in grammars if name in (stem, path.name)), None)

"""Grammar-constrained decoding for mlx-lm."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramdec.errors import (
    GramdecError,
    GrammarError,
    GrammarWarning,
    LimitError,
    UnsupportedError,
)
from gramdec.grammar import Grammar
from gramdec.pda.explain import Verdict

if TYPE_CHECKING:
    from gramdec.masks.matcher import Matcher
    from gramdec.masks.vocabulary import Vocabulary

__all__ = [
    "GramdecError",
    "Grammar",
    "GrammarError",
    "GrammarWarning",
    "LimitError",
    "Matcher",
    "UnsupportedError",
    "Verdict",
    "Vocabulary",
]

# These need MLX, which is slow to import and no use for checking a text.
_ON_DEMAND = {
    "Matcher": "masks.matcher",
    "Vocabulary": "masks.vocabulary",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'gramdec' has no attribute {name!r}")
        return getattr(import_module(f"gramdec.{_ON_DEMAND[name]}"), name)

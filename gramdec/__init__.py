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
    from gramdec.decode.aligned import sample_aligned
    from gramdec.decode.batch import batch_generate
    from gramdec.decode.generate import generate, stream_generate
    from gramdec.decode.load import load
    from gramdec.decode.processor import logits_processor
    from gramdec.decode.records import Result, Step
    from gramdec.masks.matcher import Matcher
    from gramdec.masks.vocabulary import Vocabulary

__all__ = [
    "GramdecError",
    "Grammar",
    "GrammarError",
    "GrammarWarning",
    "LimitError",
    "Matcher",
    "Result",
    "Step",
    "UnsupportedError",
    "Verdict",
    "Vocabulary",
    "batch_generate",
    "generate",
    "load",
    "logits_processor",
    "sample_aligned",
    "stream_generate",
]

# These need MLX, which is slow to import and no use for checking a text.
_ON_DEMAND = {
    "Matcher": "masks.matcher",
    "Vocabulary": "masks.vocabulary",
    "Result": "decode.records",
    "Step": "decode.records",
    "batch_generate": "decode.batch",
    "generate": "decode.generate",
    "load": "decode.load",
    "logits_processor": "decode.processor",
    "sample_aligned": "decode.aligned",
    "stream_generate": "decode.generate",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'gramdec' has no attribute {name!r}")
        return getattr(import_module(f"gramdec.{_ON_DEMAND[name]}"), name)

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
from gramdec.pda.texts.explain import Verdict
from gramdec.schema.quotes.marker import Quote

if TYPE_CHECKING:
    from gramdec.chat.events import ToolCall
    from gramdec.engine.engine import Engine
    from gramdec.engine.functions import batch_generate, generate, sample_aligned, stream_generate
    from gramdec.engine.load import load
    from gramdec.engine.options import Options
    from gramdec.engine.processor import logits_processor
    from gramdec.engine.results import Result, Step
    from gramdec.engine.scoring.labels import Choice
    from gramdec.masks.matcher import Matcher
    from gramdec.masks.vocabulary import Vocabulary
    from gramdec.values.fields import Field

__all__ = [
    "Choice",
    "Engine",
    "Field",
    "GramdecError",
    "Grammar",
    "GrammarError",
    "GrammarWarning",
    "LimitError",
    "Matcher",
    "Options",
    "Quote",
    "Result",
    "Step",
    "ToolCall",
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
    "Choice": "engine.scoring.labels",
    "Engine": "engine.engine",
    "Field": "values.fields",
    "Matcher": "masks.matcher",
    "Options": "engine.options",
    "Result": "engine.results",
    "Step": "engine.results",
    "ToolCall": "chat.events",
    "Vocabulary": "masks.vocabulary",
    "batch_generate": "engine.functions",
    "generate": "engine.functions",
    "load": "engine.load",
    "logits_processor": "engine.processor",
    "sample_aligned": "engine.functions",
    "stream_generate": "engine.functions",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'gramdec' has no attribute {name!r}")
        return getattr(import_module(f"gramdec.{_ON_DEMAND[name]}"), name)

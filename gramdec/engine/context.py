"""How many tokens a model can hold. Past that it writes nonsense, and no error says so."""

from collections.abc import Mapping
from typing import Any

from gramdec import limits
from gramdec.errors import LimitError


def context_tokens(model: Any) -> int:
    """As the model says. Multimodal ones say it of their text part."""
    arguments = getattr(model, "args", None)
    for shape in (getattr(arguments, "text_config", None), arguments):
        values = shape if isinstance(shape, Mapping) else getattr(shape, "__dict__", {})
        if stated := values.get("max_position_embeddings") or values.get("n_positions"):
            # People lengthen a context by adding YaRN to the config, and leave the figure as it is.
            rope = values.get("rope_scaling") or values.get("rope_parameters") or {}
            scaled = (rope.get("original_max_position_embeddings") or 0) * (rope.get("factor") or 1)
            return int(max(stated, scaled))
    return limits.CONTEXT_TOKENS


def check_prompt(tokens: int, context: int | None) -> None:
    if context is not None and tokens > context:
        raise LimitError(
            f"the prompt has {tokens:,} tokens, and the model holds only {context:,}"
            " (limit CONTEXT_TOKENS)"
        )

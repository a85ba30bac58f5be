"""`batch_generate`."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gramdec.decode.batcher import in_order
from gramdec.decode.generation import Generation
from gramdec.decode.options import (
    DEFAULT_BATCH_SIZE,
    DEFAULT_MAX_TOKENS,
    Options,
    Strategy,
    check_number,
)
from gramdec.decode.prompt import Prompt
from gramdec.decode.records import Result
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar


def batch_generate(
    model: Any,
    tokenizer: Any,
    prompts: Iterable[Prompt],
    grammars: Grammar | Sequence[Grammar],
    *,
    batch_size: int = DEFAULT_BATCH_SIZE,
    max_tokens: int | Sequence[int] = DEFAULT_MAX_TOKENS,
    temp: float = 0.0,
    top_p: float = 1.0,
    top_k: int = 0,
    min_p: float = 0.0,
    seed: int | Sequence[int | None] | None = None,
    repetition_penalty: float | None = None,
    strategy: Strategy = "check-first",
    raw: bool = False,
    show_schema: bool = False,
    think: bool = False,
    think_budget: int | None = None,
    close: bool = True,
    draft: bool = True,
) -> list[Result]:
    """What `generate` gives for each prompt, with up to `batch_size` in a forward pass.

    `grammars`, `max_tokens` and `seed` are one for all, or one for each prompt. A wrong prompt
    raises before the model has run.
    """
    shared = dict(locals())
    check_number("batch_size", batch_size, least=1, whole=True)
    if not _is_many(prompts):
        raise GramdecError("prompts must be a list of prompts; for one prompt, use generate")
    prompts = list(prompts)
    own = [_one_each(name, shared[name], len(prompts)) for name in _MAY_DIFFER]
    waiting: deque[Generation] = deque()
    for index, (prompt, grammar, budget, own_seed) in enumerate(zip(prompts, *own, strict=True)):
        try:
            options = Options.among(shared | {"max_tokens": budget, "seed": own_seed})
            waiting.append(Generation(tokenizer, prompt, grammar, options))
        except GramdecError as error:
            raise type(error)(f"prompts[{index}]: {error}") from None
    results = []
    # Handed over, not kept: a generation that has run holds a row of logits.
    for end in in_order(model, (waiting.popleft() for _ in prompts), batch_size):
        if isinstance(end, Exception):
            raise end
        results.append(end)
    return results


_MAY_DIFFER = ("grammars", "max_tokens", "seed")


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _one_each(name: str, value: Any, count: int) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    values = list(value) if _is_many(value) else [value] * count
    if len(values) != count:
        raise GramdecError(f"{name} has {len(values)} items for {count} prompts")
    return values

"""`generate` and `stream_generate`."""

from collections.abc import Iterator
from typing import Any

from gramdec.decode.generation import Generation
from gramdec.decode.loop import decode, run_to_end
from gramdec.decode.options import DEFAULT_MAX_TOKENS, Options, Strategy
from gramdec.decode.prompt import Prompt
from gramdec.decode.records import Result, Step
from gramdec.decode.runner import Runner
from gramdec.grammar import Grammar


def generate(
    model: Any,
    tokenizer: Any,
    prompt: Prompt,
    grammar: Grammar,
    *,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temp: float = 0.0,
    top_p: float = 1.0,
    top_k: int = 0,
    min_p: float = 0.0,
    seed: int | None = None,
    repetition_penalty: float | None = None,
    strategy: Strategy = "check-first",
    raw: bool = False,
    show_schema: bool = False,
    think: bool = False,
    think_budget: int | None = None,
    close: bool = True,
    draft: bool = True,
) -> Result:
    """Generate a sentence of the grammar. `finish_reason` says whether the text is one."""
    generation = Generation(tokenizer, prompt, grammar, Options.among(locals()))
    return run_to_end(Runner(model), generation)


def stream_generate(
    model: Any,
    tokenizer: Any,
    prompt: Prompt,
    grammar: Grammar,
    *,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temp: float = 0.0,
    top_p: float = 1.0,
    top_k: int = 0,
    min_p: float = 0.0,
    seed: int | None = None,
    repetition_penalty: float | None = None,
    strategy: Strategy = "check-first",
    raw: bool = False,
    show_schema: bool = False,
    think: bool = False,
    think_budget: int | None = None,
    close: bool = True,
    draft: bool = True,
) -> Iterator[Step]:
    """As `generate`, a step for each token. A wrong call raises at once, not at the first step."""
    generation = Generation(tokenizer, prompt, grammar, Options.among(locals()))
    return decode(Runner(model), generation)

"""Calls on a bare model. Each runs its own scheduler on the caller's thread, and keeps nothing.

With no earlier passes to measure, they draft by fixed costs, and so repeat exactly.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from gramdec.engine.answer.answer import Answer
from gramdec.engine.caches.prefix_store import PrefixStore, default_capacity
from gramdec.engine.options import DEFAULT_BATCH_SIZE, DEFAULT_MAX_TOKENS, Number, Options
from gramdec.engine.prompt import Prompt
from gramdec.engine.request import Request
from gramdec.engine.results import Result, Step
from gramdec.engine.running import answers_for, finish, finish_all, stream_steps
from gramdec.engine.scheduling.costs import FixedCosts
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scheduling.scheduler import Scheduler
from gramdec.engine.scoring.aligned import AlignedSampler, Method
from gramdec.grammar import Grammar, automaton_of


def generate(
    model: Any, tokenizer: Any, prompt: Prompt, grammar: Grammar, **options: Unpack[Options]
) -> Result[Any]:
    """Generate a sentence of the grammar. `finish_reason` says whether the text is one."""
    return finish(_driver(model), _answer(tokenizer, prompt, grammar, options))


def stream_generate(
    model: Any, tokenizer: Any, prompt: Prompt, grammar: Grammar, **options: Unpack[Options]
) -> Iterator[Step]:
    """As `generate`, a step for each token. A wrong call raises at once, not at the first step."""
    return stream_steps(_driver(model), _answer(tokenizer, prompt, grammar, options))


def batch_generate(
    model: Any,
    tokenizer: Any,
    prompts: Iterable[Prompt],
    grammars: Grammar | Sequence[Grammar],
    *,
    batch_size: int = DEFAULT_BATCH_SIZE,
    **options: Unpack[Options],
) -> list[Result[Any]]:
    """What `generate` gives for each prompt, with up to `batch_size` in a forward pass.

    `grammars`, `max_tokens` and `seed` are one for all, or one for each prompt. A wrong prompt
    raises before the model has run.
    """
    size = Number(least=1, whole=True)("batch_size", batch_size)
    answers = answers_for(prompts, {"grammars": grammars}, options, partial(_answer, tokenizer))
    return finish_all(_driver(model, size, default_capacity()), answers)


def sample_aligned(
    model: Any,
    tokenizer: Any,
    prompt: Prompt,
    grammar: Grammar,
    *,
    n: int,
    method: Method = "exact",
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temp: float = 1.0,
    seed: int | None = None,
    raw: bool = False,
    show_schema: bool = False,
    max_attempts: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Result[Any]]:
    """`n` samples of the model given the grammar; fewer, with a warning, if the attempts run out.

    `progress` is told the number of samples and of attempts after each attempt.
    """
    options = Options(max_tokens=max_tokens, temp=temp, seed=seed, raw=raw, show_schema=show_schema)
    sampler = AlignedSampler(_driver(model), _request(tokenizer, prompt, grammar, options), method)
    results: list[Result[Any]] = []
    for result in sampler.attempts(n, max_attempts):
        results += [result] if result else []
        if progress:
            progress(len(results), sampler.attempted)
    if len(results) < n:
        warnings.warn(sampler.shortfall(len(results), n), RuntimeWarning, stacklevel=2)
    return results


def _driver(model: Any, batch_size: int = 1, cache_bytes: int = 0) -> Driver:
    return Driver(Scheduler(model, batch_size, PrefixStore(cache_bytes), FixedCosts()))


def _request(
    tokenizer: Any, prompt: Prompt, grammar: Grammar, options: Mapping[str, Any]
) -> Request:
    automaton_of(grammar)  # Only an engine takes other constraints.
    return Request.of(tokenizer, prompt, grammar, {"show_schema": False, **options})


def _answer(tokenizer: Any, prompt: Prompt, grammar: Grammar, options: Mapping[str, Any]) -> Answer:
    return Answer(_request(tokenizer, prompt, grammar, options))

"""Whether gramdec computes rightly on this device, and what a forward pass costs there."""

import copy
import time

import mlx.core as mx
from mlx_lm.generate import generate_step
from mlx_lm.models.cache import make_prompt_cache

from gramdec import Engine, Grammar, Vocabulary
from tests.benchmarks.jobs import MAX_TOKENS, SCHEMA, prompts

WIDTHS = (1, 2, 3, 4, 8, 16, 32)
# Half precision rounds a log-probability by about this much.
ROUNDING = 0.25


def pass_costs(model, repeats=3):
    """The least seconds of a pass, by its positions, after a short prompt."""
    cache, costs = make_prompt_cache(model), {}
    mx.eval(model(mx.arange(100, 164)[None], cache=cache))
    for width in WIDTHS:
        times = []
        for _ in range(repeats):
            own, start = copy.deepcopy(cache), time.perf_counter()
            mx.eval(model(mx.arange(200, 200 + width)[None], cache=own))
            times.append(time.perf_counter() - start)
        costs[width] = min(times)
    return costs


def correctness(model, tokenizer):
    """Each check, and whether it holds."""
    asked, grammar = prompts(tokenizer, 2), Grammar.from_schema(SCHEMA)
    with Engine(model, tokenizer) as engine:
        free = engine.generate(asked[0], max_tokens=8, draft=False)
        results = engine.batch(asked, grammar, max_tokens=MAX_TOKENS)
    steps = generate_step(mx.array(asked[0]), model, max_tokens=len(free.tokens))
    gaps = [_gap(model, prompt, result) for prompt, result in zip(asked, results, strict=True)]
    return {
        "free text is mlx-lm's own": free.tokens == [token for token, _ in steps],
        "answers are valid": all(grammar.accepts(result.text) for result in results),
        "a mask allows the tokens that the parser takes": _mask_is_exact(grammar, tokenizer),
        f"reuse and drafts move a log-probability by {max(gaps):.1g}": max(gaps) < ROUNDING,
    }


def _gap(model, prompt, result):
    """Between an answer's log-probabilities and those of one plain pass over it."""
    logits = model(mx.array([prompt + result.tokens]))[0, len(prompt) - 1 : -1].astype(mx.float32)
    taken = mx.take_along_axis(logits, mx.array(result.tokens)[:, None], axis=-1)[:, 0]
    return mx.abs(taken - mx.logsumexp(logits, axis=-1) - mx.array(result.logprobs)).max().item()


def _mask_is_exact(grammar, tokenizer):
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    matcher = grammar.matcher(vocabulary)
    for token in tokenizer.encode('{"product_name": "oak', add_special_tokens=False):
        matcher.advance(token)
    is_legal = (matcher.apply(mx.zeros(len(vocabulary))) == 0).tolist()
    return is_legal == [matcher.allows(token) for token in range(len(vocabulary))]

"""Whatever is reused, drafted or shared, the answers are those of an empty cache."""

import random

import mlx.core as mx
import pytest

from gramdec import Engine, Grammar
from gramdec.engine.caches.model_cache import ModelCache
from gramdec.engine.caches.sharing import Sharing, sharing_of
from gramdec.engine.engine import driver_of
from tests.support.architectures import KINDS, NARROW, Watched, tiny_model

# The narrow models spell it a character at a time, and some drafts of it miss.
FORM = Grammar.from_regex(r"(1234[0-9]{2}|5678[0-9]){3}")


def noise(count, seed):
    return random.Random(seed).choices(range(20, NARROW), k=count)


def from_scratch(model, tokens):
    return model(mx.array([tokens]))[0].astype(mx.float32)


def assert_as_from_scratch(model, prompt, result):
    logits = from_scratch(model, prompt + result.tokens)[len(prompt) - 1 : -1]
    logprobs = logits - mx.logsumexp(logits, axis=-1, keepdims=True)
    due = [logprobs[index, token].item() for index, token in enumerate(result.tokens)]
    assert result.finish_reason == "complete"
    assert result.logprobs == pytest.approx(due, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_join_leave_and_take_back_any_part_of_a_pass(kind):
    model = tiny_model(kind)
    for seed in range(20 if kind == "window" else 3):
        shuffle_rows(model, random.Random(seed), pads=sharing_of(model) is Sharing.PADDED)


def shuffle_rows(model, chance, pads):
    def new_row():
        cache, history = ModelCache(model), noise(chance.choice([0, 2, 7, 8, 12]), chance.random())
        if history:
            cache.feed([history])
            cache.keep()
        histories.append(history)
        return cache

    histories = []
    cache = new_row()
    for _ in range(9):
        if len(histories) < 3 and chance.random() < 0.35:
            cache = ModelCache.merge([cache, new_row()])
        elif len(histories) > 1 and chance.random() < 0.2:
            del histories[leaving := chance.randrange(len(histories))]
            cache = cache.select([row for row in range(len(histories) + 1) if row != leaving])
        is_lone, widest = len(histories) == 1, chance.choice([1, 1, 3])
        least = 1 if pads or is_lone else widest
        fed = [noise(chance.randint(least, widest), chance.random()) for _ in histories]
        logits = cache.feed(fed, may_be_wrong=pads or is_lone)
        for row, tokens in enumerate(fed):
            due = from_scratch(model, histories[row] + tokens)[-len(tokens) :]
            assert mx.allclose(logits[row, : len(tokens)], due, atol=1e-3)
        # Only a token that was fed ahead is taken back whole.
        least = 0 if is_lone and len(fed[0]) == 1 and histories[0] else least
        cache.keep([chance.randint(least, len(tokens)) for tokens in fed])
        histories[:] = [(h + t)[:n] for h, t, n in zip(histories, fed, cache.lengths, strict=True)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("together", [False, True])
def test_rows_read_their_instruction_once(tokenizer, kind, together):
    model = tiny_model(kind)
    prompts = [noise(150, 0) + noise(5 + row, row + 1) for row in range(5)]
    with Engine(model, tokenizer) as engine:
        if together:
            results = engine.batch(prompts, FORM)
        else:
            results = [engine.generate(prompt, FORM) for prompt in prompts]
    for prompt, result in zip(prompts, results, strict=True):
        assert_as_from_scratch(model, prompt, result)
    assert sum(result.stats.cached_tokens for result in results) > 3.5 * 150


@pytest.mark.parametrize("kind", KINDS)
def test_a_chat_goes_on_from_before_the_end_that_its_template_rewrites(tokenizer, kind):
    model, prompt = tiny_model(kind), noise(120, 0)
    with Engine(model, tokenizer) as engine:
        for turn in range(3):
            result = engine.generate(prompt, FORM)
            assert_as_from_scratch(model, prompt, result)
            assert result.stats.cached_tokens >= (80 if turn else 0)
            prompt = prompt[:-3] + result.tokens + noise(10, turn)


def test_a_shown_schema_is_read_once(tokenizer, model_folder):
    schema = {"type": "boolean", "description": "Whether it flies. " * 20}
    with Engine.load(model_folder) as engine:
        stats = [engine.generate(text, schema).stats for text in ("An owl.", "Two cows.")]
    assert stats[1].prompt_tokens - stats[1].cached_tokens < 15 < 100 < stats[1].prompt_tokens


@pytest.mark.parametrize("kind", ["attention", "window", "convolution"])
def test_a_long_prompt_is_read_in_slices_between_the_passes_of_an_answer(tokenizer, kind):
    model, prompts = Watched(tiny_model(kind)), [noise(4, 0), noise(700, 1)]
    with Engine(model, tokenizer) as engine:
        results = engine.batch(prompts, [Grammar.from_regex("[0-9]{40}"), FORM])
    slices = [index for index, (_, width) in enumerate(model.passes) if width > 100]
    assert len(slices) > 1 and slices[-1] - slices[0] >= 2 * (len(slices) - 1)
    for prompt, result in zip(prompts, results, strict=True):
        assert_as_from_scratch(model.model, prompt, result)


def test_the_store_drops_what_was_used_longest_ago(tokenizer):
    model, prompts = tiny_model(), [noise(100, seed) for seed in range(3)]

    def cached(engine, index):
        return engine.generate(prompts[index], FORM).stats.cached_tokens

    with Engine(model, tokenizer) as engine:
        cached(engine, 0)
        one = driver_of(engine).scheduler.store.size
    with Engine(model, tokenizer, cache_bytes=int(2.5 * one)) as engine:
        assert [cached(engine, index) for index in (0, 1, 0, 2, 0, 1)] == [0, 0, 99, 0, 99, 0]
        assert driver_of(engine).scheduler.store.size <= 2.5 * one
    with Engine(model, tokenizer, cache_bytes=0) as engine:
        assert [cached(engine, 0), cached(engine, 0)] == [0, 0]

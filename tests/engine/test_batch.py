import mlx.core as mx
import pytest
from mlx_lm.models import gpt2
from mlx_lm.models.cache import ConcatenateKVCache

import gramdec
from gramdec import GramdecError, Grammar
from gramdec.engine.answer.answer import Answer
from gramdec.engine.caches.sharing import Sharing, sharing_of
from gramdec.engine.engine import driver_of
from gramdec.engine.request import Request
from gramdec.engine.running import in_order
from tests.support import models

WORDS = Grammar.from_regex("[a-z ]{200}|[a-z ]*!")
GRAMMARS = [WORDS, Grammar.load("json"), Grammar.from_choices(["yes", "no"]), WORDS, WORDS]
PROMPTS = [[5], list(range(100, 130)), [7, 8, 9], list(range(300, 311)), [11, 12]]
BUDGETS = [16, 7, 5, 3, 9]


def random_gpt2():
    """Its positions are learned, so padding that shifted them would show."""
    mx.random.seed(0)
    shape = {"n_ctx": 64, "n_embd": 16, "n_head": 2, "n_layer": 1, "n_positions": 64}
    return gpt2.Model(
        gpt2.ModelArgs("gpt2", **shape, layer_norm_epsilon=1e-5, vocab_size=models.WIDTH)
    )


def unmergeable_llama():
    class Cache(ConcatenateKVCache):
        def make_mask(self, count, **_):
            return "causal" if count > 1 else None

        def is_trimmable(self):
            return False

    model = models.random_llama()
    model.make_cache = lambda: [Cache() for _ in model.layers]
    return model


def essence(result):
    return result.text, result.tokens, result.finish_reason, result.rejections


def singly(model, tokenizer, seeds=(None,) * 5, **options):
    return [
        essence(gramdec.generate(model, tokenizer, p, g, max_tokens=b, seed=s, **options))
        for p, g, b, s in zip(PROMPTS, GRAMMARS, BUDGETS, seeds, strict=True)
    ]


@pytest.mark.parametrize(
    ("make_model", "sharing"),
    [
        (models.random_llama, Sharing.PADDED),
        (models.random_windowed_llama, Sharing.PADDED),
        (models.random_mamba, Sharing.EVEN),
        (random_gpt2, Sharing.PADDED),
        (unmergeable_llama, Sharing.NONE),
    ],
)
def test_greedy_rows_equal_single_runs_as_they_join_and_leave(tokenizer, make_model, sharing):
    model = make_model()
    assert sharing_of(model) is sharing
    results = gramdec.batch_generate(
        model, tokenizer, PROMPTS, GRAMMARS, max_tokens=BUDGETS, batch_size=3
    )
    assert list(map(essence, results)) == singly(model, tokenizer)
    assert all(g.accepts(r.text) for g, r in zip(GRAMMARS, results, strict=True))


@pytest.mark.parametrize("options", [{}, {"top_k": 5, "repetition_penalty": 1.3, "close": False}])
def test_each_row_samples_with_its_own_seed(tokenizer, options):
    model, seeds = models.random_llama(), [3, 1, 4, 1, 5]
    results = gramdec.batch_generate(
        model, tokenizer, PROMPTS, GRAMMARS, max_tokens=BUDGETS, temp=1, seed=seeds, **options
    )
    assert list(map(essence, results)) == singly(model, tokenizer, seeds, temp=1, **options)


def test_one_seed_is_for_all_and_none_is_fresh_for_each(tokenizer):
    def texts(seed):
        results = gramdec.batch_generate(
            models.random_llama(), tokenizer, ["Hi"] * 3, WORDS, max_tokens=4, temp=1, seed=seed
        )
        return {result.text for result in results}

    assert (len(texts(7)), len(texts(None))) == (1, 3)


def test_rows_share_their_forward_passes(tokenizer):
    model, shapes = models.random_llama(), []

    class Watched:
        layers = model.layers

        def __call__(self, tokens, cache):
            shapes.append(tokens.shape)
            return model(tokens, cache=cache)

    gramdec.batch_generate(Watched(), tokenizer, [[1], [2], [3]], WORDS, max_tokens=4, close=False)
    assert shapes[1:] == [(3, 1)] * 4


@pytest.mark.parametrize("size", [1, 3])
def test_a_row_that_fails_midway_harms_no_other(tokenizer, size):
    def step(count, byte):
        if count == 30:
            raise GramdecError("no further")
        return count + 1 if byte == ord("a") else None

    model, options = models.random_llama(), {"max_tokens": 40, "close": False}
    grammars = [WORDS, Grammar.from_automaton(0, step, lambda count: False), WORDS]
    rows = [Answer(Request.of(tokenizer, [9], grammar, options)) for grammar in grammars]
    with gramdec.Engine(model, tokenizer, batch_size=size) as engine:
        ends = in_order(driver_of(engine), rows, Answer.job)
        first, failure, last = (error or answer.result for answer, error in ends)
    alone = gramdec.generate(model, tokenizer, [9], WORDS, max_tokens=40, close=False)
    assert "no further" in str(failure)
    assert essence(first) == essence(last) == essence(alone)


def test_no_prompts_give_no_results(tokenizer):
    assert gramdec.batch_generate(models.random_llama(), tokenizer, [], WORDS) == []


@pytest.mark.parametrize(
    ("prompts", "grammars", "options", "message"),
    [
        ("Hi", WORDS, {}, "a list of prompts"),
        (["a", "b"], [WORDS], {}, "grammars has 1 items for 2 prompts"),
        (["a", "b"], WORDS, {"seed": [1, 2, 3]}, "seed has 3 items"),
        (["a", "b"], WORDS, {"max_tokens": [5, -1]}, r"prompts\[1\]: max_tokens must be"),
        (["a", []], WORDS, {}, r"prompts\[1\]: the prompt is empty"),
        (["a"], "json", {}, "expected a Grammar"),
        (["a"], WORDS, {"batch_size": 0}, "batch_size must be at least 1"),
    ],
)
def test_a_wrong_call_raises_before_any_model_runs(tokenizer, prompts, grammars, options, message):
    with pytest.raises(GramdecError, match=message):
        gramdec.batch_generate(None, tokenizer, prompts, grammars, **options)

import collections
import math

import mlx.core as mx
import numpy as np
import pytest
from mlx_lm.generate import generate_step

from gramdec import GramdecError, Grammar, generate, stream_generate
from tests.support.models import (
    PROMPT,
    Biased,
    Scripted,
    encode,
    random_llama,
    random_mamba,
    random_windowed_llama,
)

JSON = Grammar.load("json")
ANY_TEXT = Grammar.from_regex("(?s).*")


@pytest.mark.parametrize("make", [random_llama, random_windowed_llama, random_mamba])
@pytest.mark.parametrize("dtype", [mx.float32, mx.bfloat16])
def test_legal_greedy_output_is_mlx_lms_own(tokenizer, make, dtype):
    model = make(1)
    model.set_dtype(dtype)
    # Left in half precision, mlx-lm would merge near logits as it normalises them.
    widened = [lambda _, logits: logits.astype(mx.float32)]
    steps = generate_step(mx.array(PROMPT), model, max_tokens=16, logits_processors=widened)
    own = [token for token, _ in steps]
    grammar = Grammar.from_choices([tokenizer.decode(own)])
    result = generate(model, tokenizer, PROMPT, grammar, draft=False)
    assert (result.tokens, result.rejections, result.finish_reason) == (own, 0, "complete")


def test_legal_tokens_need_no_mask(tokenizer):
    result = generate(Scripted('{"a": [1, 2]}'), tokenizer, PROMPT, JSON)
    assert result.value == {"a": [1, 2]}
    assert (result.stats.masks_applied, result.stats.fast_path_hits) == (0, len(result.tokens))


def test_a_sentence_that_may_go_on_is_not_cut(tokenizer):
    assert generate(Scripted("123"), tokenizer, PROMPT, JSON).text == "123"


def test_the_loop_stops_when_only_the_end_can_follow(tokenizer):
    result = generate(Scripted("no more"), tokenizer, PROMPT, Grammar.load("yes-no"))
    assert (result.text, result.finish_reason, result.rejections) == ("no", "complete", 0)


def test_the_end_token_is_rejected_before_the_sentence_ends(tokenizer):
    first, second = stream_generate(Scripted("1"), tokenizer, PROMPT, Grammar.from_regex("[13]2"))
    assert (first.how, second.how, second.text) == ("own", "masked", "2")
    assert second.rejection.token == tokenizer.eos_token_id


def test_a_rejection_says_why(tokenizer):
    step = next(stream_generate(Scripted("trust"), tokenizer, PROMPT, JSON))
    rejection = step.rejection
    assert (rejection.data, rejection.offset, rejection.expected) == (b"trust", 3, ('"e"',))
    assert rejection.stack == ("root", "value") and rejection.probability > 0.99


def test_the_empty_sentence(tokenizer):
    result = generate(Scripted("a"), tokenizer, PROMPT, Grammar.from_choices([""]))
    assert (result.text, result.tokens, result.finish_reason) == ("", [], "complete")


def test_length_keeps_only_whole_characters(tokenizer):
    result = generate(Scripted('"🦉"'), tokenizer, PROMPT, JSON, max_tokens=2, close=False)
    assert (result.text, result.finish_reason) == ('"', "length")
    with pytest.raises(GramdecError, match="length"):
        result.value  # noqa: B018


def test_the_end_token_is_outside_the_budget(tokenizer):
    for close in (True, False):
        result = generate(Scripted("12"), tokenizer, PROMPT, JSON, max_tokens=2, close=close)
        assert (result.text, result.finish_reason) == ("12", "complete")


def test_a_text_that_the_vocabulary_cannot_spell_is_a_dead_end(tokenizer):
    result = generate(Scripted("a"), tokenizer, PROMPT, Grammar.from_choices(["a\x04"]))
    assert (result.text, result.finish_reason) == ("a", "dead_end")


@pytest.mark.parametrize("temp", [0, 0.7])
def test_a_legal_token_is_found_even_if_the_model_rules_all_out(tokenizer, temp):
    model = Biased({"x": 1.0})
    assert generate(model, tokenizer, PROMPT, Grammar.from_regex("7"), temp=temp).text == "7"


@pytest.mark.parametrize(
    ("script", "reason", "rejections"),
    [("[1]", "complete", 0), ("[1] Done!", "left_grammar", 1), ("[1", "left_grammar", 1)],
)
def test_observe_constrains_nothing(tokenizer, script, reason, rejections):
    result = generate(Scripted(script), tokenizer, PROMPT, JSON, strategy="observe")
    assert (result.text, result.finish_reason, result.rejections) == (script, reason, rejections)


@pytest.mark.parametrize("temp", [0, 1])
def test_checking_first_picks_what_masking_first_does(tokenizer, temp):
    for seed in range(3):
        first, second = (
            generate(
                random_llama(seed),
                tokenizer,
                PROMPT,
                JSON,
                strategy=s,
                temp=temp,
                seed=seed,
                max_tokens=12,
            )
            for s in ("check-first", "mask-first")
        )
        assert (first.tokens, first.rejections) == (second.tokens, second.rejections)


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, {"a": 5, "b": 3, "c": 2}),
        ({"temp": 0.5}, {"a": 25, "b": 9, "c": 4}),
        ({"top_k": 2}, {"a": 5, "b": 3}),
        ({"top_p": 0.7}, {"a": 5, "b": 3}),
        ({"min_p": 0.5}, {"a": 5, "b": 3}),
    ],
)
def test_sampling_follows_the_masked_distribution(tokenizer, options, weights):
    """The illegal x would crowd the legal tokens out of any filter that ran before the mask."""
    model, draws = Biased({"x": 15, "a": 5, "b": 3, "c": 2}), 1000
    grammar = Grammar.from_regex(f"[abc]{{{draws}}}")
    options = {"temp": 1, "seed": 0, "max_tokens": draws, "close": False} | options
    counts = collections.Counter(generate(model, tokenizer, PROMPT, grammar, **options).text)
    assert counts.keys() == weights.keys()
    for letter, weight in weights.items():
        share = weight / sum(weights.values())
        assert abs(counts[letter] - share * draws) < 3.5 * math.sqrt(draws * share * (1 - share))


def test_a_seed_repeats_and_no_seed_varies(tokenizer):
    def text(seed):
        model = Biased({"a": 1, "b": 1})
        return generate(model, tokenizer, PROMPT, ANY_TEXT, temp=1, seed=seed, max_tokens=40).text

    assert text(5) == text(np.int64(5)) != text(6)
    assert text(None) != text(None)


def test_numpys_numbers_act_as_pythons(tokenizer):
    whole = {"max_tokens": 6, "top_k": 9, "seed": 2}
    real = {"temp": 0.5, "top_p": 0.75, "min_p": 0.125, "repetition_penalty": 1.5}
    numpys = {k: np.int64(v) for k, v in whole.items()} | {
        k: np.float32(v) for k, v in real.items()
    }
    first, second = (
        generate(random_llama(), tokenizer, PROMPT, ANY_TEXT, **options).tokens
        for options in (whole | real, numpys)
    )
    assert first == second != []


def test_the_repetition_penalty_applies(tokenizer):
    model = Biased({"a": 5, "b": 4})
    result = generate(model, tokenizer, PROMPT, ANY_TEXT, max_tokens=2, repetition_penalty=2)
    assert result.text == "ab"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"temp": -1}, "temp must be at least 0"),
        ({"temp": math.nan}, "temp must be"),
        ({"top_p": 2}, "between 0 and 1"),
        ({"max_tokens": 1.5}, "whole number"),
        ({"strategy": "fast"}, "unknown strategy"),
        ({"prompt": []}, "empty"),
        ({"prompt": [10**6]}, "not a token id"),
        ({"prompt": [{"content": "hi"}]}, "message 1"),
        ({"grammar": "json.ebnf"}, "expected a Grammar"),
    ],
)
def test_a_wrong_call_raises_before_the_first_step(tokenizer, options, words):
    with pytest.raises(GramdecError, match=words):
        stream_generate(None, tokenizer, **{"prompt": PROMPT, "grammar": JSON} | options)


def test_the_chat_template_applies_unless_raw(tokenizer):
    def prompt_length(prompt, **options):
        return generate(Scripted(""), tokenizer, prompt, ANY_TEXT, **options).stats.prompt_tokens

    messages = [{"role": "user", "content": "Hi"}]
    templated = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    assert prompt_length("Hi") == prompt_length(messages) == len(templated)
    assert prompt_length("Hi", raw=True) == len(encode("Hi"))

import math

import mlx.core as mx
import pytest

from gramdec import Engine, GramdecError, Grammar
from tests.support.models import PROMPT, Biased, Scripted, encode

LETTERS = Grammar.from_regex("[abc]{4}")
WEIGHTS = {"a": 0.4, "b": 0.3, "c": 0.1, "x": 0.2}


def answer(model, tokenizer, constraint=LETTERS, prompt=PROMPT, **options):
    with Engine(model, tokenizer) as engine:
        return engine.generate(prompt, constraint, **options)


def test_free_text_ends_with_the_model_or_the_budget(tokenizer):
    whole = answer(Scripted("Any } text"), tokenizer, None)
    assert (whole.text, whole.finish_reason) == ("Any } text", "complete")
    cut = answer(Scripted("Any } text"), tokenizer, None, max_tokens=2)
    assert (cut.text, cut.finish_reason) == ("Any }", "length")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, "aaaa"),
        ({"presence_penalty": 2}, "abca"),
        ({"frequency_penalty": 0.2}, "aaba"),
        ({"logit_bias": {encode("c")[0]: 2}}, "cccc"),
        ({"logit_bias": {str(encode("a")[0]): -100, encode("x")[0]: 100}}, "bbbb"),
    ],
)
def test_penalties_and_biases_choose_but_leave_logprobs_alone(tokenizer, options, text):
    result = answer(Biased(WEIGHTS), tokenizer, **options)
    assert result.text == text
    assert result.logprobs == pytest.approx([math.log(WEIGHTS[c]) for c in text], abs=1e-5)


def test_top_logprobs_are_the_models_own(tokenizer):
    top = answer(Biased(WEIGHTS), tokenizer, top_logprobs=3).top_logprobs
    due = {encode(letter)[0]: math.log(WEIGHTS[letter]) for letter in "abx"}
    assert top == [pytest.approx(due, abs=1e-5)] * 4


def test_half_precision_does_not_merge_the_legal_tokens(tokenizer):
    class InHalfPrecision(Biased):
        def __call__(self, tokens, cache):
            return super().__call__(tokens, cache).astype(mx.bfloat16)

    model = InHalfPrecision({"a": math.exp(1.0), "b": math.exp(1.0625), "x": math.exp(60)})
    assert answer(model, tokenizer).text == "bbbb"


def test_a_system_prompt_is_a_first_message(tokenizer):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    given = answer(Biased(WEIGHTS), tokenizer, prompt="Hi", system="Be brief.")
    due = tokenizer.apply_chat_template(chat, add_generation_prompt=True)
    assert given.stats.prompt_tokens == len(due)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": 1}, "did you mean 'temp'"),
        ({"presence_penalty": 3}, "between -2 and 2"),
        ({"logit_bias": {10**7: 1}}, "not a token id"),
        ({"top_logprobs": 21}, "between 0 and 20"),
    ],
)
def test_a_wrong_option_is_named(tokenizer, options, message):
    with pytest.raises(GramdecError, match=message):
        answer(Biased(WEIGHTS), tokenizer, **options)


def test_a_rows_clock_holds_none_of_the_rows_before_it(tokenizer, monkeypatch):
    model = Biased(WEIGHTS)
    monkeypatch.setattr("time.perf_counter", lambda: float(len(model.fed)))
    with Engine(model, tokenizer, batch_size=1, cache_bytes=0) as engine:
        results = engine.batch([PROMPT] * 3, LETTERS, draft=False)
    assert len({result.stats.prefill_seconds for result in results}) == 1

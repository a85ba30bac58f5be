import collections
import math

import mlx.core as mx
import pytest

from gramdec import GramdecError, Grammar, Vocabulary, sample_aligned
from tests.support.models import PROMPT, Biased, random_llama, random_mamba

COIN = {"0": 1, "1": 1, None: 1}


class Peaked:
    """A random model that only says 0, 1 or the end token, and has firm views on which."""

    def __init__(self, model):
        self.model, self.layers = model, model.layers
        if hasattr(model, "make_cache"):
            self.make_cache = model.make_cache

    def __call__(self, tokens, cache=None):
        row = Biased(COIN).row
        return self.model(tokens, cache=cache)[..., : row.size] * 1.5 + row


def true_distribution(model, tokenizer, grammar):
    vocabulary, masses = Vocabulary.from_tokenizer(tokenizer), {}
    todo = [([], 1.0)]
    for tokens, mass in todo:
        text = b"".join(vocabulary[token] for token in tokens).decode()
        if grammar.check(text).status == "rejected":
            continue
        chances = mx.softmax(model(mx.array([PROMPT + tokens]))[0, -1])
        if grammar.accepts(text):
            masses[text] = mass * float(chances[tokenizer.eos_token_id])
        for token in tokenizer.convert_tokens_to_ids(["0", "1"]):
            todo.append(([*tokens, token], mass * float(chances[token])))
    return {text: mass / sum(masses.values()) for text, mass in masses.items()}


@pytest.mark.parametrize(("method", "warm_up"), [("exact", 0), ("asap", 100)])
@pytest.mark.parametrize("make", [random_llama, random_mamba])
def test_samples_follow_the_enumerated_distribution(tokenizer, method, warm_up, make):
    model, grammar, n = Peaked(make(3)), Grammar.from_regex("000|1[01]{1,2}"), 1200
    results = sample_aligned(
        model, tokenizer, PROMPT, grammar, n=n + warm_up, method=method, seed=0
    )
    counts = collections.Counter(result.text for result in results[warm_up:])
    truth = true_distribution(model, tokenizer, grammar)
    assert counts.keys() <= truth.keys() and counts.total() == n
    for text, share in truth.items():
        assert abs(counts[text] - share * n) < 3.5 * math.sqrt(n * share * (1 - share)) + 1


def test_the_very_first_exact_sample_is_unbiased(tokenizer):
    model, grammar = Biased(COIN), Grammar.from_regex("000|1[01]{2}")
    firsts = [sample_aligned(model, tokenizer, PROMPT, grammar, n=1, seed=s)[0] for s in range(500)]
    assert 0.14 < sum(result.text == "000" for result in firsts) / 500 < 0.26  # Masking gives 0.5.


def test_the_prompt_is_read_once(tokenizer):
    model = Biased(COIN)
    sample_aligned(model, tokenizer, PROMPT * 9, Grammar.from_regex("[01]{3}"), n=30, seed=0)
    assert [count for count in model.fed if count > 9] == [27]


def test_hitting_the_cap_is_said(tokenizer):
    grammar, seen = Grammar.from_regex("[01]{30}"), []
    options = {
        "n": 5,
        "seed": 0,
        "max_attempts": 3,
        "progress": lambda *counts: seen.append(counts),
    }
    with pytest.warns(RuntimeWarning, match="only 0 of 5 samples: the cap of 3 attempts"):
        assert sample_aligned(Biased(COIN), tokenizer, PROMPT, grammar, **options) == []
    assert seen == [(0, 1), (0, 2), (0, 3)]


def test_a_grammar_that_the_model_rules_out_ends_at_once(tokenizer):
    with pytest.warns(RuntimeWarning, match="no sentence"):
        assert sample_aligned(Biased(COIN), tokenizer, PROMPT, Grammar.from_regex("2"), n=1) == []


@pytest.mark.parametrize("method", ["exact", "asap"])
def test_samples_are_sentences_within_the_budget(tokenizer, method):
    grammar, model = Grammar.from_regex("0+1"), Biased({"0": 9, "1": 1, None: 1})
    results = sample_aligned(model, tokenizer, PROMPT, grammar, n=20, method=method, max_tokens=4)
    assert len(results) == 20
    assert {result.text for result in results} <= {"01", "001", "0001"}


@pytest.mark.parametrize("options", [{"method": "best"}, {"temp": 0}, {"n": -1}])
def test_wrong_options_are_refused(tokenizer, options):
    with pytest.raises(GramdecError, match=next(iter(options))):
        sample_aligned(
            Biased(COIN), tokenizer, PROMPT, Grammar.from_regex("0"), **{"n": 1} | options
        )

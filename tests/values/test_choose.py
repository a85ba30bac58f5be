"""`Engine.choose` against the model's own probabilities, worked out a label at a time."""

import itertools
import math

import mlx.core as mx
import pytest
from pytest import approx

from gramdec import Engine, GramdecError
from gramdec.engine.scoring import label_search
from tests.support.models import (
    PROMPT,
    Biased,
    encode,
    random_llama,
    random_mamba,
    random_windowed_llama,
)

LABELS = ["no", "not sure", "not at all", "not at home today", "yes", "yes indeed", "é🐙"]


class Counted:
    """Counts the positions that a model is fed."""

    def __init__(self, model):
        self._model, self.positions = model, 0

    def __getattr__(self, name):
        return getattr(self._model, name)

    def __call__(self, tokens, **rest):
        self.positions += tokens.size
        return self._model(tokens, **rest)


def shares(model, tokenizer, prompt, labels):
    weights = {}
    for label in labels:
        tokens = [*encode(label), tokenizer.eos_token_id]
        logits = model(mx.array([prompt + tokens[:-1]]))[0, len(prompt) - 1 :]
        logprobs = logits - mx.logsumexp(logits, axis=-1, keepdims=True)
        weights[label] = math.exp(sum(logprobs[i, token].item() for i, token in enumerate(tokens)))
    return {label: weight / sum(weights.values()) for label, weight in weights.items()}


@pytest.mark.parametrize("make", [random_llama, random_windowed_llama, random_mamba])
@pytest.mark.parametrize(("batch_size", "kept_caches"), [(16, 32), (1, 32), (2, 0)])
def test_it_is_exact(tokenizer, monkeypatch, make, batch_size, kept_caches):
    monkeypatch.setattr(label_search, "_KEPT_CACHES", kept_caches)
    model, prompt = make(), list(range(100, 120))
    due = shares(model, tokenizer, prompt, LABELS)
    with Engine(model, tokenizer, batch_size=batch_size) as engine:
        choice = engine.choose(prompt, LABELS)
    assert choice.probabilities == approx(due, rel=1e-3, abs=0)
    assert choice.label == max(due, key=due.get)


def test_the_prompt_and_common_beginnings_are_read_once(tokenizer):
    model, prompt = Counted(random_llama()), list(range(100, 200))
    labels = [f"it is a very {word}" for word in ("red car", "red bus", "big", "big one")]
    beginnings = {tuple(t[: i + 1]) for t in map(encode, labels) for i in range(len(t))}
    with Engine(model, tokenizer, batch_size=1) as engine:
        engine.choose(prompt, labels)
        assert model.positions == len(prompt) + len(beginnings)
        assert engine.choose(prompt, labels).stats.cached_tokens >= len(prompt) - 1


def test_of_thousands_of_labels_only_a_negligible_share_is_left_out(tokenizer):
    chances = {None: 0.5, **{str(digit): 0.4 / 5**digit for digit in range(10)}}
    labels = ["".join(digits) for digits in itertools.product("0123456789", repeat=4)]
    weights = {label: math.prod(map(chances.get, label)) for label in labels}
    model, total = Counted(Biased(chances)), sum(weights.values())
    with Engine(model, tokenizer) as engine:
        found = engine.choose(PROMPT, labels).probabilities
    assert sum(found.values()) == approx(1)
    assert 0 < sum(weights[label] for label in labels if not found[label]) / total <= 1e-4
    assert found == approx({label: weights[label] / total for label in labels}, abs=1e-4)
    assert model.positions < len(labels) / 3


def test_a_label_with_a_token_that_the_model_lacks_has_no_chance(tokenizer):
    assert encode("a kettle")[1] > 512
    with Engine(random_llama(width=512), tokenizer) as engine:
        found = engine.choose(PROMPT, ["a", "b kettle", "kettle"]).probabilities
    assert found == {"a": 1, "b kettle": 0, "kettle": 0}


def test_few_labels_are_shown_to_the_model(tokenizer):
    with Engine(random_llama(), tokenizer) as engine:
        shown = engine.choose("Rain?", ["yes", "no", "yes"], system="Be brief.")
        told = engine.choose(
            'Answer with one of: "yes", "no"\n\nRain?',
            ("yes", "no"),
            system="Be brief.",
            show_schema=False,
        )
    assert shown.probabilities == approx(told.probabilities, rel=1e-3)


@pytest.mark.parametrize(
    ("system", "example", "is_listed"),
    [
        ("Say yes or no.", "yes", False),
        ("Say yes if so.", "no", False),
        ("Take note.", "yes", True),
    ],
)
def test_labels_that_earlier_messages_name_are_not_listed(tokenizer, system, example, is_listed):
    turns = [("user", "Snow?"), ("assistant", example), ("user", "Rain, yes or no?")]
    prompt = [{"role": role, "content": text} for role, text in turns]
    with Engine(random_llama(), tokenizer) as engine:
        usual = engine.choose(prompt, ["yes", "no"], system=system)
        bare = engine.choose(prompt, ["yes", "no"], system=system, show_schema=False)
    assert (usual.stats.prompt_tokens > bare.stats.prompt_tokens) == is_listed


def test_a_control_token_s_name_is_a_label_like_any_other(tokenizer):
    with Engine(random_llama(), tokenizer) as engine:
        assert engine.choose(PROMPT, ["<|im_end|>", "a"]).probabilities["<|im_end|>"] < 1e-9


@pytest.mark.parametrize(
    ("labels", "options", "problem"),
    [
        ("yes", {}, "a list of strings"),
        ([], {}, "one or more strings"),
        (["a", ""], {}, "none of them empty"),
        (["a", 1], {}, "one or more strings"),
        (["\ud800"], {}, "cannot be written"),
        (["a"], {"temp": 1.0}, "takes no temp"),
        (["a"], {"tmp": 1.0}, "unknown option"),
        (["b"], {}, "none of the labels any chance"),
    ],
)
def test_a_wrong_call_is_refused(tokenizer, labels, options, problem):
    with Engine(Biased({"a": 1, None: 1}), tokenizer) as engine:
        with pytest.raises(GramdecError, match=problem):
            engine.choose(PROMPT, labels, **options)
        assert engine.choose(PROMPT, ["a", "b"]).probabilities == {"a": 1, "b": 0}

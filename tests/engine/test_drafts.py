import json

import mlx.core as mx
import pytest

from gramdec import Grammar, Vocabulary, generate, stream_generate
from gramdec.engine.answer.answer import Answer
from gramdec.engine.caches.model_cache import ModelCache
from tests.support.models import (
    PROMPT,
    Scripted,
    encode,
    random_llama,
    random_mamba,
    random_windowed_llama,
)

PET = {"species": "cat", "neutered": True, "home_address": {"street_name": "Elm", "floor": 3}}
SCHEMA = {
    "type": "object",
    "properties": {
        "species": {"enum": ["cat", "dog"]},
        "neutered": {"type": "boolean"},
        "home_address": {
            "type": "object",
            "properties": {"street_name": {"type": "string"}, "floor": {"type": "integer"}},
            "required": ["street_name"],
        },
    },
    "required": ["species", "home_address"],
}


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":")}], ids=str)
def test_drafts_follow_the_models_spacing(tokenizer, style):
    text = json.dumps([PET] * 3, **style)
    model, grammar = Scripted(text), Grammar.from_schema({"type": "array", "items": SCHEMA})
    result = generate(model, tokenizer, PROMPT, grammar)
    assert result.tokens == encode(text)
    assert result.stats.forward_passes == len(model.fed) < 0.5 * len(result.tokens)
    assert sum(model.fed[1:]) < 1.3 * len(result.tokens)


def test_extraction_drafts_from_the_prompt(tokenizer):
    sentence = " the quick brown fox jumps over the lazy dog by the old mill"
    prompt = encode(f"Copy:{sentence}. Go.")
    model = Scripted(sentence, len(prompt))
    steps = list(stream_generate(model, tokenizer, prompt, Grammar.from_regex("[a-z ]+")))
    assert steps[-1].result.text == sentence
    assert sum(step.how == "drafted" for step in steps) >= 5


def test_drafts_that_keep_missing_stop(tokenizer):
    schema = {"type": "object", "properties": {"a": {"const": 1}, "z": {"const": 1}}}
    grammar = Grammar.from_schema({"type": "array", "items": schema})
    model = Scripted(json.dumps([{"z": 1}] * 40))
    stats = generate(model, tokenizer, PROMPT, grammar).stats
    assert stats.drafted_tokens - stats.accepted_drafts < 20


@pytest.mark.parametrize("make", [random_llama, random_windowed_llama, random_mamba])
@pytest.mark.parametrize(
    "sampling", [{}, {"temp": 1, "seed": 3}, {"temp": 1, "seed": 3, "top_k": 9}]
)
def test_drafts_change_no_output(tokenizer, make, sampling):
    grammar = Grammar.from_schema(SCHEMA, whitespace="spaced")
    drafted, plain = (
        generate(make(2), tokenizer, PROMPT, grammar, max_tokens=45, draft=draft, **sampling)
        for draft in (True, False)
    )
    assert drafted.tokens == plain.tokens and grammar.accepts(drafted.text)
    assert plain.stats.drafted_tokens == 0
    assert drafted.stats.drafted_tokens > drafted.stats.accepted_drafts > 0


@pytest.mark.parametrize("make", [random_llama, random_windowed_llama, random_mamba])
def test_the_cache_ends_up_as_if_nothing_had_been_guessed(tokenizer, make):
    model, grammar = make(4), Grammar.from_regex("([a-z ]{9}-1234-)+")
    matcher = grammar.matcher(Vocabulary.from_tokenizer(tokenizer))
    tokens = []
    for _ in range(20):
        tokens.append(int(mx.argmax(matcher.apply(model(mx.array([PROMPT + tokens]))[0, -1]))))
        matcher.advance(tokens[-1])
    result = generate(model, tokenizer, PROMPT, grammar, max_tokens=20, close=False)
    assert result.tokens == tokens


@pytest.mark.parametrize("make", [random_llama, random_mamba])
def test_the_next_pass_is_dispatched_before_the_host_waits(tokenizer, make, monkeypatch):
    """The spies call through. `settle` is where the host first reads the token."""
    events = []

    def spy(owner, name, describe):
        real = getattr(owner, name)

        def noting(*arguments):
            events.extend(describe(*arguments))
            return real(*arguments)

        monkeypatch.setattr(owner, name, noting)

    spy(ModelCache, "feed_ahead", lambda *_: ["forward"])
    spy(mx, "async_eval", lambda first: ["dispatch"] * isinstance(first, mx.array))
    spy(Answer, "settle", lambda *_: ["wait"])
    steps = stream_generate(make(1), tokenizer, PROMPT, Grammar.from_regex("(?s).*"))
    assert len([next(steps) for _ in range(5)]) == 5
    assert events == ["forward", "dispatch", "wait"] * 5

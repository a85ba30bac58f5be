import mlx.core as mx
import mlx_lm
import pytest
from mlx_lm.generate import BatchGenerator

from gramdec import GramdecError, Grammar, generate, logits_processor
from tests.support.models import PROMPT, encode, random_llama

DATE = Grammar.load("date")


def own_text(model, tokenizer, grammar, prompt=PROMPT):
    return generate(model, tokenizer, prompt, grammar).text


@pytest.mark.parametrize("draft_seed", [None, 0, 1])
def test_plain_and_speculative_loops(tokenizer, draft_seed):
    model = random_llama(0)
    draft = {} if draft_seed is None else {"draft_model": random_llama(draft_seed)}
    processors = [logits_processor(DATE, tokenizer)]
    for _ in range(2):  # The same prompt again starts afresh.
        text = mlx_lm.generate(model, tokenizer, PROMPT, logits_processors=processors, **draft)
        assert text == own_text(model, tokenizer, DATE)


def test_the_batch_loop(tokenizer):
    model, grammars = random_llama(0), [DATE, Grammar.load("yes-no")]
    prompts = [PROMPT, [7, 8, 9, 10, 11]]
    batch = BatchGenerator(model, max_tokens=20, stop_tokens=[[tokenizer.eos_token_id]])
    processors = [[logits_processor(grammar, tokenizer)] for grammar in grammars]
    tokens = {uid: [] for uid in batch.insert(prompts, logits_processors=processors)}
    while responses := batch.next_generated():
        for response in responses:
            tokens[response.uid] += [response.token] * (response.finish_reason is None)
    expected = [own_text(model, tokenizer, *pair) for pair in zip(grammars, prompts, strict=True)]
    assert [tokenizer.decode(found) for found in tokens.values()] == expected


def test_a_dead_end_raises_rather_than_letting_token_zero_through(tokenizer):
    process = logits_processor(Grammar.from_choices(["a\x04"]), tokenizer)
    process(mx.array(PROMPT), mx.zeros((1, 49152)))
    with pytest.raises(GramdecError, match="dead end"):
        process(mx.array(PROMPT + encode("a")), mx.zeros((1, 49152)))

"""Throughput of a batch against the same prompts one by one."""

import time
from dataclasses import dataclass

import gramdec

ANIMALS = ["cat", "dog", "owl", "fox", "bee", "cow", "eel", "yak"]
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "about": {"type": "string"}},
    "required": ["name", "about"],
}


@dataclass(frozen=True)
class Throughput:
    """Generated tokens a second, with the time to read the prompts included."""

    prompts: int
    one_by_one: float
    batched: float
    same_answers: int


def measure_batches(model, tokenizer, prompts=8, max_tokens=24):
    grammar = gramdec.Grammar.from_schema(SCHEMA)
    texts = [f"The {ANIMALS[n % len(ANIMALS)]} as JSON: " for n in range(prompts)]
    options = {"max_tokens": max_tokens, "raw": True}

    def timed(run):
        start = time.perf_counter()
        results = run()
        tokens = sum(result.stats.generated_tokens for result in results)
        return tokens / (time.perf_counter() - start), [result.text for result in results]

    gramdec.generate(model, tokenizer, texts[0], grammar, **options)  # Builds the token tables.
    alone, expected = timed(
        lambda: [gramdec.generate(model, tokenizer, text, grammar, **options) for text in texts]
    )
    together, answers = timed(
        lambda: gramdec.batch_generate(
            model, tokenizer, texts, grammar, batch_size=prompts, **options
        )
    )
    return Throughput(prompts, alone, together, sum(map(str.__eq__, expected, answers)))

"""Schema extraction on a real model: tokens a second with the prompt's reading left out."""

import json
import time
from collections import Counter, defaultdict
from importlib.util import find_spec

import jsonschema
import mlx.core as mx
from mlx_lm.generate import generate_step

from gramdec import Grammar, stream_generate
from tests.benchmarks.engines import Llguidance

MAX_TOKENS = 90
TEXT, COUNT, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
TASKS = [
    (
        "Order 5531 from Harbour Street Bakery: 12 sourdough loaves, to be delivered on Friday.",
        {"order_number": COUNT, "customer_name": TEXT, "product_name": TEXT, "delivery_day": TEXT},
    ),
    (
        "The night train from Vienna to Hamburg has 9 carriages and serves breakfast.",
        {
            "departure_city": TEXT,
            "arrival_city": TEXT,
            "carriage_count": COUNT,
            "has_breakfast": FLAG,
        },
    ),
    (
        "Ticket 88: the printer on the third floor is out of toner. This is urgent.",
        {
            "ticket_id": COUNT,
            "problem_summary": TEXT,
            "priority_level": {"enum": ["low", "urgent"]},
        },
    ),
]


class _Counting:
    """A model that counts its calls."""

    def __init__(self, model):
        self.model, self.calls = model, 0

    def __call__(self, *arguments, **options):
        self.calls += 1
        return self.model(*arguments, **options)

    def __getattr__(self, name):
        return getattr(self.model, name)


def _with_mlx_lm(model, tokenizer, prompt, processors):
    counting, tokens, started = _Counting(model), [], []

    def note_prefill(done, total):
        if done == total - 1:
            started[:] = time.perf_counter(), counting.calls

    options = {"logits_processors": processors, "prompt_progress_callback": note_prefill}
    for token, _ in generate_step(mx.array(prompt), counting, max_tokens=MAX_TOKENS, **options):
        if token in tokenizer.eos_token_ids:
            break
        tokens.append(token)
    seconds = time.perf_counter() - started[0]
    mx.synchronize()
    return tokenizer.decode(tokens), len(tokens), counting.calls - started[1], seconds


def _with_gramdec(model, tokenizer, prompt, schema, draft):
    grammar = Grammar.from_schema(schema)
    *_, last = stream_generate(
        model, tokenizer, prompt, grammar, max_tokens=MAX_TOKENS, draft=draft
    )
    stats = last.result.stats
    mx.synchronize()
    return last.result.text, stats.generated_tokens, stats.forward_passes, stats.decode_seconds


def _is_valid(text, schema):
    try:
        return jsonschema.Draft202012Validator(schema).is_valid(json.loads(text))
    except ValueError:
        return False


def compare_decoding(model, tokenizer):
    """For each loop, its totals of tokens, passes, seconds and valid documents."""
    loops = {
        "gramdec": lambda p, s: _with_gramdec(model, tokenizer, p, s, draft=True),
        "gramdec, `draft=False`": lambda p, s: _with_gramdec(model, tokenizer, p, s, draft=False),
        "mlx-lm, unconstrained": lambda p, s: _with_mlx_lm(model, tokenizer, p, []),
    }
    if find_spec("llguidance"):
        peer = Llguidance(tokenizer._tokenizer)
        loops["mlx-lm with llguidance"] = lambda p, s: _with_mlx_lm(
            model, tokenizer, p, [peer.logits_processor(s)]
        )
    totals = defaultdict(Counter)
    for index, (passage, properties) in enumerate(TASKS):
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        schema["additionalProperties"] = False
        request = f"{passage}\nExtract this as JSON with the keys {', '.join(properties)}."
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": request}],
            add_generation_prompt=True,
            enable_thinking=False,
        )
        if not index:
            loops["gramdec"](prompt, schema)  # Reads the weights and builds the vocabulary.
        for name, loop in loops.items():
            text, tokens, passes, seconds = loop(prompt, schema)
            totals[name].update(tokens=tokens, passes=passes, seconds=seconds)
            totals[name]["valid"] += _is_valid(text, schema)
    return totals

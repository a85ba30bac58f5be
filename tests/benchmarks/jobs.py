"""Whole jobs on a real model, the reading of their prompts included."""

import copy
import json
import time
from importlib.util import find_spec
from typing import NamedTuple

import jsonschema
import mlx.core as mx
from mlx_lm.models.cache import make_prompt_cache

from gramdec import Engine, Grammar
from tests.benchmarks.engines import Llguidance
from tests.support.architectures import Watched

MAX_TOKENS = 60
KEYS = {"product_name": "string", "item_count": "integer", "delivery_day": "string"}
SCHEMA = {
    "type": "object",
    "properties": {key: {"type": kind} for key, kind in KEYS.items()},
    "required": list(KEYS),
    "additionalProperties": False,
}
WORDINGS = [
    "Please send {1} {0} on {2}.",
    "For {2} we need {1} {0}, thank you.",
    "{1} {0} should reach the shop by {2}.",
]
PRODUCTS = [
    *("sourdough loaves", "paper lanterns", "garden chairs", "oak shelves", "wool blankets"),
    *("bicycle bells", "copper kettles", "tennis rackets", "flower pots", "desk lamps"),
]
DAYS = ["Monday", "Tuesday", "Friday", "Saturday"]
EXAMPLES = 2


class Measured(NamedTuple):
    seconds: float
    positions: int
    passes: int
    texts: list[str]

    @property
    def valid(self):
        return sum(map(_is_valid, self.texts))


def prompts(tokenizer, rows):
    """An instruction and worked examples that all rows share, then each row's own order."""
    orders = [(name, 3 + 7 * n, DAYS[n % len(DAYS)]) for n, name in enumerate(PRODUCTS)]
    asked = [{"role": "user", "content": WORDINGS[n % 3].format(*o)} for n, o in enumerate(orders)]
    shared = [{"role": "system", "content": "Extract each order as JSON."}]
    for question, order in zip(asked, orders[:EXAMPLES], strict=False):
        answer = json.dumps(dict(zip(KEYS, order, strict=True)))
        shared += [question, {"role": "assistant", "content": answer}]
    options = {"add_generation_prompt": True, "enable_thinking": False}
    return [tokenizer.apply_chat_template([*shared, q], **options) for q in asked[EXAMPLES:][:rows]]


def compare_jobs(model, tokenizer, rows=8):
    """Each way starts with an empty model cache and a new grammar."""
    asked = prompts(tokenizer, rows)

    def on_engine(call):
        def run(model):
            with Engine(model, tokenizer) as engine:
                return [result.text for result in call(engine, Grammar.from_schema(SCHEMA))]

        return run

    ways = {
        "gramdec, one by one": on_engine(
            lambda engine, g: [engine.generate(p, g, max_tokens=MAX_TOKENS) for p in asked]
        ),
        "gramdec, as a batch": on_engine(lambda e, g: e.batch(asked, g, max_tokens=MAX_TOKENS)),
    }
    if find_spec("llguidance"):
        peer = Llguidance(tokenizer._tokenizer)
        for name, shares in (("the prompt shared by hand", True), ("nothing shared", False)):
            ways[f"mlx-lm with llguidance, {name}"] = lambda model, shares=shares: _with_peer(
                model, tokenizer, peer, asked, shares
            )
    with Engine(model, tokenizer) as engine:  # Reads the weights and builds the vocabulary.
        engine.generate(asked[0][:4], Grammar.from_regex("[0-9]"))
    measured = {}
    for name, run in ways.items():
        watched, start = Watched(model), time.perf_counter()
        texts = run(watched)
        seconds = time.perf_counter() - start
        measured[name] = Measured(seconds, watched.positions, len(watched.passes), texts)
    return measured


def _with_peer(model, tokenizer, peer, asked, shares):
    common = next(n for n, column in enumerate(zip(*asked, strict=False)) if len(set(column)) > 1)
    shared, cache, texts = common * shares, make_prompt_cache(model), []

    def read(tokens, cache):
        if tokens:
            model(mx.array([tokens]), cache=cache)
            mx.eval([layer.state for layer in cache])

    read(asked[0][:shared], cache)
    for prompt in asked:
        own, tokens = copy.deepcopy(cache), prompt[-1:]
        read(prompt[shared:-1], own)
        peer.start(SCHEMA)
        while len(tokens) <= MAX_TOKENS and not peer.matcher.is_stopped():
            logits = model(mx.array([tokens[-1:]]), cache=own)[0, -1]
            tokens.append(peer.masked(logits).argmax().item())
            peer.advance(tokens[-1])
        texts.append(tokenizer.decode(tokens[1:], skip_special_tokens=True))
    return texts


def _is_valid(text):
    try:
        return jsonschema.Draft202012Validator(SCHEMA).is_valid(json.loads(text))
    except ValueError:
        return False

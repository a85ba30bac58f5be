"""Small real MLX models for tests: random ones, and one that follows a script."""

import dataclasses
import functools
import json
import math

import mlx.core as mx
import mlx.nn as nn
from mlx.utils import tree_flatten
from mlx_lm.models import llama, mamba
from mlx_lm.models.cache import KVCache
from mlx_lm.tokenizer_utils import TokenizerWrapper
from transformers import AutoTokenizer

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WIDTH = 49152 + 64  # Real models pad their logits too.
PROMPT = [100, 200, 300]


@functools.cache
def smol_tokenizer():
    return TokenizerWrapper(AutoTokenizer.from_pretrained(REAL_MODEL))


def encode(text, tokenizer=None):
    return (tokenizer or smol_tokenizer()).encode(text, add_special_tokens=False)


def random_llama(seed=0, width=WIDTH, **changes):
    mx.random.seed(seed)
    shape = {
        "model_type": "llama",
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "intermediate_size": 32,
        "num_attention_heads": 2,
        "rms_norm_eps": 1e-5,
        "vocab_size": width,
        "tie_word_embeddings": False,
    }
    model = llama.Model(llama.ModelArgs(**shape | changes))
    mx.eval(model.parameters())
    return model


def random_windowed_llama(seed=0, window=12):
    """Its rotating cache stops trimming once the window fills."""
    kinds = ["sliding_attention", "full_attention"]
    return random_llama(seed, sliding_window=window, layer_types=kinds)


def random_mamba(seed=0):
    """Recurrent: its cache never trims."""
    mx.random.seed(seed)
    shape = mamba.ModelArgs(
        model_type="mamba",
        vocab_size=WIDTH,
        hidden_size=16,
        intermediate_size=16,
        state_size=4,
        num_hidden_layers=1,
        conv_kernel=3,
        use_bias=False,
        use_conv_bias=True,
        time_step_rank=2,
        tie_word_embeddings=False,
    )
    model = mamba.Model(shape)
    mx.eval(model.parameters())
    return model


def save_model(model, folder):
    """Write a model that `gramdec.load(folder)` and `--model` can read."""
    mx.save_safetensors(str(folder / "model.safetensors"), dict(tree_flatten(model.parameters())))
    config = {k: v for k, v in dataclasses.asdict(model.args).items() if v is not None}
    (folder / "config.json").write_text(json.dumps(config))
    smol_tokenizer().save_pretrained(folder)
    return folder


class Scripted(nn.Module):
    """Wants the script's next token at each position, whatever came before; then the end token."""

    def __init__(self, script, prompt_length=3, tokenizer=None, width=WIDTH):
        super().__init__()
        tokenizer = tokenizer or smol_tokenizer()
        tokens = encode(script, tokenizer) if isinstance(script, str) else list(script)
        self.wanted = mx.array([0] * (prompt_length - 1) + tokens + [tokenizer.eos_token_id])
        mx.eval(self.wanted)
        self.width = width
        self.fed = []  # The number of tokens in each call.

    def make_cache(self):
        return [KVCache()]

    def __call__(self, tokens, cache):
        start, count = cache[0].offset, tokens.shape[1]
        cache[0].update_and_fetch(mx.zeros((1, 1, count, 1)), mx.zeros((1, 1, count, 1)))
        self.fed.append(count)
        wanted = self.wanted[mx.minimum(mx.arange(start, start + count), self.wanted.size - 1)]
        return (mx.arange(self.width) == wanted[:, None])[None] * 20.0


class Biased(Scripted):
    """Always gives these texts these weights, and all others none. None is the end token."""

    def __init__(self, weights, width=512):
        super().__init__([], width=width)
        row = [-math.inf] * width
        for text, weight in weights.items():
            (token,) = [smol_tokenizer().eos_token_id] if text is None else encode(text)
            row[token] = math.log(weight)
        self.row = mx.array(row)

    def __call__(self, tokens, cache):
        return super().__call__(tokens, cache) * 0 + self.row

"""mlx-lm's real architectures made tiny, one for each kind of cache."""

from importlib import import_module

import mlx.core as mx
import mlx.nn as nn

_SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "rms_norm_eps": 1e-5,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": False,
}
_KINDS = {
    "attention": {"model_type": "llama"},
    "quantised": {"model_type": "llama"},
    "window": {"model_type": "gemma3_text", "sliding_window": 8, "sliding_window_pattern": 2},
    "linear attention": {
        "model_type": "qwen3_5",
        "full_attention_interval": 2,
        "linear_num_key_heads": 1,
        "linear_num_value_heads": 1,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 32,
    },
    "convolution": {
        "model_type": "lfm2",
        "layer_types": ["conv", "full_attention"],
        "full_attn_idxs": [1],
        "conv_L_cache": 3,
        "conv_bias": False,
        "norm_eps": 1e-5,
        "block_dim": 32,
        "block_ff_dim": 32,
        "block_multiple_of": 8,
        "block_ffn_dim_multiplier": 1.0,
        "block_auto_adjust_ff_dim": False,
    },
    "two caches a layer": {
        "model_type": "falcon_h1",
        "mamba_n_heads": 2,
        "mamba_d_head": 16,
        "mamba_d_ssm": 32,
        "mamba_d_state": 32,
        "lm_head_multiplier": 1.0,
    },
}
KINDS = list(_KINDS)
# The first tokens of the test tokenizer, among which are all letters and digits.
NARROW = 256


def tiny_model(kind="attention", width=NARROW):
    mx.random.seed(1)
    shape = _SHAPE | _KINDS[kind] | {"vocab_size": width}
    module = import_module(f"mlx_lm.models.{shape['model_type']}")
    model = module.Model(module.ModelArgs.from_dict(shape))
    if kind == "quantised":
        nn.quantize(model, group_size=32, bits=4)
    mx.eval(model.parameters())
    return model


class Watched:
    """Notes the shape of each pass, and lets `before` act on it first."""

    def __init__(self, model, before=lambda tokens: None):
        self.model, self.before, self.passes = model, before, []

    def __call__(self, tokens, **options):
        self.before(tokens)
        self.passes.append(tokens.shape)
        return self.model(tokens, **options)

    def __getattr__(self, name):
        return getattr(self.model, name)

    @property
    def positions(self):
        return sum(rows * width for rows, width in self.passes)

"""Applying a packed mask, with ordinary MLX operations that run on any backend."""

import mlx.core as mx


def unpack(mask: mx.array, width: int) -> mx.array:
    """One boolean a token. Ids past the mask's end are illegal."""
    bits = (mask[:, None] >> mx.arange(32, dtype=mx.uint32)) & 1
    legal = bits.reshape(-1)[:width].astype(mx.bool_)
    return mx.pad(legal, (0, width - legal.size)) if legal.size < width else legal


def apply_mask(logits: mx.array, mask: mx.array) -> mx.array:
    return mx.where(unpack(mask, logits.shape[-1]), logits, mx.array(-mx.inf, logits.dtype))

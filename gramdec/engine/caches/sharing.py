"""Finds out, by trying, how far a model's rows can share a pass."""

from enum import Enum, auto
from typing import Any, cast

import mlx.core as mx
from mlx_lm.models import cache as kinds

from gramdec.engine import ranks
from gramdec.engine.caches.model_cache import ModelCache

_PADDABLE = (kinds.KVCache, kinds.RotatingKVCache, kinds.ArraysCache)
_SHORT_ROW, _LONG_ROW = [1, 2], [1, 2, 3, 4, 5, 6]
# Above the rounding of half precision, and below what four more tokens do to a state.
_TOLERANCE = 0.02


class Sharing(Enum):
    NONE = auto()
    EVEN = auto()  # Every row feeds the same number of tokens, so none can be drafts.
    PADDED = auto()


def sharing_of(model: Any) -> Sharing:
    """Some caches cannot merge, and some recurrent layers take padding for tokens."""
    empty = ModelCache(model)
    # A merged rotating cache forgets to keep its first tokens.
    if not empty.layers or any(getattr(leaf, "keep", 0) for leaf in empty.leaves()):
        return Sharing.NONE
    try:
        even = _first_of(empty, [_SHORT_ROW, _SHORT_ROW])
    except Exception:
        return Sharing.NONE
    if not all(type(leaf) in _PADDABLE for leaf in empty.leaves()):
        return Sharing.EVEN
    if not empty.undoes_whole_passes:
        return Sharing.PADDED
    try:
        padded = _first_of(empty, [_SHORT_ROW, _LONG_ROW])
        agrees = all(map(_is_close, _recurrent_states(even), _recurrent_states(padded)))
    except Exception:
        agrees = False
    return Sharing.PADDED if ranks.all_agree(agrees) else Sharing.EVEN


def _first_of(empty: ModelCache, rows: list[list[int]]) -> ModelCache:
    cache = ModelCache.merge([empty.fork() for _ in rows])
    if cache.feed(rows).shape[0] != len(rows):
        raise ValueError("the model gives logits for one row only")
    cache.keep()
    return cache.select([0])


def _recurrent_states(cache: ModelCache) -> list[mx.array]:
    leaves = (leaf for leaf in cache.leaves() if type(leaf) is kinds.ArraysCache)
    return [state.astype(mx.float32) for leaf in leaves for state in cast(Any, leaf.cache)]


def _is_close(first: mx.array, second: mx.array) -> bool:
    return bool(mx.abs(first - second).sum() <= _TOLERANCE * mx.abs(first).sum())

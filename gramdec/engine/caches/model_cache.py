"""A model's cache of one or several rows, whatever kinds of layer it has.

Attention layers can drop any number of their last tokens. A full sliding window can drop only
those of its latest pass. Any other layer, such as a recurrent one, can drop none: it is copied
before a pass that may be wrong, and a row that was wrong loses that whole pass.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten, tree_map
from mlx_lm.models import cache as kinds

_ATTENTION = (kinds.KVCache, kinds.QuantizedKVCache, kinds.BatchKVCache)
_WINDOWS = (kinds.RotatingKVCache, kinds.BatchRotatingKVCache)
# Held by the rows of a pass that are shorter than the others.
_PADDING = 0


class ModelCache:
    """One row has mlx-lm's plain layers, and several have its batch layers."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.layers: list[Any] = kinds.make_prompt_cache(model)
        self.lengths = [0]  # The tokens that each row holds.
        self._fed: list[int] = []
        self._snapshots: list[tuple[Any, Any]] = []
        self.always_trims = all(type(layer) in _ATTENTION for layer in self.leaves())
        self.undoes_whole_passes = not all(map(_drops_tokens, self.leaves()))

    def leaves(self) -> Iterator[Any]:
        return _leaves(self.layers)

    def arrays(self) -> list[mx.array]:
        states = tree_flatten([layer.state for layer in self.layers])
        return [value for _, value in states if isinstance(value, mx.array)]  # type: ignore[str-unpack]

    @property
    def trims(self) -> bool:
        """Whether `fork` can stop short of the end."""
        return not self.undoes_whole_passes and all(leaf.is_trimmable() for leaf in self.leaves())

    def fork(self, length: int | None = None) -> ModelCache:
        """A copy of a lone row, or of its first tokens. Arrays are shared until written."""
        twin = self._holding(copy.deepcopy(self.layers), self.lengths)
        if length is not None and length < self.lengths[0]:
            for leaf in twin.leaves():
                leaf.trim(self.lengths[0] - length)
            twin.lengths = [length]
        return twin

    def feed(self, rows: Sequence[Sequence[int]], *, may_be_wrong: bool = False) -> mx.array:
        """Lazy logits for each row and position. `keep` must follow."""
        width = max(map(len, rows))
        tokens = mx.array([[*row, *[_PADDING] * (width - len(row))] for row in rows])
        return self._run(tokens, [len(row) for row in rows], may_be_wrong)

    def feed_ahead(self, token: mx.array) -> mx.array:
        """As `feed`, for a lone row and a token that the device has yet to pick."""
        return self._run(token[None], [1], may_be_wrong=True)

    def _run(self, tokens: mx.array, lengths: list[int], may_be_wrong: bool) -> mx.array:
        self._fed = lengths
        if max(lengths) > 1 and len(lengths) > 1:
            for leaf in self.leaves():
                _unrotate(leaf)
        if self.undoes_whole_passes:
            copied = [leaf for leaf in self.leaves() if self._needs_snapshot(leaf)]
            self._snapshots = [(leaf, copy.deepcopy(leaf)) for leaf in copied if may_be_wrong]
            if min(lengths) < max(lengths):
                for leaf in copied:
                    leaf.prepare(lengths=lengths)
        logits: mx.array = self._model(tokens, cache=self.layers)
        return logits

    def keep(self, counts: Sequence[int] | None = None) -> None:
        """Of the latest pass, only so many tokens of each row were right. By default, all."""
        fed, width = self._fed, max(self._fed)
        counts = fed if counts is None else counts
        if self.undoes_whole_passes:
            counts = [
                count * (count == all_fed) for count, all_fed in zip(counts, fed, strict=True)
            ]
        if min(counts) < width:
            for leaf in self.leaves():
                if not self._needs_snapshot(leaf):
                    _drop(leaf, [width - count for count in counts], width)
                elif len(fed) > 1:
                    leaf.finalize()
        if not all(counts):
            for leaf, snapshot in self._snapshots:
                _restore(leaf, snapshot, [not count for count in counts])
        self._snapshots = []
        self.lengths = [sum(pair) for pair in zip(self.lengths, counts, strict=True)]

    def _needs_snapshot(self, leaf: Any) -> bool:
        # A lone window cannot drop all of a pass, as it must when another layer does.
        is_lone_window = type(leaf) is kinds.RotatingKVCache
        return self.undoes_whole_passes and (is_lone_window or not _drops_tokens(leaf))

    @staticmethod
    def merge(caches: Sequence[ModelCache]) -> ModelCache:
        """The rows of all, in order. Only the first may have several, and it is used up."""
        first = caches[0]
        if len(caches) == 1:
            return first
        lone = [cache.layers for cache in caches if len(cache.lengths) == 1]
        layers = [column[0].merge(list(column)) for column in zip(*lone, strict=True)]
        if len(first.lengths) > 1:
            for layer, more in zip(first.layers, layers, strict=True):
                layer.extend(more)
            layers = first.layers
        return first._holding(layers, [length for cache in caches for length in cache.lengths])

    def select(self, rows: list[int]) -> ModelCache:
        """Only these rows. For more than one, this cache is used up."""
        if len(rows) > 1:
            for layer in self.layers:
                layer.filter(rows)
            return self._holding(self.layers, [self.lengths[row] for row in rows])
        if len(self.lengths) == 1:
            return self
        if not self.lengths[rows[0]]:
            return ModelCache(self._model)
        layers = [layer.extract(rows[0]) for layer in self.layers]
        for leaf in _leaves(layers):
            if isinstance(leaf, kinds.ArraysCache):  # Its slices would keep all rows in memory.
                leaf.cache = tree_map(mx.contiguous, leaf.cache)
        return self._holding(layers, [self.lengths[rows[0]]])

    def _holding(self, layers: list[Any], lengths: list[int]) -> ModelCache:
        twin = copy.copy(self)
        twin.layers, twin.lengths, twin._snapshots = layers, lengths, []
        return twin


def _leaves(layers: Iterable[Any]) -> Iterator[Any]:
    for layer in layers:
        if isinstance(layer, kinds.CacheList):
            yield from _leaves(layer.caches)
        else:
            yield layer


def _drops_tokens(leaf: Any) -> bool:
    """By exact type: a subclass may hold more state, and some claim to trim but lose tokens."""
    return type(leaf) in _ATTENTION or (type(leaf) in _WINDOWS and not getattr(leaf, "keep", 0))


def _unrotate(leaf: Any) -> None:
    """Before a wide pass: mlx-lm's mask for a window that has wrapped hides a short row's start."""
    if type(leaf) is kinds.BatchRotatingKVCache and leaf.rotated:
        keys, values, *rest, index, _ = leaf.state
        keys, values = (mx.roll(array, -index, axis=2) for array in (keys, values))
        leaf.state = keys, values, *rest, keys.shape[2], False


def _drop(leaf: Any, counts: list[int], width: int) -> None:
    """Take the last tokens of the latest pass, which had this width, from each row."""
    if type(leaf) is kinds.BatchRotatingKVCache:
        leaf.prepare(lengths=[-count for count in counts], right_padding=counts)
        leaf.finalize()
        return
    leaf.trim(least := min(counts))
    if type(leaf) in _WINDOWS and width > 1:
        keys, values, *rest = leaf.state
        leaf.state = keys[..., :-least, :], values[..., :-least, :], *rest
    elif max(counts) > least:
        leaf.prepare(right_padding=[count - least for count in counts])
        leaf.finalize()


def _restore(leaf: Any, snapshot: Any, rows: list[bool]) -> None:
    if len(rows) == 1:
        vars(leaf).update(vars(snapshot))
        return
    for index, (before, after) in enumerate(zip(snapshot.cache, leaf.cache, strict=True)):
        goes_back = mx.array(rows).reshape(-1, *[1] * (after.ndim - 1))
        leaf[index] = mx.where(goes_back, mx.zeros_like(after) if before is None else before, after)

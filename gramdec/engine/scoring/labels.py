"""Weighs labels by the model's own probabilities, reading each common beginning once."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from gramdec import limits
from gramdec.engine.options import checked
from gramdec.engine.prompt import Prompt, is_token_ids, turn_for
from gramdec.engine.request import labels_instruction
from gramdec.engine.results import Stats
from gramdec.engine.running import in_order
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scoring.lookup import Lookup
from gramdec.errors import GramdecError, LimitError
from gramdec.masks.vocabulary import Vocabulary

# Up to this many labels, each is shown to the model and weighed however unlikely it is.
_FEW_LABELS = 100
# With more, the labels that are left out hold at most this share of the weight.
_NEGLIGIBLE = 1e-4
_OPTIONS = ("system", "raw", "show_schema", "template_args")


@dataclass(frozen=True)
class Choice:
    """The likeliest label, and each label's share of the probability."""

    label: str
    probabilities: dict[str, float]
    stats: Stats = field(default_factory=Stats, repr=False, compare=False)


@dataclass
class _Node:
    """Of the trie of the labels' tokens."""

    children: dict[int, _Node] = field(default_factory=dict)
    label: str | None = None


@dataclass(order=True)
class _Branch:
    """A token after a lookup, not yet read. In logs, its labels weigh at most `-surprise`."""

    surprise: float
    order: int
    token: int = field(compare=False)
    node: _Node = field(compare=False)
    after: Lookup = field(compare=False)

    def follow(self) -> tuple[Lookup, _Node]:
        """As far as the next label or fork."""
        node, path = self.node, []
        while node.label is None and len(node.children) == 1:
            [(token, node)] = node.children.items()
            path.append(token)
        return Lookup([*self.after.history, self.token], path, self.after), node


class Labels:
    def __init__(self, tokenizer: Any, labels: Iterable[str]) -> None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise GramdecError("labels must be a list of strings")
        given = list(labels)
        if not given or not all(isinstance(label, str) and label for label in given):
            raise GramdecError("labels must be one or more strings, none of them empty")
        if len(given) > limits.CHOICES:
            raise LimitError(f"there are over {limits.CHOICES:,} labels (limit CHOICES)")
        self._tokenizer = tokenizer
        self._vocabulary = Vocabulary.from_tokenizer(tokenizer)
        self._labels = list(dict.fromkeys(given))
        self._root = _Node()
        for label in self._labels:
            node = self._root
            for token in self._tokens_of(label):
                node = node.children.setdefault(token, _Node())
            if node.label is not None:
                raise GramdecError(f"the tokenizer cannot tell {node.label!r} from {label!r}")
            node.label = label

    def weigh(self, driver: Driver, prompt: Prompt, given: Mapping[str, Any]) -> Choice:
        is_few = len(self._labels) <= _FEW_LABELS
        options = checked({"show_schema": is_few and not is_token_ids(prompt), **given})
        if wrong := [name for name in given if name not in _OPTIONS]:
            raise GramdecError(f"choose weighs and does not sample, so it takes no {wrong[0]}")
        shown = labels_instruction(self._labels) if options["show_schema"] else None
        turn = turn_for(self._tokenizer, prompt, options, shown)
        root = Lookup(turn.prompt_to_answer(self._tokenizer))
        weights = self._search(driver, root, 0 if is_few else _NEGLIGIBLE)
        total = np.logaddexp.reduce(list(weights.values()))
        if not total > -math.inf:
            raise GramdecError("the model gives none of the labels any chance")
        shares = {label: math.exp(weights.get(label, -math.inf) - total) for label in self._labels}
        return Choice(max(shares, key=shares.__getitem__), shares, root.stats)

    def _search(self, driver: Driver, root: Lookup, negligible: float) -> dict[str, float]:
        """The likeliest branches first, a batch at a time. Gives the labels' weights, in logs."""
        weights: dict[str, float] = {}
        branches: list[_Branch] = []
        unread = Counter[Lookup]()
        order, ends = count(), self._vocabulary.end_tokens
        reading, parents = [(root, self._root, 0.0)], list[Lookup]()
        while reading:
            with closing(in_order(driver, reading, lambda item: item[0].job)) as ended:
                for (lookup, node, before), error in ended:
                    if error:
                        raise error
                    so_far, logprobs = before + lookup.path_logprob, lookup.next_logprobs
                    if node.label is not None:
                        weights[node.label] = so_far + np.logaddexp.reduce(logprobs[list(ends)])
                    for token, child in node.children.items():
                        surprise = -so_far - float(logprobs[token])
                        heapq.heappush(
                            branches, _Branch(surprise, next(order), token, child, lookup)
                        )
                    unread[lookup] = len(node.children)
            unread.subtract(parents)
            for lookup in [lookup for lookup, left in unread.items() if not left]:
                lookup.forget()
                del unread[lookup]
            found = np.logaddexp.reduce(list(weights.values()))
            left = np.logaddexp.reduce([-branch.surprise for branch in branches])
            if negligible and left <= found + math.log(negligible):
                break
            size = min(len(branches), driver.scheduler.batch_size)
            taken = [heapq.heappop(branches) for _ in range(size)]
            reading = [(*branch.follow(), -branch.surprise) for branch in taken]
            parents = [branch.after for branch in taken]
        for lookup in unread:
            lookup.forget()
        return weights

    def _tokens_of(self, label: str) -> list[int]:
        # The spelling of a control token stays text.
        tokens = self._tokenizer.encode(label, add_special_tokens=False, split_special_tokens=True)
        if not tokens or not all(self._vocabulary[token] for token in tokens):
            raise GramdecError(f"the label {label!r} cannot be written as text by this model")
        return list(tokens)

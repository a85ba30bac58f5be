"""A best-first search of the trie of the labels' tokens, a batch of branches at a time."""

from __future__ import annotations

import heapq
import math
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from gramdec.engine.running import in_order
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scoring.lookup import Lookup
from gramdec.masks.vocabulary import Vocabulary

# Each fork that waits holds a copy of the model's cache. Beyond so many the least likely lose
# theirs, and their branches go on from the prompt's.
_KEPT_CACHES = 32


@dataclass
class Node:
    """Of the trie."""

    children: dict[int, Node] = field(default_factory=dict)
    label: str | None = None


@dataclass(eq=False)
class _Fork:
    """A node that has been read. `tokens` lead to it from the prompt."""

    tokens: list[int]
    logprob: float
    unread: int


class _Branch(NamedTuple):
    """A token after a fork, not yet read. In logs, its labels weigh at most `-surprise`."""

    surprise: float
    order: int
    token: int
    node: Node
    fork: _Fork


class _Reading(NamedTuple):
    lookup: Lookup
    node: Node
    logprob: float  # Of the tokens before the lookup's path.


class LabelSearch:
    """For one prompt, and used once."""

    def __init__(self, driver: Driver, prompt: list[int], vocabulary: Vocabulary) -> None:
        self._driver, self._prompt, self._ends = driver, prompt, list(vocabulary.end_tokens)
        self._first = Lookup(prompt)
        self.stats = self._first.stats
        self._weights: dict[str, float] = {}
        self._found = -math.inf
        self._branches: list[_Branch] = []
        self._order = count()
        self._kept: dict[_Fork, Lookup] = {}

    def weigh(self, root: Node, negligible: float) -> dict[str, float]:
        """In logs. The labels that are left out weigh at most `negligible` times the others."""
        try:
            self._read([_Reading(self._first, root, 0.0)])
            while self._branches and not (negligible and self._is_rest_below(negligible)):
                size = min(len(self._branches), self._driver.scheduler.batch_size)
                self._read([self._follow(heapq.heappop(self._branches)) for _ in range(size)])
                self._drop_caches()
        finally:
            for lookup in (self._first, *self._kept.values()):
                lookup.forget()
        return self._weights

    def _follow(self, branch: _Branch) -> _Reading:
        """As far as the next label or fork."""
        node, fork, path = branch.node, branch.fork, []
        while node.label is None and len(node.children) == 1:
            [(token, node)] = node.children.items()
            path.append(token)
        fork.unread -= 1
        history = [*self._prompt, *fork.tokens, branch.token]
        after = self._kept.get(fork, self._first)
        return _Reading(Lookup(history, path, after, bool(node.children)), node, -branch.surprise)

    def _read(self, readings: list[_Reading]) -> None:
        with closing(in_order(self._driver, readings, lambda one: one.lookup.job)) as ended:
            for reading, error in ended:
                if error:
                    raise error
                self._note(*reading)

    def _note(self, lookup: Lookup, node: Node, before: float) -> None:
        so_far, logprobs = before + lookup.path_logprob, lookup.next_logprobs
        del lookup.next_logprobs  # It is large, and the lookup may wait long.
        if node.label is not None:
            weight = so_far + float(np.logaddexp.reduce(logprobs[self._ends]))
            self._weights[node.label], self._found = weight, np.logaddexp(self._found, weight)
        fork = _Fork(lookup.history[len(self._prompt) :], so_far, len(node.children))
        for token, child in node.children.items():
            if token < len(logprobs) and (surprise := -so_far - float(logprobs[token])) < math.inf:
                branch = _Branch(surprise, next(self._order), token, child, fork)
                heapq.heappush(self._branches, branch)
        if lookup is not self._first:
            self._kept[fork] = lookup

    def _drop_caches(self) -> None:
        waiting = (fork for fork in self._kept if fork.unread)
        likeliest = heapq.nlargest(_KEPT_CACHES, waiting, key=lambda fork: fork.logprob)
        for fork in self._kept.keys() - likeliest:
            self._kept.pop(fork).forget()

    def _is_rest_below(self, share: float) -> bool:
        most = self._found + math.log(share)
        if -self._branches[0].surprise > most:
            return False
        return bool(np.logaddexp.reduce([-branch.surprise for branch in self._branches]) <= most)

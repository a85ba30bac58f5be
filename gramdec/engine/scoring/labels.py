"""Weighs labels by the model's own probabilities, reading each common beginning once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramdec import limits
from gramdec.chat.model import ChatModel
from gramdec.chat.prompts.encoding import encode
from gramdec.chat.prompts.escaping import escaped
from gramdec.engine.options import checked
from gramdec.engine.prompt import Prompt, is_token_ids, turn_for
from gramdec.engine.request import labels_instruction
from gramdec.engine.results import Stats
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scoring.label_search import LabelSearch, Node
from gramdec.engine.scoring.named import are_named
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


class Labels:
    """Checked and tokenised, for any number of prompts."""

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
        self._root = Node()
        for label in self._labels:
            node = self._root
            for token in self._tokens_of(label):
                node = node.children.setdefault(token, Node())
            if node.label is not None:
                raise GramdecError(f"the tokenizer cannot tell {node.label!r} from {label!r}")
            node.label = label

    def weigh(self, driver: Driver, prompt: Prompt, given: Mapping[str, Any]) -> Choice:
        is_few = len(self._labels) <= _FEW_LABELS
        options = checked({"show_schema": is_few and not is_token_ids(prompt), **given})
        if wrong := [name for name in given if name not in _OPTIONS]:
            raise GramdecError(f"choose weighs and does not sample, so it takes no {wrong[0]}")
        shown = None
        if options["show_schema"] and not are_named(self._labels, prompt, options["system"]):
            shown = labels_instruction(self._labels)
        turn = turn_for(self._tokenizer, prompt, options, shown)
        search = LabelSearch(driver, turn.prompt_to_answer(self._tokenizer), self._vocabulary)
        weights = search.weigh(self._root, 0 if is_few else _NEGLIGIBLE)
        total = np.logaddexp.reduce(list(weights.values()))
        if not total > -math.inf:
            raise GramdecError("the model gives none of the labels any chance")
        shares = {label: math.exp(weights.get(label, -math.inf) - total) for label in self._labels}
        return Choice(max(shares, key=shares.__getitem__), shares, search.stats)

    def _tokens_of(self, label: str) -> list[int]:
        is_unicode = label.encode(errors="ignore").decode() == label
        tokens = label_tokens(self._tokenizer, label) if is_unicode else []
        if not tokens or not all(self._vocabulary[token] for token in tokens):
            raise GramdecError(f"the label {label!r} cannot be written as text by this model")
        return tokens


def label_tokens(tokenizer: Any, label: str) -> list[int]:
    """The spelling of a control token stays text.

    Not by `split_special_tokens`: that sets a switch on the tokenizer, which threads share.
    """
    template = ChatModel.of(tokenizer).template
    return encode(template, escaped(label, template), None)

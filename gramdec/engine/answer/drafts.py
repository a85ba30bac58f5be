"""Guesses at the next tokens, to be checked in the same forward pass. They never change the output.

Every guess is later compared with what came, fed or not, and so each kind of guess gets a record.
The scheduler weighs those chances against the cost of feeding them.
"""

import re
from collections import deque
from collections.abc import Hashable
from itertools import accumulate
from typing import NamedTuple

from gramdec.chat.template import label
from gramdec.engine.answer.forecast import Basis, Forecaster, Spacing
from gramdec.engine.answer.transcript import Transcript
from gramdec.engine.request import Request
from gramdec.engine.scheduling.jobs import Experience, Guess
from gramdec.pda.parse.parser import DEAD

_LONGEST_DRAFT = 16
_LEAST_CHANCE = 0.1
_PRIORS = {
    Basis.FORCED: 0.98,
    Basis.HABIT: 0.92,
    Basis.LIKELY: 0.75,
    Basis.OPTIONAL_BLANK: 0.75,
    Basis.UNTRIED: 0.4,
}
# For a forecast's last token, which what follows may well join.
_PRIORS_AT_EDGE = {"choice": 0.65, "free": 0.85}
# By how many of the latest tokens have stood together before, and then for the rest of a copy.
_PRIORS_OF_COPY = {1: 0.2, 2: 0.45, 3: 0.6, 4: 0.75}
_PRIOR_WITHIN_COPY = 0.75
_LEARNING_RATE = 0.15
_CONTEXT_TOKENS = 3
# Copies come from this far back, so that a very long prompt costs no more.
_COPIED_TOKENS = 8192
_MOST_PLACES = 32
_PART_OF_LABEL = re.compile(rb"\xff[^\xfe]*\Z")


class _Prediction(NamedTuple):
    token: int
    kind: Hashable
    prior: float


class Drafter:
    """Drafts for one answer, from its grammar and from what stands earlier in its history."""

    def __init__(self, request: Request, transcript: Transcript, experience: Experience) -> None:
        self._tokenizer = request.tokenizer
        self._masker = request.masker
        self._transcript = transcript
        self._experience = experience
        spacing = experience.habits.setdefault(Spacing, Spacing())
        self._forecaster = Forecaster(self._masker.parser, spacing)
        # For each token, the places where it stands in the history.
        self._places: dict[int, list[int]] = {}
        self._indexed = max(len(transcript.history) - _COPIED_TOKENS, 0)
        self._awaited: deque[_Prediction] = deque()
        self._seen = len(transcript.history)

    def draft(self, most: int) -> list[Guess]:
        self._learn()
        predictions = self._from_grammar() or self._from_history()
        self._awaited = deque(predictions)
        chances, width = self._experience.chances, self._experience.width
        draft, chance = list[Guess](), 1.0
        for token, kind, prior in predictions[: min(_LONGEST_DRAFT, most)]:
            chance *= chances.get(kind, prior)
            # The model has no embeddings for tokens past the width of its logits.
            if chance < _LEAST_CHANCE or width is None or token >= width:
                break
            draft.append(Guess(token, chance))
        return draft

    def _learn(self) -> None:
        history, chances = self._transcript.history, self._experience.chances
        for token in history[self._seen :]:
            if self._awaited:
                predicted, kind, prior = self._awaited.popleft()
                chance = chances.get(kind, prior)
                chances[kind] = chance + _LEARNING_RATE * ((predicted == token) - chance)
                if predicted != token:
                    self._awaited.clear()
        self._seen = len(history)
        for place in range(self._indexed, len(history) - 1):
            self._places.setdefault(history[place], []).append(place)
        self._indexed = len(history) - 1
        self._forecaster.read(self._transcript.data, self._transcript.position)

    def _from_grammar(self) -> list[_Prediction]:
        text, bases, then = self._forecaster.forecast(self._transcript.position)
        tokens = self._tokenise(text) if text else []
        lengths = [len(self._as_read(token)) for token in tokens]
        predictions = []
        for token, length, end in zip(tokens, lengths, accumulate(lengths), strict=True):
            basis = max(bases[end - length : end])
            if end < len(text):
                predictions.append(_Prediction(token, basis, _PRIORS[basis]))
            elif then != "end":  # After a sentence's last token, no logits are needed.
                prior = min(_PRIORS[basis], _PRIORS_AT_EDGE[then])
                predictions.append(_Prediction(token, (then, basis, token), prior))
        return predictions

    def _tokenise(self, text: bytes) -> list[int]:
        """As the tokenizer would after the latest tokens; none if it would join the two."""
        vocabulary, latest = self._masker.vocabulary, self._transcript.latest(_CONTEXT_TOKENS)
        text = _PART_OF_LABEL.sub(b"", text)
        context = b"".join(map(vocabulary.spelling, latest)) or b"\n"
        whole = (context + text).decode(errors="ignore")  # Of a label, that leaves the name.
        tokens = self._tokenizer.encode(whole, add_special_tokens=False)
        spelled = b""
        for start in reversed(range(len(tokens))):
            spelled = self._as_read(tokens[start]) + spelled
            if len(spelled) >= len(text) or tokens[start] in vocabulary.end_tokens:
                return list(tokens[start:]) if spelled == text else []
        return []

    def _as_read(self, token: int) -> bytes:
        vocabulary = self._masker.vocabulary
        return label(vocabulary.names[token]) if token in vocabulary.names else vocabulary[token]

    def _from_history(self) -> list[_Prediction]:
        """What followed the longest match of the latest tokens; of equal matches, the last."""
        history, masker = self._transcript.history, self._masker
        places = self._places.get(history[-1], [])[-_MOST_PLACES:]
        if not places:
            return []
        size, place = max((self._match(place), place) for place in places)
        predictions: list[_Prediction] = []
        position = self._transcript.position
        for token in history[place + 1 : place + 1 + _LONGEST_DRAFT]:
            position = masker.advance(position, token)
            if position is DEAD or token in masker.vocabulary.end_tokens:
                break
            if predictions:
                predictions.append(_Prediction(token, "within copy", _PRIOR_WITHIN_COPY))
            else:
                predictions.append(_Prediction(token, ("copy", size), _PRIORS_OF_COPY[size]))
        return predictions

    def _match(self, place: int) -> int:
        history, size = self._transcript.history, 1
        while size < min(len(_PRIORS_OF_COPY), place + 1):
            if history[place - size] != history[-1 - size]:
                break
            size += 1
        return size

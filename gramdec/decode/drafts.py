"""Guesses at the next tokens, to be checked in the same forward pass. They never change the output.

Every guess is later compared with what came, fed or not, and a kind of guess is fed only while
its record makes it more likely right than wrong.
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate

from gramdec.decode.forecast import Basis, Forecaster
from gramdec.decode.generation import Generation
from gramdec.pda.parse.parser import DEAD

_LONGEST_DRAFT = 12
# A fed position is not free: a token is fed if it and all before it are at least this likely.
_WORTH_FEEDING = 0.5
_PRIORS = {Basis.FORCED: 0.98, Basis.HABIT: 0.92, Basis.LIKELY: 0.75, Basis.UNTRIED: 0.4}
# For a forecast's last token, which what follows may well join.
_PRIORS_AT_EDGE = {"choice": 0.65, "free": 0.85}
# By how many of the latest tokens stand in the prompt, and then for the rest of a copy.
_PRIORS_OF_COPY = {2: 0.45, 3: 0.6, 4: 0.75}
_PRIOR_WITHIN_COPY = 0.75
_LEARNING_RATE = 0.15
_CONTEXT_TOKENS = 3


@dataclass(frozen=True)
class _Guess:
    token: int
    kind: Hashable
    prior: float


class Drafter:
    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._forecaster = Forecaster(generation.masker.parser)
        self._prompt = generation.history[: generation.stats.prompt_tokens]
        # The end of the first place where each short run of tokens stands in the prompt.
        self._places = {
            tuple(self._prompt[end - size : end]): end
            for size in _PRIORS_OF_COPY
            for end in range(len(self._prompt) - 1, size - 1, -1)
        }
        self._chances: dict[Hashable, float] = {}
        self._awaited: deque[_Guess] = deque()
        self._seen = len(generation.history)

    def draft(self, width: int) -> list[int]:
        """Tokens below `width` that may follow the generation's history."""
        generation = self._generation
        if not generation.is_constrained:
            return []
        self._learn()
        guesses = self._from_grammar() or self._from_prompt()
        self._awaited = deque(guesses)
        draft: list[int] = []
        chance = 1.0
        for guess in guesses[: min(_LONGEST_DRAFT, generation.tokens_left)]:
            chance *= self._chances.get(guess.kind, guess.prior)
            if chance < _WORTH_FEEDING or guess.token >= width:
                break
            draft.append(guess.token)
        return draft

    def _learn(self) -> None:
        generation = self._generation
        for token in generation.history[self._seen :]:
            if self._awaited:
                guess = self._awaited.popleft()
                chance = self._chances.get(guess.kind, guess.prior)
                is_right = guess.token == token
                self._chances[guess.kind] = chance + _LEARNING_RATE * (is_right - chance)
                if not is_right:
                    self._awaited.clear()
        self._seen = len(generation.history)
        self._forecaster.read(generation.answer_bytes)

    def _from_grammar(self) -> list[_Guess]:
        generation = self._generation
        text, bases, then = self._forecaster.forecast(generation.position)
        tokens = self._tokenise(text) if text else []
        lengths = [len(generation.masker.vocabulary[token]) for token in tokens]
        guesses = []
        for token, length, end in zip(tokens, lengths, accumulate(lengths), strict=True):
            basis = max(bases[end - length : end])
            if end < len(text):
                guesses.append(_Guess(token, basis, _PRIORS[basis]))
            elif then != "end":  # After a sentence's last token, no logits are needed.
                prior = min(_PRIORS[basis], _PRIORS_AT_EDGE[then])
                guesses.append(_Guess(token, (then, basis, token), prior))
        return guesses

    def _tokenise(self, text: bytes) -> list[int]:
        """As the tokenizer would after the latest tokens; none if it would join the two."""
        generation, vocabulary = self._generation, self._generation.masker.vocabulary
        count = min(_CONTEXT_TOKENS, generation.stats.generated_tokens)
        latest = generation.history[len(generation.history) - count :]
        context = b"".join(vocabulary[token] for token in latest) or b"\n"
        whole = (context + text).decode(errors="ignore")
        tokens = generation.tokenizer.encode(whole, add_special_tokens=False)
        spelled = b""
        for start in reversed(range(len(tokens))):
            spelled = vocabulary[tokens[start]] + spelled
            if len(spelled) >= len(text) or not vocabulary[tokens[start]]:
                return list(tokens[start:]) if spelled == text else []
        return []

    def _from_prompt(self) -> list[_Guess]:
        generation = self._generation
        for size in reversed(_PRIORS_OF_COPY):
            if start := self._places.get(tuple(generation.history[-size:])):
                break
        else:
            return []
        guesses: list[_Guess] = []
        position = generation.position
        for token in self._prompt[start : start + _LONGEST_DRAFT]:
            position = generation.masker.advance(position, token)
            if position is DEAD or not generation.masker.vocabulary[token]:
                break
            if guesses:
                guesses.append(_Guess(token, "within copy", _PRIOR_WITHIN_COPY))
            else:
                guesses.append(_Guess(token, ("copy", size), _PRIORS_OF_COPY[size]))
        return guesses

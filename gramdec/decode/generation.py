"""One generation without its model: logits go in, steps come out.

The loop, batches, aligned sampling and the TUI all decide their tokens here.
"""

import codecs
import time
from dataclasses import dataclass
from typing import Any

import mlx.core as mx

from gramdec.decode.choose import Chooser, Scores
from gramdec.decode.closing import Closer
from gramdec.decode.options import Options
from gramdec.decode.prompt import Prompt, encode_prompt
from gramdec.decode.records import FinishReason, How, Rejection, Result, Stats, Step
from gramdec.decode.thinking import ThinkBlock
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of, masker_of
from gramdec.masks.logits import unpack
from gramdec.masks.vocabulary import Vocabulary
from gramdec.pda.parse.parser import DEAD, Position


@dataclass(frozen=True)
class Proposal:
    """Lazy choices of a token: the model's own, and the masked one if the mask went first."""

    scores: Scores
    own: mx.array
    masked: mx.array | None = None

    @property
    def token(self) -> mx.array:
        return self.own if self.masked is None else self.masked


class Generation:
    def __init__(
        self,
        tokenizer: Any,
        prompt: Prompt,
        grammar: Grammar,
        options: Options,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        """Refuses a bad prompt or a budget that is too small, before any model has run."""
        automaton = automaton_of(grammar)
        self.grammar = grammar
        self.tokenizer = tokenizer
        self.options = options
        self.masker = masker_of(grammar, vocabulary or Vocabulary.from_tokenizer(tokenizer))
        self.position = self.masker.parser.start
        describe = automaton.describe_schema if options.show_schema else None
        # The prompt, then every token generated.
        self.history = encode_prompt(tokenizer, prompt, options, describe() if describe else None)
        self.stats = Stats(prompt_tokens=len(self.history))
        self.result: Result | None = None
        self.rejections = 0
        self.scores: Scores | None = (
            None  # Behind the latest step, for whoever wants a closer look.
        )
        self._parse = automaton.parse_value
        self._chooser = Chooser(options)
        self._observes = options.strategy == "observe"
        self.closer = Closer(self.masker) if options.close and not self._observes else None
        self._tokens: list[int] = []
        self._texts: list[str] = []
        self._thoughts: list[str] = []
        self.answer_bytes = bytearray()
        self._sent = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._was_closed = self._has_left = False
        self._started = time.perf_counter()
        self._block: ThinkBlock | None = None
        self._reserved = 0
        if options.think:
            self._block = ThinkBlock(tokenizer, self.masker.vocabulary, self.history)
        if self.closer:
            self._check_budget(self.closer)

    @property
    def tokens_left(self) -> int:
        return self.options.max_tokens - self.stats.generated_tokens

    @property
    def is_constrained(self) -> bool:
        """Whether the next token has to be one that the grammar allows."""
        return not (self._block or self._observes)

    @property
    def is_at_ease(self) -> bool:
        """Whether the token chosen under the mask is all but sure to be the one taken."""
        is_far = self.closer is None or self.closer.is_far(self.position, self.tokens_left // 2)
        return self._block is None and is_far

    def start_clock(self) -> None:
        """Call when the prompt has been read."""
        now = time.perf_counter()
        self.stats.prefill_seconds, self._started = now - self._started, now

    def propose(self, logits: mx.array, mask_first: bool = False) -> Proposal:
        """Lazy, from one row of logits. Follow with `settle`."""
        chooser = self._chooser
        if self.closer:
            self.closer.narrow_to(logits.size)
        scores = chooser.score(logits, self.history, self.stats.generated_tokens)
        if not self.is_constrained:
            real = len(self.masker.vocabulary)
            legal = mx.arange(logits.size) < real if logits.size > real else None
            return Proposal(scores, chooser.pick(scores, legal))
        if chooser.filters:
            return Proposal(scores, mx.argmax(scores.logprobs), self._pick_masked(scores))
        mask_first = mask_first or self.options.strategy == "mask-first"
        return Proposal(
            scores, chooser.pick(scores), self._pick_masked(scores) if mask_first else None
        )

    def settle(self, proposal: Proposal, drafted: int | None = None) -> Step:
        """Wait for the proposal and decide the token. `drafted` is what was fed in its place."""
        self.scores = scores = proposal.scores
        own = int(proposal.own)
        if step := self._think(own):
            return step
        token, rejection = own, None
        masked = proposal.masked
        if not self._has_left and self.masker.advance(self.position, own) is DEAD:
            rejection = self._reject(own, scores)
        if not self._observes and masked is None and (rejection or self._chooser.filters):
            masked = self._pick_masked(scores)
        if masked is not None:
            token = int(masked)
        elif not (rejection or self._has_left):
            self.stats.fast_path_hits += 1
        how: How = "masked" if rejection and not self._observes else "own"
        return self._take(token, "drafted" if token == drafted and how == "own" else how, rejection)

    def take(self, token: int) -> Step:
        """Go on with a token chosen elsewhere. It must be legal; closing may still overrule it."""
        if step := self._think(token):
            return step
        if not self._observes and self.masker.advance(self.position, token) is DEAD:
            raise GramdecError(f"the grammar does not allow token {token} here")
        return self._take(token, "own", None)

    def _check_budget(self, closer: Closer) -> None:
        budget = self.options.max_tokens
        if self._block and not self._block.opening_cost:
            budget -= self._block.closing_cost
        if self._block or not closer.is_far(self.position, budget):
            self._reserved = closer.tokens_needed(self.position, budget)

    def _pick_masked(self, scores: Scores) -> mx.array:
        self.stats.masks_applied += 1
        legal = unpack(self.masker.mask(self.position), scores.logprobs.size)
        return self._chooser.pick(scores, legal)

    def _reject(self, token: int, scores: Scores) -> Rejection:
        self.rejections += 1
        vocabulary = self.masker.vocabulary
        data = vocabulary[token] if token < len(vocabulary) else b""
        return Rejection(token, data, scores.probability(token), self.masker.parser, self.position)

    def _think(self, token: int) -> Step | None:
        block, options = self._block, self.options
        if block is None:
            return None
        budget, reserved = options.think_budget, self._reserved
        if budget is None:
            budget, reserved = options.max_tokens, max(reserved, options.max_tokens // 4)
        thought = block.offer(token, budget, self.tokens_left - reserved, self._may_begin_with)
        if thought is None or not self.tokens_left:
            self._block = None
            opening = b"".join(self.masker.vocabulary[token] for token in block.opening_tokens)
            if self._may_begin_with(opening):
                self._answer(block.opening_tokens, opening)
                self.stats.thinking_tokens -= len(block.opening_tokens)
            return None
        self.history.append(thought.token)
        self.stats.generated_tokens += 1
        thinking = block.new_text()
        self._thoughts.append(thinking)
        if thought.answer:
            self._block = None
            self._answer([thought.token], thought.answer)
            return self._step(thought.token, "own", None, self._reason_to_stop(), thinking)
        self.stats.thinking_tokens += 1
        return self._step(thought.token, "thinking", None, None, thinking)

    def _may_begin_with(self, data: bytes) -> bool:
        after = self.masker.parser.jump(self.position, data)
        if self._observes or after is DEAD:
            return self._observes
        return self.closer is None or self.closer.fits(after, self.tokens_left - 1)

    def _answer(self, tokens: list[int], data: bytes, after: Position | None = None) -> None:
        after = after or self.masker.parser.jump(self.position, data)
        self._has_left = self._has_left or after is DEAD
        if not self._has_left:
            self.position = after
        self._tokens += tokens
        self.answer_bytes += data

    def _take(self, token: int, how: How, rejection: Rejection | None) -> Step:
        masker, closer = self.masker, self.closer
        after = masker.advance(self.position, token)
        if token in masker.vocabulary.end_tokens and (after is not DEAD or self._observes):
            is_sentence = after is not DEAD and not self._has_left
            return self._step(token, how, rejection, "complete" if is_sentence else "left_grammar")
        if after is DEAD and not self._observes:
            return self._step(None, how, rejection, "dead_end")
        left = self.tokens_left
        if closer and not (left and closer.fits(after, left - 1)):
            plan = closer.plan(self.position)
            if plan is not None and len(plan) <= left:
                self._was_closed, how = True, "closing"
                planned = closer.follow_plan(self.position)
                if planned is None:
                    return self._step(None, how, rejection, "complete")
                token, after = planned, masker.advance(self.position, planned)
        if not left:
            return self._step(None, how, rejection, "length")
        self.history.append(token)
        self.stats.generated_tokens += 1
        self._answer([token], masker.vocabulary[token], after)
        return self._step(token, how, rejection, self._reason_to_stop())

    def _reason_to_stop(self) -> FinishReason | None:
        parser = self.masker.parser
        is_complete = parser.is_complete(self.position)
        if not self._observes and not parser.readers(self.position):
            return "complete" if is_complete else "dead_end"
        # A full budget still leaves room for the end token, so a sentence gets one more look.
        return None if self.tokens_left or (is_complete and not self._has_left) else "length"

    def _step(
        self,
        token: int | None,
        how: How,
        rejection: Rejection | None,
        reason: FinishReason | None,
        thinking: str = "",
    ) -> Step:
        # A prefix keeps only its whole characters; a sentence keeps all its bytes.
        text = self._decoder.decode(self.answer_bytes[self._sent :], final=reason == "complete")
        self._sent = len(self.answer_bytes)
        self._texts.append(text)
        self.stats.decode_seconds = time.perf_counter() - self._started
        if reason:
            if self._has_left:
                reason = "left_grammar"
            elif reason == "complete" and self._was_closed:
                reason = "closed"
            answer, thoughts = "".join(self._texts), "".join(self._thoughts).strip()
            self.result = Result(
                answer, self._tokens, reason, self.rejections, self.stats, thoughts, self._parse
            )
        return Step(token, text, thinking, how, rejection, self.result, self.position)

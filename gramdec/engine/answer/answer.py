"""One answer without its model. Every token that gramdec writes is decided here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import mlx.core as mx

from gramdec.engine.answer.choosing import Chooser, Proposal, Row
from gramdec.engine.answer.closing import Closer
from gramdec.engine.answer.drafts import Drafter
from gramdec.engine.answer.thinking import ThinkBlock
from gramdec.engine.answer.transcript import Scored, Transcript
from gramdec.engine.request import Request
from gramdec.engine.results import FinishReason, How, Rejection, Result, Stats, Step
from gramdec.engine.scheduling.jobs import Experience, Guess, Job
from gramdec.errors import GramdecError
from gramdec.fuel import Fuel
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import DEAD
from gramdec.values.fields import Written

# Feeding a token before it is checked wastes a pass if it is overruled, as often recurs.
_STEPS_AFTER_OVERRULING = 4


class _Decision(NamedTuple):
    token: int | None
    how: How
    reason: FinishReason | None = None
    thinking: str = ""
    answer: bytes = b""  # What follows the end of the thinking in the same token.


class Answer:
    """The scheduler's `Sequence` for a request. Refuses at once a budget that is too small."""

    def __init__(self, request: Request, fuel: Fuel | None = None) -> None:
        options, masker = request.options, request.masker
        self.request = request
        self.stats = Stats(prompt_tokens=len(request.prompt))
        self.transcript = Transcript(request)
        self.result: Result[Any] | None = None
        self._fuel = fuel
        self._observes = options["strategy"] == "observe"
        self._chooser = Chooser(request, self.stats)
        self.closer = Closer(masker) if options["close"] and not self._observes else None
        self._drafter: Drafter | None = None
        self._block: ThinkBlock | None = None
        if options["think"]:
            self._block = ThinkBlock(request.tokenizer, masker.vocabulary, request.prompt)
        self._thoughts: list[str] = []
        self._reserved = self._tokens_needed()
        self._rejections = 0
        self._wary_steps = 0

    def job(self, *, is_streamed: bool = True) -> Job:
        is_exact = not self.request.options["draft"]
        return Job(self, is_exact=is_exact, fuel=self._fuel, is_streamed=is_streamed)

    @property
    def history(self) -> list[int]:
        return self.transcript.history

    @property
    def is_over(self) -> bool:
        return self.result is not None

    @property
    def _tokens_left(self) -> int:
        return self.request.options["max_tokens"] - self.stats.generated_tokens

    @property
    def _is_constrained(self) -> bool:
        return not (self._block or self._observes)

    def draft(self, experience: Experience) -> list[Guess]:
        if not (self.request.options["draft"] and self._is_constrained):
            return []
        self._drafter = self._drafter or Drafter(self.request, self.transcript, experience)
        return self._drafter.draft(self._tokens_left)

    def propose(self, logits: mx.array, draft: list[int]) -> Proposal:
        if self.closer:
            self.closer.narrow_to(logits.shape[-1])
        position = self.transcript.position if self._is_constrained else None
        proposal = self._chooser.propose(logits, self.history, draft, position)
        if self._tokens_left and not self._wary_steps:
            proposal.next_token = proposal.masked.tokens if proposal.masked else proposal.own
        return proposal

    def settle(self, proposal: Proposal) -> Iterator[Step]:
        self.stats.drafted_tokens += len(proposal.draft)
        for row in proposal.rows():
            step = self._decide(row)
            agrees = row.drafted is not None and step.token == row.drafted
            self.stats.accepted_drafts += agrees
            yield step
            if step.result or not agrees:
                return

    def take(self, token: int, scored: Scored, how: How = "own") -> Step:
        """Go on with a token chosen elsewhere. It must be legal; closing may still overrule it."""
        if not (decision := self._think(token)):
            after = self.request.masker.advance(self.transcript.position, token)
            if after is DEAD and not self._observes:
                raise GramdecError(f"the grammar does not allow token {token} here")
            decision = self._within_budget(token, how)
        return self._write(decision, scored if decision.token == token else Scored(), None)

    def _decide(self, row: Row) -> Step:
        rejection = None
        if not (decision := self._think(row.own)):
            token, position = row.own, self.transcript.position
            if not self.transcript.has_left_grammar:
                rejection = self._chooser.rejection(row, position)
            is_masked = not self._observes and bool(rejection or self._chooser.masks_first)
            if is_masked:
                token = self._chooser.masked_pick(row, position)
            how: How = "drafted" if token == row.drafted else "own"
            decision = self._within_budget(token, "masked" if rejection and is_masked else how)
            is_written = decision.reason is None and not self.transcript.has_left_grammar
            is_own = not (is_masked or rejection or decision.how == "closing")
            self.stats.fast_path_hits += is_written and is_own
        return self._write(decision, self._scored(row, decision.token), rejection)

    def _scored(self, row: Row, token: int | None) -> Scored:
        if token is None:
            return Scored()
        count = self.request.options["top_logprobs"]
        likeliest = row.proposal.scores.likeliest(row.number, count) if count else None
        return Scored(row.logprob(token), row.masked_logprob(token), likeliest)

    def _tokens_needed(self) -> int:
        """For the shortest sentence, where thinking must leave room for it."""
        budget, position = self.request.options["max_tokens"], self.transcript.position
        if self._block and not self._block.opening_cost:
            budget -= self._block.closing_cost
        if self.closer and (self._block or not self.closer.is_far(position, budget)):
            return self.closer.tokens_needed(position, budget)
        return 0

    def _think(self, token: int) -> _Decision | None:
        block, options = self._block, self.request.options
        if block is None:
            return None
        budget, reserved = options["think_budget"], self._reserved
        if budget is None:
            budget, reserved = options["max_tokens"], max(reserved, options["max_tokens"] // 4)
        thought = block.offer(token, budget, self._tokens_left - reserved, self._may_begin_with)
        if thought is None or not self._tokens_left:
            self._block, masker = None, self.request.masker
            opening = b"".join(masker.vocabulary[token] for token in block.opening_tokens)
            if self._may_begin_with(opening):
                after = masker.parser.jump(self.transcript.position, opening)
                self.transcript.count_as_answer(len(block.opening_tokens), opening, after)
                self.stats.thinking_tokens -= len(block.opening_tokens)
            return None
        how: How = "own" if thought.answer else "thinking"
        return _Decision(thought.token, how, None, block.new_text(), thought.answer)

    def _may_begin_with(self, data: bytes) -> bool:
        after = self.request.masker.parser.jump(self.transcript.position, data)
        if self._observes or after is DEAD:
            return self._observes
        return self.closer is None or self.closer.fits(after, self._tokens_left - 1)

    def _within_budget(self, token: int, how: How) -> _Decision:
        """The token, or closing's in its place. With a `reason`, nothing more is written."""
        masker, closer, position = self.request.masker, self.closer, self.transcript.position
        after, left = masker.advance(position, token), self._tokens_left
        # A grammar may name an end token, and go on after it.
        may_end = self._observes if after is DEAD else masker.parser.is_complete(after)
        if token in masker.vocabulary.end_tokens and may_end:
            return _Decision(token, how, "left_grammar" if after is DEAD else "complete")
        if after is DEAD and not self._observes:
            return _Decision(None, how, "dead_end")
        if closer and not (left and closer.fits(after, left - 1)):
            plan = closer.plan(position)
            if plan is not None and len(plan) <= left:
                planned = closer.follow_plan(position)
                ends = planned is None or (
                    len(plan) == 1 and planned in masker.vocabulary.end_tokens
                )
                return _Decision(planned, "closing", "complete" if ends else None)
        return _Decision(token, how) if left else _Decision(None, how, "length")

    def _write(self, decision: _Decision, scored: Scored, rejection: Rejection | None) -> Step:
        token, how, reason, thinking = decision[:4]
        transcript, masker = self.transcript, self.request.masker
        self._rejections += rejection is not None
        is_overruled = how in ("masked", "closing")
        self._wary_steps = max(self._wary_steps - 1, _STEPS_AFTER_OVERRULING * is_overruled)
        self._thoughts.append(thinking)
        if token is None or reason:
            transcript.written.append(Written(0, scored.masked_logprob, how == "closing"))
        else:
            transcript.append(token, scored)
            self.stats.generated_tokens += 1
            if self._fuel:
                self._fuel.add_token()
            if how == "thinking":
                self.stats.thinking_tokens += 1
            else:
                position = transcript.position
                data = decision.answer or self._spelling(token)
                after = (
                    masker.parser.jump(position, data)
                    if decision.answer
                    else masker.advance(position, token)
                )
                transcript.count_as_answer(1, data, after, how == "closing")
                self._block, reason = None, self._reason_to_stop()
        text, partial = transcript.new_text(is_sentence=reason == "complete")
        if reason:
            self.result = self._result(reason)
        return Step(
            *(token, text, thinking, how, rejection, self.result, transcript.position),
            *(scored.logprob, scored.top_logprobs or {}, partial),
        )

    def _spelling(self, token: int) -> bytes:
        """A control token is spelled by its name where the grammar asks for it."""
        vocabulary = self.request.masker.vocabulary
        return vocabulary[token] if self._observes else vocabulary.spelling(token)

    def _reason_to_stop(self) -> FinishReason | None:
        parser, transcript = self.request.masker.parser, self.transcript
        is_complete = parser.is_complete(transcript.position)
        if not self._observes and not parser.readers(transcript.position):
            return "complete" if is_complete else "dead_end"
        # A full budget still leaves room for the end token, so a sentence gets one more look.
        may_end = is_complete and not transcript.has_left_grammar
        return None if self._tokens_left or may_end else "length"

    def _result(self, reason: FinishReason) -> Result[Any]:
        transcript = self.transcript
        if transcript.has_left_grammar:
            reason = "left_grammar"
        elif reason == "complete" and any(token.by_closing for token in transcript.written):
            reason = "closed"
        return Result(
            transcript.text,
            transcript.tokens,
            reason,
            self._rejections,
            self.stats,
            "".join(self._thoughts).strip(),
            automaton_of(self.request.grammar),
            logprobs=[scored.logprob for scored in transcript.scores],
            top_logprobs=[s.top_logprobs for s in transcript.scores if s.top_logprobs is not None],
            _written=transcript.written,
        )

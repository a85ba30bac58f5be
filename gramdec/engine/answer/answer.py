"""One answer without its model. Every token that gramdec writes is decided here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import mlx.core as mx

from gramdec.chat.reply.reader import Stage
from gramdec.engine.answer.choosing import Chooser, Proposal, Row
from gramdec.engine.answer.closing import Closer
from gramdec.engine.answer.drafts import Drafter
from gramdec.engine.answer.thought_budget import ThoughtBudget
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


class Answer:
    """The scheduler's `Sequence` for a request. Refuses at once a budget that is too small."""

    def __init__(self, request: Request, fuel: Fuel | None = None) -> None:
        options, plan = request.options, request.turn.plan
        self.request = request
        self.stats = Stats(prompt_tokens=len(request.prompt))
        self.result: Result[Any] | None = None
        self._fuel = fuel
        self._observes = options["strategy"] == "observe"
        self._chooser = Chooser(request, self.stats)
        # Free text is whole at any place, so only the model can end it well.
        may_close = options["close"] and plan.constraint and not self._observes
        self.closer = Closer(request.masker) if may_close else None
        self._drafter: Drafter | None = None
        self._thought = None if plan.thoughts == "none" else ThoughtBudget(request, self.closer)
        self.transcript = Transcript(request, bool(self._thought and self._thought.has_room))
        start, budget = self.transcript.closable, options["max_tokens"]
        if self.closer and not self.closer.is_far(start, budget):
            self.closer.tokens_needed(start, budget)
        self._rejections = 0
        self._wary_steps = 0

    def job(self, *, is_streamed: bool = True) -> Job:
        is_exact = not self.request.options["draft"]
        warming = None if self._observes else self.request.masker.warm(self.transcript.position)
        return Job(self, is_exact, self._fuel, is_streamed, warming=warming)

    @property
    def history(self) -> list[int]:
        return self.transcript.history

    @property
    def is_over(self) -> bool:
        return self.result is not None

    @property
    def _tokens_left(self) -> int:
        return self.request.options["max_tokens"] - self.stats.generated_tokens

    def draft(self, experience: Experience) -> list[Guess]:
        if not (self.request.options["draft"] and not self._observes):
            return []
        self._drafter = self._drafter or Drafter(self.request, self.transcript, experience)
        return self._drafter.draft(self._tokens_left)

    def propose(self, logits: mx.array, draft: list[int]) -> Proposal:
        if self.closer:
            self.closer.narrow_to(logits.shape[-1])
        position = None if self._observes else self.transcript.position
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
        if decision := self._think(row.own):
            return self._write(decision, self._scored(row, decision.token), None)
        token, position, rejection = row.own, self.transcript.position, None
        if not self.transcript.has_left_grammar:
            rejection = self._chooser.rejection(row, position)
        is_masked = not self._observes and bool(rejection or self._chooser.masks_first)
        if is_masked:
            token = self._chooser.masked_pick(row, position)
        how: How = "drafted" if token == row.drafted else "own"
        decision = self._within_budget(token, "masked" if rejection and is_masked else how)
        step = self._write(decision, self._scored(row, decision.token), rejection)
        is_written = decision.reason is None and not self.transcript.has_left_grammar
        self.stats.fast_path_hits += is_written and not is_masked and step.how == how
        return step

    def _scored(self, row: Row, token: int | None) -> Scored:
        if token is None:
            return Scored()
        count = self.request.options["top_logprobs"]
        likeliest = row.proposal.scores.likeliest(row.number, count) if count else None
        return Scored(row.logprob(token), row.masked_logprob(token), likeliest)

    def _think(self, token: int) -> _Decision | None:
        """The closing of a thought, where that takes the token's place."""
        if self._thought is None:
            return None
        forced = self._thought.overrule(token, self.transcript.reader, self._tokens_left)
        return None if forced is None else _Decision(forced, "thinking")

    def _within_budget(self, token: int, how: How) -> _Decision:
        """The token, or closing's in its place. With a `reason`, nothing more is written."""
        masker, left = self.request.masker, self._tokens_left
        after = masker.advance(self.transcript.position, token)
        # A grammar may name an end token, and go on after it.
        may_end = self._observes if after is DEAD else masker.parser.is_complete(after)
        if token in masker.vocabulary.end_tokens and may_end:
            return _Decision(token, how, "left_grammar" if after is DEAD else "complete")
        if after is DEAD and not self._observes:
            return _Decision(None, how, "dead_end")
        if self.closer and (closing := self._closing(self.closer, token)):
            return closing
        return _Decision(token, how) if left else _Decision(None, how, "length")

    def _closing(self, closer: Closer, token: int) -> _Decision | None:
        """Closing never writes in a call: it would make up the arguments."""
        masker, position, left = self.request.masker, self.transcript.closable, self._tokens_left
        after = masker.advance(position, token)
        if after is DEAD or (left and closer.fits(after, left - 1)):
            return None
        plan = closer.plan(position)
        if plan is None or len(plan) > left:
            return None
        planned = closer.follow_plan(position)
        ends = planned is None or (len(plan) == 1 and planned in masker.vocabulary.end_tokens)
        return _Decision(planned, "closing", "complete" if ends else None)

    def _write(self, decision: _Decision, scored: Scored, rejection: Rejection | None) -> Step:
        token, how, reason = decision
        transcript = self.transcript
        self._rejections += rejection is not None
        is_overruled = how in ("masked", "closing")
        self._wary_steps = max(self._wary_steps - 1, _STEPS_AFTER_OVERRULING * is_overruled)
        ending = []
        if token is None or reason:
            ending.append(Written(0, scored.masked_logprob, how == "closing"))
        else:
            if transcript.append(token, scored, how == "closing") and not is_overruled:
                how = "thinking"
            self.stats.generated_tokens += 1
            self.stats.thinking_tokens = transcript.thinking_tokens
            if self._fuel:
                self._fuel.add_token()
            reason = self._reason_to_stop()
        news = transcript.news(is_last=bool(reason), is_whole=reason == "complete")
        if reason:
            self.result = self._result(reason, ending)
        return Step(
            *(token, news.text, news.thinking, how, rejection, self.result, transcript.position),
            *(scored.logprob, scored.top_logprobs or {}, news.partial, news.events),
        )

    def _reason_to_stop(self) -> FinishReason | None:
        parser, transcript = self.request.masker.parser, self.transcript
        is_complete = parser.is_complete(transcript.position)
        if transcript.reader.stage is Stage.STRAYED and not self._observes:
            return "dead_end"
        if not self._observes and not parser.readers(transcript.position):
            return "complete" if is_complete else "dead_end"
        # A full budget still leaves room for the end token, so a sentence gets one more look.
        may_end = is_complete and not transcript.has_left_grammar
        return None if self._tokens_left or may_end else "length"

    def _result(self, reason: FinishReason, ending: list[Written]) -> Result[Any]:
        transcript = self.transcript
        if transcript.has_left_grammar:
            reason = "left_grammar"
        elif reason == "complete" and (transcript.was_closed or any(w.by_closing for w in ending)):
            reason = "closed"
        answer = list(transcript.answer())
        scores = [entry.scored for entry, _ in answer]
        return Result(
            transcript.text,
            [entry.token for entry, _ in answer],
            reason,
            self._rejections,
            self.stats,
            transcript.thinking,
            automaton_of(self.request.turn.plan.constraint or self.request.grammar),
            logprobs=[scored.logprob for scored in scores],
            top_logprobs=[s.top_logprobs for s in scores if s.top_logprobs is not None],
            _written=[written for _, written in answer] + ending,
            tool_calls=transcript.reader.calls,
        )

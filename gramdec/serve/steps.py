"""Turns the engine's steps into the events of a reply, with log-probabilities and stop strings."""

from collections.abc import Iterator

from gramdec.chat.events import CallEnd, Text
from gramdec.engine.request import Request
from gramdec.engine.results import Step
from gramdec.masks.vocabulary import Vocabulary
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Query
from gramdec.serve.reply import Content, Event, Finish, Logprob
from gramdec.serve.stops import StopScanner

_LEAST_LOGPROB = -9999.0  # JSON has no infinity.


class StepReader:
    """Follows one answer. It counts tokens itself, as the engine may run on past a stop string."""

    def __init__(self, query: Query, request: Request) -> None:
        self.is_over = False
        self.generated_tokens = 0
        self.thinking_tokens = 0
        self._tokenizer = request.tokenizer
        self._vocabulary = Vocabulary.from_tokenizer(request.tokenizer)
        self._is_budget_shrunk = request.options["max_tokens"] < (query.options["max_tokens"] or 0)
        self._wants_logprobs = query.wants_logprobs
        self._stops = StopScanner(query.stop)
        self._unsent: list[Logprob] = []  # Of tokens whose text has not come yet.
        self._has_calls = False

    def read(self, step: Step) -> Iterator[Event]:
        self._note_token(step)
        for event in step.events:
            if isinstance(event, Text):
                yield from self._stops.add(Content(event.text, self._tokens_of(event.text)))
            else:
                yield from self._stops.flush()
                yield event
                del self._unsent[:-1]  # The latest token may go on into text.
            self._has_calls |= isinstance(event, CallEnd)
            if self._stops.found:
                yield self._finish(is_whole=True)
                return
        if step.finish_reason == "dead_end":
            raise ApiError("no token of this model can continue the constraint", code="dead_end")
        if step.finish_reason:
            yield from self._stops.flush()
            yield self._finish(is_whole=step.finish_reason == "complete")

    def _finish(self, is_whole: bool) -> Finish:
        self.is_over = True
        if not is_whole:
            return Finish("length", is_context_full=self._is_budget_shrunk)
        return Finish("tool_calls") if self._has_calls else Finish("stop", self._stops.found)

    def _note_token(self, step: Step) -> None:
        if step.result:
            self.generated_tokens = step.result.stats.generated_tokens
            self.thinking_tokens = step.result.stats.thinking_tokens
        else:
            self.generated_tokens += 1
            self.thinking_tokens += step.how == "thinking"
        token = step.token
        if self._wants_logprobs and token is not None and token not in self._vocabulary.end_tokens:
            top = tuple(self._logprob(*other) for other in step.top_logprobs.items())
            self._unsent.append(self._logprob(token, step.logprob, top))

    def _tokens_of(self, text: str) -> tuple[Logprob, ...]:
        """Takes them from the unsent. Those before them spelled marks, and are dropped."""
        data, wanted = b"".join(token.data for token in self._unsent), text.encode()
        start = 0 if data.startswith(wanted) else data.rfind(wanted)
        # Not found: it began in a token that was sent with earlier text.
        start, end = (0, len(data)) if start < 0 else (start, start + len(wanted))
        taken, offset = [], 0
        while self._unsent and offset < end:
            token = self._unsent.pop(0)
            offset += len(token.data)
            if offset > start:
                taken.append(token)
        return tuple(taken)

    def _logprob(self, token: int, logprob: float, top: tuple[Logprob, ...] = ()) -> Logprob:
        # A control token has no bytes, and goes by its name.
        data = self._vocabulary[token] or self._tokenizer.decode([token]).encode()
        return Logprob(data, max(_LEAST_LOGPROB, logprob), top)

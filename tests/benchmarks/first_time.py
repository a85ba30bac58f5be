"""The host's time that a real answer waits for, when its grammar is new."""

import time
from collections import deque
from statistics import mean

import mlx.core as mx

from gramdec import Engine, Grammar
from gramdec.engine.answer.answer import Answer
from gramdec.engine.engine import driver_of
from gramdec.engine.request import Request
from gramdec.engine.running import stream
from tests.benchmarks.corpus import own_schemas

# Answers are left after so many tokens, far from their budget, so that closing plays no part.
TOKENS = 40
WAYS = ("new", "new, with nothing built during passes", "used before")


class _Timed(Answer):
    """Adds up what the scheduler waits for between passes, less the device's work on masks."""

    def __init__(self, request):
        super().__init__(request)
        self.seconds, pick = 0.0, self._chooser._sampler.pick

        def pick_untimed(scores, legal=None, first=0):
            tokens, start = pick(scores, legal, first), time.perf_counter()
            if legal is not None:
                mx.eval(tokens)
                self.seconds -= time.perf_counter() - start
            return tokens

        self._chooser._sampler.pick = pick_untimed

    def _timed(self, work, *arguments):
        start = time.perf_counter()
        done = work(*arguments)
        self.seconds += time.perf_counter() - start
        return done

    @property
    def is_over(self):
        return super().is_over or self.stats.generated_tokens >= TOKENS

    def draft(self, experience):
        return self._timed(super().draft, experience)

    def propose(self, logits, draft):
        return self._timed(super().propose, logits, draft)

    def settle(self, proposal):
        return self._timed(list, super().settle(proposal))


class _Unwarmed(_Timed):
    def job(self, **options):
        job = super().job(**options)
        job.warming = None
        return job


def host_seconds(model, tokenizer, way, count=8):
    """The means for an answer: before its first pass, and between passes."""
    kind, before, between = _Unwarmed if way == WAYS[1] else _Timed, [], []
    with Engine(model, tokenizer) as engine:
        for case in own_schemas(count + 1):
            grammar = None
            for _ in range(2 if way == WAYS[2] else 1):
                start = time.perf_counter()
                grammar = grammar or Grammar.from_schema(case[0])
                options = {"max_tokens": 4096, "show_schema": False}
                answer = kind(Request.of(tokenizer, "Make up some JSON.", grammar, options))
                ready = time.perf_counter() - start
                deque(stream(driver_of(engine), answer.job()), maxlen=0)
            before.append(ready)
            between.append(answer.seconds)
    return mean(before[1:]), mean(between[1:])  # The first also builds the vocabulary.

"""`Engine`: a model that remembers what it has read, and that any thread or task may call."""

from __future__ import annotations

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Self, TypeVar, Unpack, overload

import mlx.core as mx

from gramdec.engine import ranks
from gramdec.engine.answer.answer import Answer
from gramdec.engine.caches.prefix_store import PrefixStore, default_capacity
from gramdec.engine.context import check_prompt, context_tokens
from gramdec.engine.load import load
from gramdec.engine.options import COUNT, DEFAULT_BATCH_SIZE, Number, Options
from gramdec.engine.prompt import Prompt
from gramdec.engine.request import Request
from gramdec.engine.results import Result, Step
from gramdec.engine.running import answers_for, finish, finish_all, stream_async, stream_steps
from gramdec.engine.scheduling.costs import FixedCosts, MeasuredCosts
from gramdec.engine.scheduling.drivers import Driver, ThreadedDriver
from gramdec.engine.scheduling.scheduler import Scheduler
from gramdec.engine.scoring.labels import Choice, Labels

Value = TypeVar("Value")


class Engine:
    """Calls that overlap share forward passes, up to `batch_size` of them.

    What the model has read is kept for later prompts, in at most `cache_bytes`: by default an
    eighth of the machine's memory. A constraint is a `Grammar`, a JSON Schema as a dict, a Python
    type, or None for free text.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
        cache_bytes: int | None = None,
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        size = Number(least=1, whole=True)("batch_size", batch_size)
        capacity = default_capacity() if cache_bytes is None else COUNT("cache_bytes", cache_bytes)
        store, context = PrefixStore(capacity), context_tokens(model)
        if ranks.are_several():
            self._driver = Driver(Scheduler(model, size, store, FixedCosts(), context))
        else:
            mx.eval(model)  # Lazy weights could not cross to the engine's thread.
            self._driver = ThreadedDriver(Scheduler(model, size, store, MeasuredCosts(), context))
        weakref.finalize(self, self._driver.stop)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        adapter_path: str | os.PathLike[str] | None = None,
        trust_remote_code: bool = False,
        batch_size: int = DEFAULT_BATCH_SIZE,
        cache_bytes: int | None = None,
    ) -> Self:
        """An engine for the model that `gramdec.load` gives."""
        loaded = load(model, adapter_path=adapter_path, trust_remote_code=trust_remote_code)
        return cls(*loaded, batch_size=batch_size, cache_bytes=cache_bytes)

    @overload
    def generate(
        self, prompt: Prompt, constraint: type[Value], **options: Unpack[Options]
    ) -> Result[Value]: ...

    @overload
    def generate(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> Result[Any]: ...

    def generate(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> Result[Any]:
        """One answer. Its `finish_reason` says whether the text meets the constraint."""
        return finish(self._driver, self._answer(prompt, constraint, options))

    def stream(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> Generator[Step, None, None]:
        """A step for each token. A wrong call raises at once. Leaving the loop ends the work."""
        answer = self._answer(prompt, constraint, options)

        def steps() -> Generator[Step, None, None]:  # It keeps the engine alive.
            yield from stream_steps(self._driver, answer)

        return steps()

    @overload
    def batch(
        self, prompts: Iterable[Prompt], constraints: type[Value], **options: Unpack[Options]
    ) -> list[Result[Value]]: ...

    @overload
    def batch(
        self, prompts: Iterable[Prompt], constraints: object = None, **options: Unpack[Options]
    ) -> list[Result[Any]]: ...

    def batch(
        self, prompts: Iterable[Prompt], constraints: object = None, **options: Unpack[Options]
    ) -> list[Result[Any]]:
        """An answer for each prompt, under one constraint for all or a list of one for each."""
        answers = answers_for(prompts, {"constraints": constraints}, options, self._answer)
        return finish_all(self._driver, answers)

    def choose(self, prompt: Prompt, labels: Iterable[str], **options: Unpack[Options]) -> Choice:
        """Weighs each label by the model's probability of its tokens and then an end token."""
        return Labels(self.tokenizer, labels).weigh(self._driver, prompt, options)

    @overload
    async def agenerate(
        self, prompt: Prompt, constraint: type[Value], **options: Unpack[Options]
    ) -> Result[Value]: ...

    @overload
    async def agenerate(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> Result[Any]: ...

    async def agenerate(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> Result[Any]:
        """As `generate`. Cancelling ends the work."""
        answer = await asyncio.to_thread(self._answer, prompt, constraint, options)
        async for _ in stream_async(self._driver, answer.job(is_streamed=False)):
            pass
        assert answer.result is not None
        return answer.result

    async def astream(
        self, prompt: Prompt, constraint: object = None, **options: Unpack[Options]
    ) -> AsyncGenerator[Step, None]:
        """As `stream`. Cancelling ends the work."""
        answer = await asyncio.to_thread(self._answer, prompt, constraint, options)
        async with aclosing(stream_async(self._driver, answer.job())) as events:
            async for event in events:
                if isinstance(event, Step):
                    yield event

    def close(self) -> None:
        """End all calls under way, and forget what was read."""
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answer(self, prompt: Prompt, constraint: object, options: Mapping[str, Any]) -> Answer:
        context = self._driver.scheduler.context
        request = Request.of(self.tokenizer, prompt, constraint, options, context)
        check_prompt(len(request.prompt), context)
        return Answer(request)


def driver_of(engine: Engine) -> Driver:
    """For gramdec's own commands. It works as long as the engine is kept."""
    return engine._driver


def answer_of(
    engine: Engine, prompt: Prompt, constraint: object, options: Mapping[str, Any]
) -> Answer:
    """For gramdec's own commands: an answer that is checked, and yet to be run."""
    return engine._answer(prompt, constraint, options)

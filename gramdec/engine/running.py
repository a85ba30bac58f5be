"""The ways to wait for jobs: one to its end, one as a stream, and many in order."""

from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any, TypeVar

from gramdec.engine.answer.answer import Answer
from gramdec.engine.prompt import Prompt
from gramdec.engine.results import Result, Step
from gramdec.engine.scheduling.drivers import Driver
from gramdec.engine.scheduling.jobs import Ended, Job
from gramdec.errors import GramdecError

Item = TypeVar("Item")

_MAY_DIFFER = ("max_tokens", "seed", "source")


def stream(driver: Driver, job: Job) -> Generator[Any, None, None]:
    """`Progress` through a long prompt, then the sequence's steps. Closing it ends the work."""
    if job.sequence.is_over:
        return
    with closing(driver.run([job])) as reports:
        for _, event in reports:
            if not isinstance(event, Ended):
                yield event
            elif event.error:
                raise event.error


def stream_steps(driver: Driver, answer: Answer) -> Generator[Step, None, None]:
    """As `stream`, without the progress."""
    with closing(stream(driver, answer.job())) as events:
        yield from (event for event in events if isinstance(event, Step))


async def stream_async(driver: Driver, job: Job) -> AsyncGenerator[Any, None]:
    """As `stream`."""
    async with aclosing(driver.run_async(job)) as events:
        async for event in events:
            if not isinstance(event, Ended):
                yield event
            elif event.error:
                raise event.error


def finish(driver: Driver, answer: Answer) -> Result[Any]:
    deque(stream(driver, answer.job(is_streamed=False)), maxlen=0)
    assert answer.result is not None
    return answer.result


def in_order(
    driver: Driver, items: Iterable[Item], job_of: Callable[[Item], Job | None]
) -> Generator[tuple[Item, BaseException | None], None, None]:
    """Each item once its job has ended, with its error. They are drawn as room comes free."""
    drawn: deque[tuple[Item, Job | None]] = deque()
    errors: dict[Job | None, BaseException | None] = {}

    def jobs() -> Iterator[Job]:
        for item in items:
            drawn.append((item, job := job_of(item)))
            if job:
                yield job

    def due() -> Iterator[tuple[Item, BaseException | None]]:
        while drawn and (drawn[0][1] is None or drawn[0][1] in errors):
            item, job = drawn.popleft()
            yield item, errors.pop(job, None)

    with closing(driver.run(jobs())) as reports:
        for job, event in reports:
            if isinstance(event, Ended):
                errors[job] = event.error
                yield from due()
    yield from due()


def finish_all(driver: Driver, answers: deque[Answer]) -> list[Result[Any]]:
    # Handed over, not kept: an answer that has run holds more than its result.
    handed = (answers.popleft() for _ in range(len(answers)))
    results = []
    with closing(in_order(driver, handed, lambda answer: answer.job(is_streamed=False))) as ends:
        for answer, error in ends:
            if error:
                raise error
            assert answer.result is not None
            results.append(answer.result)
    return results


def answers_for(
    prompts: Iterable[Prompt],
    constraints: Mapping[str, object],
    options: Mapping[str, Any],
    answer: Callable[[Prompt, Any, dict[str, Any]], Answer],
) -> deque[Answer]:
    """Checks a whole batch before the model has run. `constraints` is keyed by its own name."""
    if not _is_many(prompts):
        raise GramdecError("prompts must be a list of prompts; for one prompt, use generate")
    prompts = list(prompts)
    differing = {**constraints, **{name: options[name] for name in _MAY_DIFFER if name in options}}
    columns = {name: _one_each(name, value, len(prompts)) for name, value in differing.items()}
    [own_constraints] = map(columns.pop, constraints)
    answers: deque[Answer] = deque()
    for index, (prompt, constraint) in enumerate(zip(prompts, own_constraints, strict=True)):
        own = {name: column[index] for name, column in columns.items()}
        try:
            answers.append(answer(prompt, constraint, {**options, **own}))
        except GramdecError as error:
            raise type(error)(f"prompts[{index}]: {error}") from None
    return answers


def _is_many(value: object) -> bool:
    # An Enum, and a type such as `list[int]`, can be iterated too.
    is_one = isinstance(value, str | bytes | Mapping | type) or hasattr(value, "__origin__")
    return isinstance(value, Iterable) and not is_one


def _one_each(name: str, value: Any, count: int) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    values = list(value) if _is_many(value) else [value] * count
    if len(values) != count:
        raise GramdecError(f"{name} has {len(values)} items for {count} prompts")
    return values

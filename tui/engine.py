"""The model's side of the TUI. All of it runs on the model's thread, the import included."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tqdm import tqdm  # type: ignore[import-untyped]

from gramdec.decode.detail import Candidate, Detail, Setup
from gramdec.decode.detailing import Detailer
from gramdec.decode.generation import Generation
from gramdec.decode.loop import decode
from gramdec.decode.prompt import with_system
from gramdec.decode.runner import Runner
from gramdec.grammar import Grammar


class Engine:
    def __init__(self, load: Callable[[], tuple[Any, Any]]) -> None:
        # The download bar's own lock can start a helper process, which needs the real stderr.
        tqdm.set_lock(threading.RLock())
        model, self._tokenizer = load()
        self._runner = Runner(model, reuse_prompt=True)
        self._details: Iterator[Detail] = iter(())

    def begin(
        self,
        setup: Setup,
        grammar: Grammar,
        earlier: Sequence[Detail],
        pick: tuple[Candidate, Detail] | None,
        report: Callable[[str], None],
    ) -> None:
        """Go on after the `earlier` steps; with `pick`, by that candidate in place of that step."""

        def details() -> Iterator[Detail]:
            prompt = with_system(setup.prompt, setup.system)
            generation = Generation(self._tokenizer, prompt, grammar, setup.options)
            detailer = Detailer(generation, grammar)
            detailer.retrace(earlier)
            if pick:
                yield detailer.pick(*pick)
            if generation.result is None:
                steps = decode(self._runner, generation, report_prefill)
                yield from (detail for _, detail in detailer.follow(steps))

        def report_prefill(done: int, total: int) -> None:
            report(f"reading the prompt: {done}/{total} tokens")

        self._details = details()

    def step(self) -> Detail | None:
        return next(self._details, None)

"""The work of `gramdec run`: streaming the text, then saying how it went."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramdec.cli import console
from gramdec.cli.records import Record, answer_record, choice_record
from gramdec.engine.answer.answer import Answer
from gramdec.engine.engine import Engine, driver_of
from gramdec.engine.options import Options
from gramdec.engine.request import Request
from gramdec.engine.results import Rejection, Result, Stats, Step
from gramdec.engine.running import stream
from gramdec.engine.scheduling.jobs import Job, Progress
from gramdec.engine.scoring.aligned import AlignedSampler, Method
from gramdec.engine.scoring.labels import label_tokens
from gramdec.engine.trace.file import header_line, step_line
from gramdec.engine.trace.inspection import Inspection, request_for
from gramdec.engine.trace.records import Setup, rule_name
from gramdec.grammar import Grammar

_WARNINGS = {
    "closed": "the answer was cut short to fit --max-tokens: it is valid, but may be wrong",
    "length": "--max-tokens ran out, so the text may be unfinished",
    "dead_end": "no token of this model can continue the text, so it is unfinished",
}
# One rejection in a one-word answer says little.
_FEWEST_TELLING_REJECTIONS = 3
_MOST_LABELS_SHOWN = 10


@dataclass(frozen=True)
class Run:
    """Each way to run gives the exit code."""

    engine: Engine
    setup: Setup
    grammar: Grammar
    as_json: bool

    def plain(self, n: int) -> int:
        request, seed, code = self._request(), self.setup.options["seed"], 0
        for index in range(n):
            answer = Answer(request.with_options(seed=None if seed is None else seed + index))
            label = f"{index + 1}/{n} " if n > 1 else ""
            code = max(code, self._show(answer, self._steps(answer.job()), label))
        return code

    def traced(self, path: Path) -> int:
        inspection = Inspection(self._request())

        def recorded() -> Iterator[Step]:
            # A line at a time, so that a run that is stopped leaves its steps so far.
            with path.open("x", encoding="utf-8", buffering=1) as file:
                file.write(header_line(self.setup))
                for step, detail in self._steps(inspection.job()):
                    file.write(step_line(detail))
                    yield step

        return self._show(inspection.answer, recorded(), "")

    def aligned(self, n: int, method: Method, max_attempts: int | None) -> int:
        sampler = AlignedSampler(driver_of(self.engine), self._request(), method)
        kept = 0
        console.status("reading the prompt…")
        for result in sampler.attempts(n, max_attempts):
            if result:
                kept += 1
                self._write_whole(answer_record(result))
                if result.finish_reason in _WARNINGS:
                    console.warn(_WARNINGS[result.finish_reason])
            console.status(f"{kept}/{n} samples in {sampler.attempted} attempts")
        if kept < n:
            console.warn(sampler.shortfall(kept, n))
            return console.EXIT_CODES["length"]
        console.say(f"{kept} samples in {sampler.attempted} attempts")
        return 0

    def weighed(self, labels: list[str], options: Options) -> int:
        console.status("weighing the labels…")
        options = options | Options(system=self.setup.system)
        choice = self.engine.choose(self.setup.prompt, labels, **options)
        self._write_whole(choice_record(choice, label_tokens(self.engine.tokenizer, choice.label)))
        if not self.as_json:
            for label, share in Counter(choice.probabilities).most_common(_MOST_LABELS_SHOWN):
                console.say(f"{share:.2f}  {label}")
        return 0

    def _request(self) -> Request:
        return request_for(self.engine.tokenizer, self.setup, self.grammar)

    def _steps(self, job: Job) -> Iterator[Any]:
        with closing(stream(driver_of(self.engine), job)) as events:
            for event in events:
                if isinstance(event, Progress):
                    console.status(f"reading the prompt: {event.done}/{event.total} tokens")
                else:
                    yield event

    def _write_whole(self, record: Record) -> None:
        console.status("")
        line = json.dumps(record, ensure_ascii=False) if self.as_json else record["text"]
        console.write(line + "\n")

    def _show(self, answer: Answer, steps: Iterable[Step], label: str) -> int:
        rejections = []
        for count, step in enumerate(steps, 1):
            rejections += [step.rejection] if step.rejection else []
            if step.how == "thinking" or self.as_json:
                doing = "thinking" if step.how == "thinking" else "generating"
                console.status(f"{doing}: {count} tokens")
            if step.text and not self.as_json:
                console.status("")
                console.write(step.text)
        result = answer.result
        assert result is not None
        console.status("")
        if self.as_json:
            self._write_whole(answer_record(result))
        elif not result.text.endswith("\n"):
            console.write("\n")
        if self.setup.options["confidence"] and not self.as_json:
            for pointer, field in result.fields.items():
                console.say(f"{field.confidence:.2f}  {pointer or 'the answer'}")
        _warn_of(result, rejections, answer.request.grammar)
        console.say(f"{label}{result.finish_reason}: {_figures(result.stats, result.rejections)}")
        return console.EXIT_CODES[result.finish_reason]


def _warn_of(result: Result[Any], rejections: list[Rejection], grammar: Grammar) -> None:
    if result.finish_reason in _WARNINGS:
        console.warn(_WARNINGS[result.finish_reason])
    if result.finish_reason == "left_grammar":
        verdict = grammar.check(result.text)
        if verdict.status == "complete":
            console.say("the model left the grammar with a control token")
        else:
            console.say(console.explain_verdict("output", result.text, verdict))
    elif max(len(result.tokens) / 2, _FEWEST_TELLING_REJECTIONS - 1) < len(rejections):
        rule = _worst_rule(rejections)
        console.warn(
            "most of the model's tokens were rejected"
            + (f", above all in the rule '{rule}'" if rule else "")
            + ", so the prompt is fighting the grammar; describe the format in the prompt"
        )


def _worst_rule(rejections: list[Rejection]) -> str:
    """The one in which the model lost most probability."""
    losses: dict[str, float] = {}
    for rejection in rejections:
        rule = rule_name(rejection.stack)
        losses[rule] = losses.get(rule, 0) + rejection.probability
    return max(losses, key=losses.__getitem__)


def _figures(stats: Stats, rejections: int) -> str:
    return (
        f"{stats.generated_tokens} tokens, {rejections} rejected,"
        f" {stats.fast_path_hits} on the fast path, {stats.forward_passes} forward passes,"
        f" {stats.tokens_per_second:.1f} tokens/s"
    )

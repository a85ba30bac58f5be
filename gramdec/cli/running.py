"""The work of `gramdec run`: streaming the text, then saying how it went."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gramdec.cli import console
from gramdec.decode.aligned import AlignedSampler, Method
from gramdec.decode.detail import Setup
from gramdec.decode.detailing import Detailer
from gramdec.decode.generation import Generation
from gramdec.decode.loop import decode
from gramdec.decode.options import Options
from gramdec.decode.prompt import Prompt
from gramdec.decode.records import Result, Step, result_fields
from gramdec.decode.runner import Runner
from gramdec.decode.trace import header_line, step_line
from gramdec.grammar import Grammar

_WARNINGS = {
    "closed": "the answer was cut short to fit --max-tokens: it is valid, but may be wrong",
    "length": "--max-tokens ran out, so the text may be unfinished",
    "dead_end": "no token of this model can continue the text, so it is unfinished",
}
# One rejection in a one-word answer says little.
_FEWEST_TELLING_REJECTIONS = 3


@dataclass(frozen=True)
class Run:
    model: Any
    tokenizer: Any
    prompt: Prompt
    grammar: Grammar
    options: Options
    as_json: bool

    def plain(self, n: int) -> int:
        """Gives the exit code, as do `traced` and `aligned`."""
        runner = Runner(self.model, reuse_prompt=n > 1)
        code = 0
        for index in range(n):
            seed = None if self.options.seed is None else self.options.seed + index
            options = replace(self.options, seed=seed)
            generation = Generation(self.tokenizer, self.prompt, self.grammar, options)
            result = self._stream(generation, decode(runner, generation, _show_prefill))
            self._report(result, f"{index + 1}/{n} " if n > 1 else "")
            code = max(code, console.EXIT_CODES[result.finish_reason])
        return code

    def traced(self, path: Path, setup: Setup) -> int:
        generation = Generation(self.tokenizer, self.prompt, self.grammar, self.options)
        steps = decode(Runner(self.model), generation, _show_prefill)

        def recorded() -> Iterator[Step]:
            # A line at a time, so that a run that is stopped leaves its steps so far.
            with path.open("x", encoding="utf-8", buffering=1) as file:
                file.write(header_line(setup))
                for step, detail in Detailer(generation, self.grammar).follow(steps):
                    file.write(step_line(detail))
                    yield step

        result = self._stream(generation, recorded())
        self._report(result, "")
        return console.EXIT_CODES[result.finish_reason]

    def aligned(self, n: int, method: Method, max_attempts: int | None) -> int:
        sampler = AlignedSampler(
            self.model, self.tokenizer, self.prompt, self.grammar, self.options, method
        )
        kept = 0
        console.status("reading the prompt…")
        for result in sampler.attempts(n, max_attempts):
            if result:
                kept += 1
                console.status("")
                console.write(_json_line(result) if self.as_json else result.text + "\n")
                if result.finish_reason in _WARNINGS:
                    console.warn(_WARNINGS[result.finish_reason])
            console.status(f"{kept}/{n} samples in {sampler.attempted} attempts")
        if kept < n:
            console.warn(sampler.shortfall(kept, n))
            return console.EXIT_CODES["length"]
        console.say(f"{kept} samples in {sampler.attempted} attempts")
        return 0

    def _stream(self, generation: Generation, steps: Iterator[Step]) -> Result:
        stats = generation.stats
        for step in steps:
            if step.how == "thinking":
                console.status(f"thinking: {stats.thinking_tokens} tokens")
            elif self.as_json:
                console.status(f"generating: {stats.generated_tokens} tokens")
            else:
                console.status("")
                console.write(step.text)
        result = generation.result
        assert result is not None
        console.status("")
        if self.as_json:
            console.write(_json_line(result))
        elif not result.text.endswith("\n"):
            console.write("\n")
        return result

    def _report(self, result: Result, label: str) -> None:
        stats = result.stats
        if result.finish_reason in _WARNINGS:
            console.warn(_WARNINGS[result.finish_reason])
        if result.finish_reason == "left_grammar":
            verdict = self.grammar.check(result.text)
            if verdict.status == "complete":
                console.say("the model left the grammar with a control token")
            else:
                console.say(console.explain_verdict("output", result.text, verdict))
        elif max(len(result.tokens) / 2, _FEWEST_TELLING_REJECTIONS - 1) < result.rejections:
            console.warn(
                "most of the model's tokens were rejected, so the prompt is fighting the grammar;"
                " describe the format in the prompt"
            )
        console.say(
            f"{label}{result.finish_reason}: {stats.generated_tokens} tokens,"
            f" {result.rejections} rejected, {stats.fast_path_hits} on the fast path,"
            f" {stats.forward_passes} forward passes, {stats.tokens_per_second:.1f} tokens/s"
        )


def _show_prefill(done: int, total: int) -> None:
    console.status(f"reading the prompt: {done}/{total} tokens")


def _json_line(result: Result) -> str:
    return json.dumps(result_fields(result), ensure_ascii=False) + "\n"

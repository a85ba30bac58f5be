"""The work of `gramdec batch`: a generation for each row, a progress bar, and a summary."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from gramdec.cli import console
from gramdec.cli.batch_input import CONSTRAINT_KEYS, Row
from gramdec.cli.batch_output import answer_fields, error_fields, output_line
from gramdec.decode.batcher import in_order
from gramdec.decode.generation import Generation
from gramdec.decode.options import Options
from gramdec.decode.prompt import Prompt, with_system
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, compile_inline
from gramdec.schema_options import SchemaOptions

_BAR_WIDTH = 30
_MOST_ERRORS_SHOWN = 10


@dataclass(frozen=True)
class Batch:
    """What holds for a row that does not say otherwise."""

    tokenizer: Any
    grammar: Grammar | None
    schema_options: SchemaOptions
    options: Options
    system: str | None
    settings: str

    def run(
        self,
        model: Any,
        rows: list[Row],
        reasons: list[str],
        size: int,
        write: Callable[[str], None],
    ) -> None:
        """`reasons` says how the rows that are done ended, and gains one for each of the rest."""
        left = range(len(reasons), len(rows))
        generations = (self._generation_or_error(index, rows[index]) for index in left)
        errors = 0
        _show_progress(len(reasons), len(rows))
        for index, end in zip(left, in_order(model, generations, size), strict=True):
            row = rows[index]
            if isinstance(end, GramdecError):
                outcome = error_fields(row, end)
                if (errors := errors + 1) <= _MOST_ERRORS_SHOWN:
                    console.say(f"error: {outcome['error']}")
            elif isinstance(end, Exception):
                # No fault of the row's, so it must not be written off for good.
                raise GramdecError(f"the model failed at {row['place']}: {end}") from end
            else:
                outcome = answer_fields(end, self._seed(index, row))
            console.status("")
            write(output_line(index, row, outcome, self.settings))
            reasons.append(outcome["finish_reason"])
            _show_progress(len(reasons), len(rows))

    def _generation_or_error(self, index: int, row: Row) -> Generation | GramdecError:
        if "problem" in row:
            return GramdecError(row["problem"])
        given = row["fields"]
        try:
            budget = given.get("max_tokens", self.options.max_tokens)
            options = replace(self.options, max_tokens=budget, seed=self._seed(index, row))
            return Generation(self.tokenizer, self._prompt(given), self._grammar(given), options)
        except GramdecError as error:
            return error

    def _seed(self, index: int, row: Row) -> Any:
        return row["fields"].get("seed", (self.options.seed or 0) + index)

    def _prompt(self, given: dict[str, Any]) -> Prompt:
        if "prompt" in given:
            return with_system(given["prompt"], given.get("system", self.system))
        messages = list(given["messages"])
        if self.system is not None and messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": self.system})
        return messages

    def _grammar(self, given: dict[str, Any]) -> Grammar:
        for key in CONSTRAINT_KEYS:
            if key in given:
                text = given[key] if isinstance(given[key], str) else json.dumps(given[key])
                return _compile(key, text, self.schema_options)
        if self.grammar is None:
            raise GramdecError("the row has no constraint, and none is given for all rows")
        return self.grammar


@lru_cache(maxsize=32)
def _compile(key: str, text: str, schema_options: SchemaOptions) -> Grammar:
    automaton = compile_inline(key, text, schema_options)
    for message in automaton.warnings:
        console.warn(message)
    return Grammar(automaton)


def _show_progress(done: int, total: int) -> None:
    filled = _BAR_WIDTH * done // total
    console.status(f"{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {done}/{total} rows")


def report(reasons: list[str]) -> int:
    """Gives the exit code."""
    counts = Counter(reasons)
    if counts["closed"]:
        console.warn("closed answers were cut short to fit the budget: valid, but perhaps wrong")
    kinds = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
    console.say(f"{len(reasons)} {'row' if len(reasons) == 1 else 'rows'}: {kinds}")
    if counts["error"]:
        return console.WRONG_CALL
    return max(console.EXIT_CODES.get(reason, 0) for reason in counts)

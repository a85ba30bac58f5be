"""An answer for each row of a batch, in their order. This is slow to import."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from gramdec.cli import console
from gramdec.cli.batch.rows import CONSTRAINT_KEYS, Row
from gramdec.cli.records import Record, answer_record, choice_record
from gramdec.engine.answer.answer import Answer
from gramdec.engine.engine import Engine, answer_of, driver_of
from gramdec.engine.options import Options
from gramdec.engine.prompt import Prompt
from gramdec.engine.running import in_order
from gramdec.engine.scheduling.jobs import Job
from gramdec.engine.scheduling.scheduler import OutOfMemoryError
from gramdec.engine.scoring.labels import Labels, label_tokens
from gramdec.errors import GramdecError
from gramdec.formats import compile_inline
from gramdec.grammar import Grammar
from gramdec.schema_options import SchemaOptions

# No quote spans this, and no cell holds it.
_BETWEEN_CELLS = "\0"

# An answer to run, or the record of a row that needs none.
_Work = tuple[Row, Answer | Record]


@dataclass(frozen=True)
class Answering:
    """What holds for a row that does not say otherwise."""

    engine: Engine
    grammar: Grammar | None
    schema_options: SchemaOptions
    options: Options
    system: str | None

    def generated(self, rows: list[Row], first: int) -> Iterator[Record]:
        work = ((rows[index], self._work(index, rows[index])) for index in range(first, len(rows)))
        with closing(in_order(driver_of(self.engine), work, _job_of)) as ended:
            for (row, answer), error in ended:
                if isinstance(answer, Answer):
                    yield _failure(row, error) if error else _record(answer, row)
                else:
                    yield answer

    def weighed(self, rows: list[Row], labels: list[str], options: Options) -> Iterator[Record]:
        tokenizer = self.engine.tokenizer
        weigh = partial(Labels(tokenizer, labels).weigh, driver_of(self.engine))
        for row in rows:
            try:
                if not (record := _unasked(row)):
                    choice = weigh(self._prompt(row["fields"]), options)
                    record = choice_record(choice, label_tokens(tokenizer, choice.label))
            except Exception as error:
                record = _failure(row, error)
            yield record

    def _work(self, index: int, row: Row) -> Answer | Record:
        if record := _unasked(row):
            return record
        given = row["fields"]
        options = self.options | {
            "max_tokens": given.get("max_tokens", self.options["max_tokens"]),
            "seed": given.get("seed", (self.options["seed"] or 0) + index),
            "source": _BETWEEN_CELLS.join(row["sources"].values()) if "sources" in row else None,
        }
        try:
            grammar = self._grammar(given)
            return answer_of(self.engine, self._prompt(given), grammar, options)
        except GramdecError as error:
            return _failure(row, error)

    def _prompt(self, given: dict[str, Any]) -> Prompt:
        system = given.get("system", self.system)
        if "prompt" in given and system is None:
            return str(given["prompt"])
        messages = given.get("messages") or [{"role": "user", "content": given["prompt"]}]
        if system is None or messages[0]["role"] == "system":
            return list(messages)
        return [{"role": "system", "content": system}, *messages]

    def _grammar(self, given: dict[str, Any]) -> Grammar:
        for key in CONSTRAINT_KEYS:
            if key in given:
                text = given[key] if isinstance(given[key], str) else json.dumps(given[key])
                return _compile(key, text, self.schema_options)
        if self.grammar is None:
            raise GramdecError("the row has no constraint, and none is given for all rows")
        return self.grammar


def _job_of(work: _Work) -> Job | None:
    return work[1].job(is_streamed=False) if isinstance(work[1], Answer) else None


def _record(answer: Answer, row: Row) -> Record:
    assert answer.result is not None
    record = answer_record(answer.result)
    for field in record.get("fields", {}).values():
        _place_in_its_cell(field, row)
    return record | {"seed": answer.request.options["seed"]}


def _unasked(row: Row) -> Record | None:
    if "problem" in row:
        return _failure(row, GramdecError(row["problem"]))
    return None if row["fields"].keys() & {"prompt", "messages"} else {"finish_reason": "empty"}


def _failure(row: Row, error: BaseException) -> Record:
    if isinstance(error, OutOfMemoryError) or not isinstance(error, GramdecError):
        # No fault of the row's, so it must not be written off for good.
        raise GramdecError(f"the model failed at {row['place']}: {error}") from error
    return {"finish_reason": "error", "error": f"{row['place']}: {error}"}


def _place_in_its_cell(field: Record, row: Row) -> None:
    """A quote's place counts from the start of its own column."""
    if not field["source"]:
        return
    start, end = field["source"]
    for column, cell in row.get("sources", {}).items():
        if end <= len(cell):
            field |= {"source": (start, end), "column": column}
            return
        start, end = start - len(cell) - 1, end - len(cell) - 1


@lru_cache(maxsize=32)
def _compile(key: str, text: str, schema_options: SchemaOptions) -> Grammar:
    automaton = compile_inline(key, text, schema_options)
    for message in automaton.warnings:
        console.warn(message)
    return Grammar(automaton)

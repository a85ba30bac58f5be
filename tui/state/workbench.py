"""The grammar being written, checked after every edit against the doctor and the examples."""

import asyncio
import contextlib
import random
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from gramdec.constraint import grammar_for, needs_source
from gramdec.doctor import Diagnosis, Finding, diagnose
from gramdec.engine.trace.records import GrammarText
from gramdec.errors import GramdecError, GrammarError
from gramdec.fuel import Fuel
from gramdec.grammar import Grammar
from gramdec.pda.texts.explain import Verdict
from gramdec.syntax.source import Source

from .example_file import ExampleFile, path_beside
from .files import explain_failure
from .grammar_file import GrammarFile
from .reading import Reading, quoting, read_text
from .threads import GRAMMAR_JOBS

Value = TypeVar("Value")

_PAUSE_IN_TYPING = 0.15
_SAMPLES = 12


class _Outdated(Exception):
    """The grammar was edited while it was being checked."""


class Workbench:
    """Results stand until newer ones replace them. In place of a result, a string says why not."""

    def __init__(
        self,
        grammar: GrammarText,
        path: Path | None,
        examples_path: Path | None = None,
        *,
        read_files: bool = True,
    ) -> None:
        """Without `examples_path`, the examples are kept beside the grammar's file."""
        self.file = GrammarFile(grammar, path)
        self.example_file = ExampleFile(examples_path or (path and path_beside(path)))
        self.diagnosis: Diagnosis | None = None
        self.verdicts: dict[str, Verdict | str] = {}
        self.samples: list[str] | str = []
        self.reading: Reading | str = ""
        self.on_change: Callable[[], None] = lambda: None
        self.reads_files = read_files
        self._examples_stay_put = examples_path is not None
        self._diagnose = lru_cache(3)(partial(_diagnose, read_files=read_files))
        self._diagnosed: GrammarText | None = None
        self._judged_by: Grammar | None = None
        self._sampled: tuple[Grammar, int, str] | None = None
        self._read: tuple[Grammar, str | None] | None = None
        self._selected: str | None = None
        self._wants_samples = False
        self._seed, self._source = 0, ""
        self._fuel = Fuel()
        self._wake = asyncio.Event()

    @property
    def grammar(self) -> GrammarText:
        return self.file.grammar

    @property
    def is_diagnosed(self) -> bool:
        """Whether `diagnosis` is of the text as it is now."""
        return self._diagnosed == self.grammar

    @property
    def first_error(self) -> str:
        """In one line, or nothing."""
        errors = self.diagnosis.errors if self.diagnosis and self.is_diagnosed else ()
        return _headline(errors[0]) if errors else ""

    @property
    def unsaved(self) -> str:
        """What quitting would lose, in words, or nothing."""
        parts = [self.file.name] * self.file.is_unsaved
        return " and ".join(parts + ["the examples"] * self.example_file.is_unsaved)

    def edit(self, text: str) -> None:
        if text != self.grammar.text:
            self.file.edit(text)
            self.changed()

    def select(self, text: str | None) -> None:
        """The text to give a `reading` of."""
        if text != self._selected:
            self._selected = text
            self._wake.set()

    def keep_sampling(self, source: str) -> None:
        """From now on. A schema's quotes are taken from `source`."""
        self._wants_samples, self._source = True, source
        self._wake.set()

    def draw_other_samples(self) -> None:
        """Otherwise the seeds stay, so that the samples change with the grammar alone."""
        self._seed = random.getrandbits(32)
        self._wake.set()

    def follow_files(self) -> None:
        if self.file.follow() | self.example_file.follow():
            self.changed()

    def reload(self) -> None:
        """Drop the edits, and read the files that the grammar imports again too."""
        self.file.follow(dropping_edits=True)
        self._diagnose.cache_clear()
        self._diagnosed = None
        self.changed()

    def save(self, path: Path, overwrite: bool) -> str | None:
        """Under a new name, the examples come along. Gives a remark, if there is one."""
        remark = self.file.save(path, overwrite)
        beside = path_beside(self.file.path or path)
        if not self._examples_stay_put and self.example_file.path != beside:
            try:
                self.example_file = self.example_file.copy_to(beside)
            except GramdecError as error:
                remark = str(error)
        self.changed()
        return remark

    async def diagnose(self, text: GrammarText) -> Diagnosis:
        """Of any version of the grammar."""
        return await GRAMMAR_JOBS.run(self._diagnose, text)

    async def compile(self, text: GrammarText) -> Grammar:
        """Any version of the grammar. Raises its first error."""
        diagnosis = await self.diagnose(text)
        if diagnosis.grammar is None:
            raise GrammarError(_headline(diagnosis.errors[0]))
        return diagnosis.grammar

    def changed(self) -> None:
        """To be called after any change to `file` or `example_file`."""
        if not self.is_diagnosed:
            self._fuel.left = 0  # Ends the work on the old text.
        self._wake.set()
        self.on_change()

    async def keep_checked(self) -> None:
        """Brings the results up to date, for as long as the app lives."""
        try:
            while True:
                self._wake.clear()
                with contextlib.suppress(_Outdated):
                    await self._check()
                await self._wake.wait()
                if not self.is_diagnosed:
                    await asyncio.sleep(_PAUSE_IN_TYPING)
        finally:
            self._fuel.left = 0

    async def _check(self) -> None:
        if not self.is_diagnosed:
            text = self.grammar
            found = await self._work(partial(self._diagnose, text), is_limited=False)
            self.diagnosis = _failed(found) if isinstance(found, str) else found
            self._diagnosed = text
        if self.diagnosis and (grammar := self.diagnosis.grammar):
            await self._read_selected(grammar)
            await self._judge_examples(grammar)
            wanted = grammar, self._seed, self._source * needs_source(grammar)
            if self._wants_samples and self._sampled != wanted:
                self.samples, self._sampled = await self._work(partial(_sample, *wanted)), wanted
        else:
            self.verdicts, self.samples, self.reading = {}, [], ""
            self._judged_by = self._sampled = self._read = None
        self.on_change()

    async def _read_selected(self, grammar: Grammar) -> None:
        if self._read != (grammar, text := self._selected):
            reading = "" if text is None else await self._work(partial(read_text, grammar, text))
            self.reading, self._read = reading, (grammar, text)

    async def _judge_examples(self, grammar: Grammar) -> None:
        known = self.verdicts if self._judged_by is grammar else {}
        if texts := [e.text for e in self.example_file.examples if e.text not in known]:
            found = await self._work(lambda: {t: quoting(grammar, t).check(t) for t in texts})
            verdicts = dict.fromkeys(texts, found) if isinstance(found, str) else found
            self.verdicts, self._judged_by = {**known, **verdicts}, grammar

    async def _work(self, job: Callable[[], Value], *, is_limited: bool = True) -> Value | str:
        """Shows what is known so far, then does the job unless an edit cuts it short."""
        self.on_change()
        text, fuel = self.grammar, Fuel()
        self._fuel = fuel
        if not is_limited:
            fuel.left = sys.maxsize

        def attempt() -> Value | str:
            try:
                with fuel.burning():
                    return job()
            except Exception as error:  # Even a fault of ours must not cost the user's edits.
                return explain_failure(error)

        outcome = await GRAMMAR_JOBS.run(attempt)
        if self.grammar is not text or (fuel.left <= 0 and not is_limited):
            self._wake.set()
            raise _Outdated
        return outcome


def _diagnose(text: GrammarText, *, read_files: bool) -> Diagnosis:
    source = Source(text.text, text.file)
    return diagnose(source, text.format, text.start, text.schema_options, read_files=read_files)


def _headline(finding: Finding) -> str:
    return str(finding).partition("\n")[0]


def _failed(message: str) -> Diagnosis:
    return Diagnosis(None, None, None, (Finding.of_error(GrammarError(message)),))


def _sample(grammar: Grammar, seed: int, source: str) -> list[str]:
    grammar = grammar_for(grammar, source)
    return list(dict.fromkeys(grammar.sample(seed + n) for n in range(_SAMPLES)))

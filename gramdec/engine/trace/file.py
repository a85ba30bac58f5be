"""Traces as JSON Lines: a header with the setup, then a line a step. docs/tui.md has the format."""

import io
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from gramdec.engine.trace.records import Detail, Setup
from gramdec.engine.trace.validation import read_record
from gramdec.errors import GramdecError
from gramdec.text import encoding_of

VERSION = 1

_VERSION_KEY = "gramdec_trace"
_LONGEST_LINE = 128 << 20


@dataclass(frozen=True)
class Trace:
    """A recorded run."""

    setup: Setup
    steps: list[Detail]


def header_line(setup: Setup) -> str:
    # Traces get shared, and the folders on someone's disk are nobody else's business.
    file = setup.grammar.file and Path(setup.grammar.file).name
    model = Path(setup.model).name if os.path.isabs(setup.model) else setup.model
    setup = replace(setup, grammar=replace(setup.grammar, file=file), model=model)
    return _line({_VERSION_KEY: VERSION, **asdict(setup)})


def step_line(detail: Detail) -> str:
    return _line(asdict(detail))


def _line(fields: dict[str, Any]) -> str:
    # ASCII only, so that no cut falls inside a character and `cat` sends no escapes.
    return json.dumps(fields, separators=(",", ":")) + "\n"


def check_new_trace(path: Path) -> None:
    """Fail before the model loads rather than after."""
    if os.path.lexists(path):
        raise GramdecError(f"{path} exists already; remove it, or name another file for the trace")
    path.touch(exist_ok=False)
    path.unlink()


def read_trace(path: Path) -> Trace:
    """A trace that was cut off gives its whole steps, the last of which has no finish reason."""
    setup: Setup | None = None
    steps: list[Detail] = []
    broken: str | None = None
    for number, line in _lines(path):
        if broken:
            raise GramdecError(broken)
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            broken = f"{path}:{number}: this line is not JSON"
            continue
        try:
            if setup is None:
                setup = _read_header(fields)
            elif steps and steps[-1].finish_reason:
                raise GramdecError("the run has ended, but the trace goes on")
            else:
                steps.append(read_record(Detail, fields))
        except GramdecError as error:
            raise GramdecError(f"{path}:{number}: {error}") from None
    if setup is None:
        raise GramdecError(broken or f"{path}: the trace is empty")
    return Trace(setup, steps)


def _read_header(fields: Any) -> Setup:
    version = fields.get(_VERSION_KEY) if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise GramdecError("this is not a trace; `gramdec run --trace FILE` writes one")
    if version > VERSION:
        raise GramdecError(
            f"this trace has version {version}, and this gramdec reads up to version {VERSION};"
            " upgrade gramdec"
        )
    return read_record(Setup, fields)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, whatever the file's Unicode encoding and line ends."""
    with path.open("rb") as file:
        text = io.TextIOWrapper(file, encoding_of(file.peek(200)[:200]), errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise GramdecError(f"{path}:{number}: this line is too long for a trace")
            if line.strip():
                yield number, line

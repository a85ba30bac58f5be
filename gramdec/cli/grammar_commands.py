"""`gramdec check` and `gramdec sample`, which load neither MLX nor a model."""

import contextlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gramdec.cli import console
from gramdec.cli.flags import ConstraintFlags
from gramdec.grammar import Grammar
from gramdec.text import encoding_of, printable


def check(
    constraint: ConstraintFlags,
    texts: Annotated[
        list[str] | None, typer.Argument(help="Files to check; - is standard input.")
    ] = None,
    exact: Annotated[
        bool,
        typer.Option("--exact", help="Judge the bytes as they are, forgiving no BOM or line end."),
    ] = False,
) -> None:
    """Check a grammar, or texts against it. Exits 1 unless every text is a sentence."""
    grammar = constraint.load()
    if not texts:
        console.write("the grammar is sound\n")
    code = 0
    for path in texts or ():
        name = "<stdin>" if path == "-" else path
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        except OSError as error:
            console.say(f"error: {printable(name)}: {error.strerror}")
            code = console.WRONG_CALL
            continue
        is_sentence, report = _judge(grammar, name, [("", data)] if exact else _readings(data))
        console.write(report + "\n")
        code = max(code, not is_sentence)
    raise typer.Exit(int(code))


def _readings(data: bytes) -> list[tuple[str, bytes]]:
    """The file as it is, then less what editors and shells add unasked, each with a remark."""
    readings = [("", data)]

    def also(remark: str, changed: bytes) -> None:
        if changed != readings[-1][1]:
            readings.append((", ".join(filter(None, [readings[-1][0], remark])), changed))

    if (encoding := encoding_of(data)) != "utf-8":
        with contextlib.suppress(UnicodeError):
            remark = "without its BOM" if encoding == "utf-8-sig" else f"read as {encoding.upper()}"
            also(remark, data.decode(encoding).encode())
    also("with LF for CRLF", readings[-1][1].replace(b"\r\n", b"\n"))
    for remark, text in list(readings):
        if text.endswith(b"\n"):
            remark = ", ".join(filter(None, [remark, "without its final newline"]))
            readings.append((remark, text[:-1].removesuffix(b"\r")))
    return readings


def _judge(grammar: Grammar, name: str, readings: list[tuple[str, bytes]]) -> tuple[bool, str]:
    failures = []
    for remark, data in readings:
        verdict = grammar.check(data)
        if verdict.status == "complete":
            return True, printable(f"{name}: ok") + (f" ({remark})" if remark else "")
        failures.append((verdict, data))
    verdict, data = max(failures, key=lambda f: (f[0].line, f[0].column, f[0].status == "prefix"))
    verdict = replace(verdict, offset=len(data[: verdict.offset].decode(errors="replace")))
    return False, console.explain_verdict(name, data.decode(errors="replace"), verdict)


def sample(
    constraint: ConstraintFlags,
    n: Annotated[int, typer.Option("-n", min=1, help="How many sentences.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Makes the sentences repeatable.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="One JSON string a line, for sentences of many lines.")
    ] = False,
) -> None:
    """Print random sentences of a grammar, without a model."""
    grammar = constraint.load()
    for index in range(n):
        text = grammar.sample(None if seed is None else seed + index)
        console.write((json.dumps(text, ensure_ascii=False) if as_json else text) + "\n")

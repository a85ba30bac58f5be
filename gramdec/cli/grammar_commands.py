"""`gramdec check` and `gramdec sample`, which load neither MLX nor a model."""

import contextlib
import json
import sys
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from lark import Tree

from gramdec.cli import console
from gramdec.cli.flags import ConstraintFlags
from gramdec.constraint import grammar_for, needs_source
from gramdec.doctor import Example, diagnose_compiled, diagnose_failure, read_examples
from gramdec.errors import GrammarError
from gramdec.formats import find_source
from gramdec.grammar import Grammar
from gramdec.pda.texts.explain import encoded
from gramdec.syntax.reading.problems import MOST_ERRORS
from gramdec.text import encoding_of, printable, quoted

_DEEPEST_INDENT = 50


def check(
    constraint: ConstraintFlags,
    texts: Annotated[
        list[str] | None, typer.Argument(help="Files to check; - is standard input.")
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="TEXT", help="A text to check; repeat the flag."),
    ] = None,
    examples: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help='JSON Lines of {"text": ..., "valid": true}.'),
    ] = None,
    tree: Annotated[bool, typer.Option("--tree", help="Print each sentence's parse tree.")] = False,
    exact: Annotated[
        bool,
        typer.Option("--exact", help="Judge the bytes as they are, forgiving no BOM or line end."),
    ] = False,
) -> None:
    """Check a grammar, and texts against it. Exits 1 if a text or an example fails."""
    grammar, summary = _examined(constraint)
    example_files = [(path, read_examples(Path(path))) for path in examples or ()]
    if not (texts or text or any(rows for _, rows in example_files)):
        hint = "the file has no examples" if examples else "give --text, --examples, a file or -"
        console.write(f"{summary}, but no text was checked ({hint})\n")
        return
    console.say(summary)
    if needs_source(grammar):
        console.say("there is no source here, so a quote may be any words of its own text")
    checker = _Checker(grammar, tree)
    for number, given in enumerate(text or (), 1):
        name = f"<text {number}>" if text and text[1:] else "<text>"
        # Python keeps the bytes of an argument that its locale cannot decode as surrogates.
        checker.text(name, [("", given.encode(errors="surrogateescape"))])
    for path in texts or ():
        checker.file(path, exact)
    for path, rows in example_files:
        checker.examples(path, rows)
    raise typer.Exit(checker.exit_code)


def _examined(constraint: ConstraintFlags) -> tuple[Grammar, str]:
    """Reports all errors or warnings. Gives the grammar, and a line that sums them up."""
    try:
        diagnosis = diagnose_compiled(constraint.compile())
    except GrammarError as error:
        if constraint.grammar is None:
            raise
        diagnosis = diagnose_failure(error, find_source(constraint.grammar), constraint.format)
    for finding in diagnosis.findings:
        console.say(f"{finding.severity}: {finding}")
    if diagnosis.grammar is None:
        errors = _counted(len(diagnosis.errors), "error")
        if diagnosis.dialect:
            stopped = ", where reading stopped" * (len(diagnosis.errors) >= MOST_ERRORS)
            console.say(f"read as {diagnosis.dialect}: {errors}{stopped}")
        raise typer.Exit(console.WRONG_CALL)
    doubts = len(diagnosis.warnings)
    state = f"has {_counted(doubts, 'warning')} and no errors" if doubts else "is sound"
    return diagnosis.grammar, f"read as {diagnosis.dialect}: the grammar {state}"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@dataclass
class _Checker:
    """Prints a verdict on each text, and keeps the worst exit code."""

    grammar: Grammar
    shows_trees: bool
    exit_code: int = 0

    def file(self, path: str, exact: bool) -> None:
        name = "<stdin>" if path == "-" else path
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        except OSError as error:
            console.say(f"error: {printable(name)}: {error.strerror}")
            self.exit_code = console.WRONG_CALL
        else:
            self.text(name, [("", data)] if exact else _readings(data))

    def text(self, name: str, readings: list[tuple[str, bytes]]) -> None:
        failures = []
        for remark, data in readings:
            verdict = self._grammar_for(data).check(data)
            if verdict.status == "complete":
                console.write(printable(f"{name}: ok") + (f" ({remark})" if remark else "") + "\n")
                self._show_tree(name, data)
                return
            failures.append((verdict, data))
        verdict, data = max(
            failures, key=lambda f: (f[0].line, f[0].column, f[0].status == "prefix")
        )
        verdict = replace(verdict, offset=len(data[: verdict.offset].decode(errors="replace")))
        shown = data.decode(errors="replace")
        console.write(console.explain_verdict(name, shown, verdict) + "\n")
        for form in ("NFC", "NFD"):
            other = unicodedata.normalize(form, shown)
            if other != shown and self._grammar_for(other.encode()).accepts(other):
                console.write(f"  it would pass with its accents spelled as in Unicode's {form}\n")
                break
        self.exit_code = max(self.exit_code, 1)

    def examples(self, path: str, examples: list[Example]) -> None:
        passed = 0
        for example in examples:
            name, data = f"{path}:{example.line}", encoded(example.text)
            is_valid = self._grammar_for(data).accepts(data)
            if is_valid == example.valid:
                passed += 1
                if is_valid and self.shows_trees:
                    self.text(name, [("", data)])
            elif is_valid:
                shown = quoted(data[:80]) + "…" * (len(data) > 80)
                console.write(printable(f"{name}: {shown} should be refused, but is valid") + "\n")
                self._show_tree(name, data)
            else:
                console.write(printable(f"{name}: this should be valid, but is refused") + "\n")
                self.text("<text>", [("", data)])
        total = _counted(len(examples), "example")
        console.write(printable(f"{path}: {passed} of {total} passed") + "\n")
        self.exit_code = max(self.exit_code, int(passed < len(examples)))

    def _grammar_for(self, data: bytes) -> Grammar:
        return grammar_for(self.grammar, data.decode(errors="replace").strip() or "none")

    def _show_tree(self, name: str, data: bytes) -> None:
        if self.shows_trees:
            try:
                console.write(_indented(self._grammar_for(data).parse(data.decode())))
            except UnicodeDecodeError:
                console.warn(f"{name} is not UTF-8, so it has no tree")


def _indented(root: Tree[Any]) -> str:
    """A node a line. Lark's `pretty` would recurse, and print a token's control characters."""
    lines, todo = [], [(0, root)]
    while todo:
        depth, node = todo.pop()
        children = node.children if isinstance(node, Tree) else []
        label = _label(node)
        if len(children) == 1 and not isinstance(children[0], Tree):
            label, children = f"{label} {_label(children[0])}", []
        beyond = f"[{depth}] " * (depth > _DEEPEST_INDENT)
        lines.append(f"{'  ' * min(depth, _DEEPEST_INDENT)}{beyond}{label}\n")
        todo += [(depth + 1, child) for child in reversed(children)]
    return "".join(lines)


def _label(node: Any) -> str:
    if isinstance(node, Tree):
        return printable(str(node.data))
    return "None" if node is None else quoted(encoded(node))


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

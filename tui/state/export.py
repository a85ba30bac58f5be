"""A run as a shell command, as Python, and as a trace."""

import json
import os
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gramdec.engine.options import changed
from gramdec.engine.trace.file import header_line, step_line
from gramdec.engine.trace.records import GrammarText
from gramdec.errors import GramdecError
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.source import read_source
from gramdec.text import printable

from .files import is_bundled
from .run import Run

_PICKS = "# The tokens that were picked by hand are not repeated; a trace keeps them.\n"


def trace_of(run: Run) -> str:
    return header_line(run.setup) + "".join(map(step_line, run.steps))


@dataclass(frozen=True)
class Export:
    """Spells one run. A grammar is named by its file if that holds it, and else written out."""

    run: Run
    # The dialect that the grammar was read as, if it compiles.
    format: str | None
    # What the model was loaded with, as `Engine.load` names it.
    model_arguments: dict[str, Any]
    # A trace's file name says nothing about the files here.
    trusts_file_name: bool = True

    def command(self) -> str:
        setup, grammar = self.run.setup, self.run.setup.grammar
        flags: list[tuple[str, Any]] = []
        inline = ""
        if (file := self._file()) and grammar.format == "schema":
            flags += [("schema", file)]
        elif file:
            flags += [("grammar", file), ("format", grammar.format)]
        elif self.format == "regex":
            flags += [("regex", grammar.text.strip("\n") if grammar.file else grammar.text)]
        elif self.format == "choices":
            flags += [("choice", choice) for choice in json.loads(grammar.text)]
        else:
            flags += [("grammar", "/dev/stdin"), ("format", self.format)]
            inline = _here_document(grammar.text)
        flags += [("start", grammar.start), *_schema_options(grammar).items()]
        flags += [("model", setup.model or None), *self.model_arguments.items()]
        flags += [("system", setup.system), *self._options().items(), ("prompt", setup.prompt)]
        words = ["gramdec run", *(_flag(name, value) for name, value in flags if value is not None)]
        return _PICKS * self.run.has_picks + " \\\n  ".join(words) + inline + "\n"

    def python(self) -> str:
        setup = self.run.setup
        options = {"system": setup.system, **self._options()}
        return (
            f"{_PICKS * self.run.has_picks}import gramdec\n\n"
            f"grammar = {self._grammar_in_python()}\n"
            f"prompt = {_literal(setup.prompt)}\n\n"
            f"engine = gramdec.Engine.load({setup.model!r}{_keywords(self.model_arguments)})\n"
            f"result = engine.generate(prompt, grammar{_keywords(options)})\n"
            "print(result.text)\n"
        )

    def _grammar_in_python(self) -> str:
        grammar = self.run.setup.grammar
        how = {"format": grammar.format, "start": grammar.start}
        if schema_options := _schema_options(grammar):
            call = f"from_schema({_literal(grammar.text)}{_keywords(schema_options)})"
        elif file := self._file():
            call = f"load({file!r}{_keywords(how)})"
        else:
            text = grammar.text.strip("\n") if grammar.file and self.format == "regex" else None
            how["format"] = self.format
            call = f"from_text({_literal(text or grammar.text)}{_keywords(how)})"
        return f"gramdec.Grammar.{call}"

    def _options(self) -> dict[str, Any]:
        """Those off the defaults, which are the same for the command and for an engine."""
        options = changed(self.run.setup.options)
        is_shown = options.pop("show_schema", False)
        return options | ({} if is_shown or self.format != "schema" else {"show_schema": False})

    def _file(self) -> str | None:
        grammar = self.run.setup.grammar
        if not (grammar.file and self.trusts_file_name and os.path.isfile(grammar.file)):
            return None
        path = Path(grammar.file)
        try:
            if read_source(path).text != grammar.text:
                return None
        except GramdecError:
            return None
        return path.name if is_bundled(path) and not os.path.exists(path.name) else grammar.file


def _schema_options(grammar: GrammarText) -> dict[str, Any]:
    defaults = asdict(SchemaOptions())
    return {k: value for k, value in asdict(grammar.schema_options).items() if value != defaults[k]}


def _flag(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {_shell_word(str(value))}"


def _shell_word(text: str) -> str:
    """Control characters are spelled out, since the command will be pasted into a terminal."""
    if printable(text, keep="\n") == text:
        return shlex.quote(text)
    spelled = (
        chr(byte) if 0x20 <= byte < 0x7F and byte not in b"'\\" else f"\\x{byte:02x}"
        for byte in text.encode(errors="replace")
    )
    return f"$'{''.join(spelled)}'"


def _here_document(text: str) -> str:
    if printable(text, keep="\n") != text:
        return f" <<< {_shell_word(text)}"
    end = "GRAMMAR"
    while end in text:
        end += "_"
    return f" <<'{end}'\n" + text.removesuffix("\n") + f"\n{end}"


def _literal(text: str) -> str:
    """In triple quotes where that is both safe and easier to read."""
    is_safe = printable(text, keep="\n") == text and "'''" not in text and text[-1:] not in "'\\"
    return f"r'''{text}'''" if "\n" in text and is_safe else repr(text)


def _keywords(values: dict[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items() if value is not None)

"""The flags that several commands share, declared once as groups.

A command names a group as the type of one parameter, and `with_flag_groups` spreads it out.
"""

import functools
import gc
import inspect
import json
import os
import select
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from gramdec.cli import console
from gramdec.cli.schema_files import compile_python_schema, python_reference
from gramdec.engine import ranks
from gramdec.engine.options import DEFAULT_MAX_TOKENS, Options, Strategy, checked, known
from gramdec.errors import GramdecError
from gramdec.formats import compile_source, find_source
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.automaton import Automaton
from gramdec.schema_options import KeyOrder, SchemaOptions, Whitespace
from gramdec.syntax.source import Source
from gramdec.text import decoded

if TYPE_CHECKING:
    from gramdec.engine.engine import Engine

# Under mlx.launch: how long standard input may take to begin, and the silence that ends it.
_FIRST_BYTE_SECONDS = 30
_SILENT_SECONDS = 2


def with_flag_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    spread = [p for p in parameters if p.name not in groups]
    for group in groups.values():
        spread += inspect.signature(group).parameters.values()

    @functools.wraps(command)
    def gather(**flags: Any) -> Any:
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in fields(group)})
        return command(**flags)

    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in spread]
    gather.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    gather.__annotations__ = {p.name: p.annotation for p in spread}
    return gather


def changed_fields(group: Any) -> dict[str, Any]:
    """Only what is off its default, so that a flag added later changes no stored digest."""
    values = ((field, getattr(group, field.name)) for field in fields(group))
    return {field.name: value for field, value in values if value != field.default}


def as_typed(value: Any) -> Any:
    """A text flag's callback. In an ASCII locale, Python leaves other bytes as surrogates."""
    if isinstance(value, list):
        return list(map(as_typed, value))
    try:
        return value and value.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise BadParameter("this is not UTF-8 text") from None


def _flag(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **settings)


_constraint = functools.partial(_flag, "Constraint")
_schema = functools.partial(_flag, "JSON Schema")
_model = functools.partial(_flag, "Model")
_sampling = functools.partial(_flag, "Sampling")
_decoding = functools.partial(_flag, "Decoding")


@dataclass(frozen=True)
class ConstraintFlags:
    """What the text must follow."""

    grammar: Annotated[
        str | None,
        _constraint("A grammar file, or a bundled grammar.", "--grammar", "-g", metavar="FILE"),
    ] = None
    schema: Annotated[
        str | None,
        _constraint("A JSON Schema in JSON or YAML, or a type as FILE.py:Name.", metavar="FILE"),
    ] = None
    regex: Annotated[
        str | None, _constraint("A whole match.", metavar="PATTERN", callback=as_typed)
    ] = None
    choice: Annotated[
        list[str] | None,
        _constraint("An allowed text; repeat the flag.", metavar="TEXT", callback=as_typed),
    ] = None
    format: Annotated[
        Literal["ebnf", "gbnf", "abnf", "lark", "regex", "choices", "schema"] | None,
        _constraint("The grammar's dialect, if its content misleads."),
    ] = None
    start: Annotated[
        str | None, _constraint("The rule to start from.", metavar="RULE", callback=as_typed)
    ] = None
    key_order: Annotated[KeyOrder, _schema("The order of an object's keys.")] = "schema"
    extra_keys: Annotated[
        bool, _schema("Allow undeclared keys where the schema is silent.", "--extra-keys")
    ] = False
    whitespace: Annotated[Whitespace, _schema("The spacing between values.")] = "flexible"
    lenient: Annotated[
        bool, _schema("Drop what cannot be enforced, with a warning.", "--lenient")
    ] = False

    @property
    def is_given(self) -> bool:
        return bool(self._kinds())

    @property
    def schema_options(self) -> SchemaOptions:
        return SchemaOptions(self.key_order, self.extra_keys, self.whitespace, self.lenient)

    def _kinds(self) -> list[str]:
        kinds = ("grammar", "schema", "regex", "choice")
        return [kind for kind in kinds if getattr(self, kind) not in (None, [])]

    def compile(self) -> Automaton:
        if len(self._kinds()) != 1:
            raise GramdecError(
                "give one constraint: --grammar FILE, --schema FILE, --regex PATTERN or --choice"
                " TEXT; `gramdec grammars` lists the bundled ones"
            )
        if self.grammar is None and (self.format or self.start):
            raise GramdecError("--format and --start go with --grammar")
        if self.choice:
            automaton = automaton_of(Grammar.from_choices(self.choice))
        elif self.regex is not None:
            automaton = compile_source(Source(self.regex), "regex")
        elif reference := python_reference(self.schema):
            automaton = compile_python_schema(*reference, self.schema_options)
        else:
            source = find_source(self.grammar or self.schema or "")
            format = self.format if self.schema is None else "schema"
            automaton = compile_source(source, format, self.start, self.schema_options)
        if automaton.describe_schema is None and self.schema_options != SchemaOptions():
            raise GramdecError(
                "--key-order, --extra-keys, --whitespace and --lenient need a schema"
            )
        return automaton

    def load(self) -> Grammar:
        automaton = self.compile()
        for message in automaton.warnings:
            console.warn(message)
        return Grammar(automaton)

    def describe(self, grammar: Grammar | None) -> str:
        """The same text for the same constraint, wherever its file lies."""
        flags = changed_fields(replace(self, grammar=None, schema=None))
        return json.dumps([text_of(automaton_of(grammar)) if grammar else None, flags])


def text_of(automaton: Automaton) -> str | None:
    """What it was compiled from. A Python type gives its schema, and `--choice` nothing."""
    if automaton.source:
        return automaton.source.text
    return automaton.describe_schema() if automaton.describe_schema else None


@dataclass(frozen=True)
class ModelFlags:
    model: Annotated[
        str | None,
        _model("An alias, a Hugging Face name or a folder.", "--model", "-m", metavar="MODEL"),
    ] = None
    adapter_path: Annotated[str | None, _model("A folder of LoRA weights.", metavar="DIR")] = None
    trust_remote_code: Annotated[
        bool, _model("Run code that comes with the model.", "--trust-remote-code")
    ] = False

    def load(self, on_download: Callable[[int, int], None] | None = None) -> tuple[Any, Any]:
        """Under mlx.launch, this rank's shard. `on_download` is told the bytes done and due."""
        from gramdec.engine.load import download, load, load_shard

        download(self.model, on_download or _show_download)
        return (load_shard if ranks.are_several() else load)(
            self.model, adapter_path=self.adapter_path, trust_remote_code=self.trust_remote_code
        )

    def engine(self, **arguments: int) -> "Engine":
        console.status("loading the model…")
        from gramdec.engine.engine import Engine

        engine = Engine(*self.load(), **arguments)
        gc.freeze()  # A full collection would walk all that is imported, and stall a pass.
        return engine


def _show_download(done: int, total: int) -> None:
    console.status(f"downloading the model: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB")


@dataclass(frozen=True)
class DecodeFlags:
    """The engine's options, as flags."""

    temp: Annotated[
        float | None, _sampling("The temperature; without it, greedy.", "--temp", "--temperature")
    ] = None
    top_p: Annotated[float, _sampling("Keep this much of the legal probability.")] = 1.0
    top_k: Annotated[int, _sampling("Keep this many legal tokens; 0 keeps all.")] = 0
    min_p: Annotated[float, _sampling("Drop tokens below this share of the best one.")] = 0.0
    seed: Annotated[int | None, _sampling("Makes sampling repeatable.")] = None
    repetition_penalty: Annotated[float | None, _sampling("Above 1, discourages repeats.")] = None
    presence_penalty: Annotated[float, _sampling("Taken off a token that has been used.")] = 0.0
    frequency_penalty: Annotated[float, _sampling("Taken off a token for each use.")] = 0.0
    max_tokens: Annotated[int, _decoding("The budget, thinking included.")] = DEFAULT_MAX_TOKENS
    close: Annotated[bool, _decoding("Finish the answer validly within the budget.")] = True
    strategy: Annotated[Strategy, _decoding("observe only reports, and constrains nothing.")] = (
        "check-first"
    )
    draft: Annotated[bool, _decoding("Feed likely text ahead, to save passes.")] = True
    think: Annotated[bool, _decoding("Let a reasoning model think first.", "--think")] = False
    think_budget: Annotated[
        int | None, _decoding("The most tokens of thought; implies --think.")
    ] = None
    raw: Annotated[bool, _decoding("Do not apply the chat template.", "--raw")] = False
    show_schema: Annotated[bool, _schema("Add the schema to the prompt.")] = True

    def options(self, default_temp: float = 0.0) -> Options:
        temp = default_temp if self.temp is None else self.temp
        think = self.think or self.think_budget is not None
        return checked(known(vars(self)) | {"temp": temp, "think": think})


def read_prompt(prompt: str) -> str:
    """`-` stands for standard input."""
    if prompt != "-":
        return prompt
    text, is_whole = decoded(read_standard_input())
    if not is_whole:
        raise GramdecError(f"standard input is not UTF-8 text after {len(text)} characters")
    if not text.strip():
        raise GramdecError("standard input holds no prompt")
    return text.removesuffix("\n")


def read_standard_input() -> bytes:
    """mlx.launch passes on what it reads but never its end, so there a silence has to do."""
    if not ranks.are_several():
        return sys.stdin.buffer.read()
    data = bytearray()
    while select.select([sys.stdin], [], [], _SILENT_SECONDS if data else _FIRST_BYTE_SECONDS)[0]:
        if not (more := os.read(sys.stdin.fileno(), 1 << 16)):
            return bytes(data)
        data += more
    console.say(f"standard input has gone silent; taking its {len(data)} bytes as the whole")
    return bytes(data)

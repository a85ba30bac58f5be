"""Tools as callers give them, checked and compiled. Recent ones are compiled only once."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from gramdec import limits
from gramdec.chat.errors import ChatError
from gramdec.chat.parameters import enforce
from gramdec.errors import GramdecError
from gramdec.formats import compile_inline
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.automaton import Automaton
from gramdec.pda.parse.parser import Parser
from gramdec.schema.quotes.binding import is_awaiting_source, no_source, with_source
from gramdec.schema_options import SchemaOptions
from gramdec.text import suggestion

ToolSpec = Mapping[str, Any] | Callable[..., Any]

# A template knows only functions, so a custom tool is one with a single argument.
INPUT = "input"
KEPT_TOOLS = 4 * limits.TOOLS
_KEPT_SOURCES = 16


@dataclass(frozen=True, eq=False)
class Tool:
    """`definition` is what a chat template is given. `arguments` is the grammar of their JSON."""

    name: str
    definition: dict[str, Any]
    schema: dict[str, Any]  # Its parameters, less the keywords that are wrong.
    options: SchemaOptions
    arguments: Grammar
    dropped: tuple[str, ...]
    is_custom: bool = False
    input_grammar: Grammar | None = None
    source: str | None = None  # Of the quotes among its arguments.
    # Its arguments in each other syntax that a model has needed.
    spellings: dict[object, Automaton] = field(default_factory=dict)

    @cached_property
    def parser(self) -> Parser:
        return Parser(automaton_of(self.arguments))

    @property
    def needs_source(self) -> bool:
        return is_awaiting_source(automaton_of(self.arguments))


@dataclass(frozen=True)
class Toolbox:
    """The tools that a model is shown, and those of them that it may call."""

    shown: tuple[Tool, ...] = ()
    allowed: tuple[Tool, ...] = ()
    is_required: bool = False
    in_parallel: bool = True

    @classmethod
    def of(
        cls,
        tools: "Sequence[ToolSpec] | Toolbox | None",
        tool_choice: str | Mapping[str, Any] | None = None,
        parallel_tool_calls: bool | None = True,
    ) -> "Self | Toolbox":
        """From the options of those names. A `Toolbox` is taken as it is."""
        if isinstance(tools, Toolbox):
            return tools
        shown = _read_tools(() if tools is None else tools)
        in_parallel = parallel_tool_calls is not False
        if tool_choice == "none":
            return cls()
        if tool_choice is None or tool_choice == "auto":
            return cls(shown, shown, False, in_parallel)
        with _blaming("tool_choice"):
            if not shown:
                raise GramdecError("there are no tools to choose from")
            if tool_choice == "required":
                return cls(shown, shown, True, in_parallel)
            allowed, mode = _read_choice(tool_choice, {tool.name: tool for tool in shown})
        return cls(shown, allowed, mode != "auto", in_parallel and mode is not None)

    @property
    def dropped(self) -> list[str]:
        """The keywords that cannot be enforced, as `NAME: #/pointer`."""
        return [f"{tool.name}: #{pointer}" for tool in self.allowed for pointer in tool.dropped]

    @property
    def needs_source(self) -> bool:
        return any(tool.needs_source for tool in self.allowed)

    def with_source(self, source: str | None) -> Self:
        """Quotes among the tools' arguments are taken from it."""
        allowed = (_quoting(tool, source) if tool.needs_source else tool for tool in self.allowed)
        return replace(self, allowed=tuple(allowed))


@lru_cache(maxsize=_KEPT_SOURCES)
def _quoting(tool: Tool, source: str | None) -> Tool:
    with _blaming("tools", f"the tool {tool.name!r}"):
        if source is None:
            raise no_source()
        arguments = Grammar(with_source(automaton_of(tool.arguments), source))
    return replace(tool, arguments=arguments, source=source, spellings={})


@contextmanager
def _blaming(param: str, place: str = "") -> Iterator[None]:
    try:
        yield
    except GramdecError as error:
        raise ChatError(f"{place or param}: {error}", param) from error


def _read_tools(specs: Sequence[ToolSpec]) -> tuple[Tool, ...]:
    with _blaming("tools"):
        if not isinstance(specs, list | tuple):
            raise GramdecError(f"expected a list, not {type(specs).__name__}")
        if len(specs) > limits.TOOLS:
            raise GramdecError(f"there are over {limits.TOOLS} (limit TOOLS)")
    tools: dict[str, Tool] = {}
    for index, spec in enumerate(specs):
        with _blaming(f"tools[{index}]"):
            tool = _compile(_as_json(spec))
            if tool.name in tools:
                raise GramdecError(f"the name {tool.name!r} is used twice")
        tools[tool.name] = tool
    return tuple(tools.values())


def _read_choice(choice: Any, tools: dict[str, Tool]) -> tuple[tuple[Tool, ...], str | None]:
    """The tools that it names, and the mode of an `allowed_tools`."""

    def named(entry: Any) -> Tool:
        name = _fields(entry).get("name")
        if not (isinstance(name, str) and name in tools):
            hint = suggestion(name, tools) if isinstance(name, str) else ""
            raise GramdecError(f"{name!r} is not among the tools{hint}")
        return tools[name]

    if not isinstance(choice, Mapping):
        example = {"type": "function", "name": choice if choice in list(tools) else "NAME"}
        raise GramdecError(f"expected 'auto', 'required', 'none' or {example}, not {choice!r}")
    if choice.get("type") != "allowed_tools":
        return (named(choice),), None
    mode, entries = _fields(choice).get("mode", "auto"), _fields(choice).get("tools")
    if mode not in ("auto", "required") or not (isinstance(entries, list | tuple) and entries):
        raise GramdecError("allowed_tools needs some 'tools', and 'auto' or 'required' as 'mode'")
    return tuple(dict.fromkeys(map(named, entries))), mode


def _fields(spec: Any) -> Mapping[str, Any]:
    """OpenAI's Chat Completions nest an object's fields under its type. Its Responses do not."""
    if not isinstance(spec, Mapping):
        raise GramdecError(f"expected an object, not {type(spec).__name__}")
    inner = spec.get(str(spec.get("type", "function")))
    return inner if isinstance(inner, Mapping) else spec


def _as_json(spec: ToolSpec) -> str:
    if callable(spec):
        from gramdec.chat.functions import describe_function  # It imports pydantic.

        spec = describe_function(spec)
    try:
        return json.dumps(spec, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise GramdecError(f"the definition is not JSON: {error}") from None


@lru_cache(maxsize=KEPT_TOOLS)
def _compile(text: str) -> Tool:
    spec = json.loads(text)
    fields, kind = _fields(spec), spec.get("type", "function")
    if kind not in ("function", "custom"):
        raise GramdecError(f"a tool's type is 'function' or 'custom', not {kind!r}")
    name, description = fields.get("name"), fields.get("description") or ""
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise GramdecError("a tool needs a 'name' of printable text")
    if not isinstance(description, str):
        raise GramdecError("'description' must be text")
    grammar = None
    if kind == "custom":
        parameters, grammar = _custom_input(fields.get("format") or {"type": "text"})
    else:
        parameters = _parameters(fields)
    options = SchemaOptions(key_order="any", lenient=not fields.get("strict"))
    schema, automaton, dropped = enforce(parameters, options)
    function = {"name": name, "description": description, "parameters": parameters}
    return Tool(
        name,
        {"type": "function", "function": function},
        schema,
        options,
        Grammar(automaton),
        dropped,
        is_custom=kind == "custom",
        input_grammar=grammar,
    )


def _parameters(fields: Mapping[str, Any]) -> dict[str, Any]:
    if misplaced := [key for key in ("input_schema", "inputSchema") if key in fields]:
        raise GramdecError(f"a tool's schema goes in 'parameters', not in {misplaced[0]!r}")
    schema = fields.get("parameters") or {"type": "object", "properties": {}}
    kind = schema.get("type", "object") if isinstance(schema, dict) else None
    # Tools written for Python say "dict".
    if kind not in ("object", "dict") and not (isinstance(kind, list) and "object" in kind):
        raise GramdecError("'parameters' must be the schema of an object")
    return {**schema, "type": "object"}


def _custom_input(format: Any) -> tuple[dict[str, Any], Grammar | None]:
    fields, grammar, about = _fields(format), None, "The tool's input, as free text."
    if format.get("type") == "grammar":
        syntax, text = fields.get("syntax"), fields.get("definition")
        if syntax not in ("lark", "regex") or not isinstance(text, str):
            raise GramdecError("a grammar needs a 'definition', and 'lark' or 'regex' as 'syntax'")
        grammar = Grammar(compile_inline(syntax, text))
        about = f"The tool's input, which must follow this {syntax} grammar:\n{text}"
    elif format.get("type") != "text":
        raise GramdecError("a custom tool's format is of type 'text' or 'grammar'")
    properties = {INPUT: {"type": "string", "description": about}}
    return {"type": "object", "properties": properties, "required": [INPUT]}, grammar

"""Reads a Lark file into definitions, with its `%import`, `%extend`, `%override` and `%declare`."""

from collections.abc import Callable
from functools import cache
from importlib import resources
from itertools import count
from pathlib import Path
from typing import Any

from lark import Token, Tree

from gramdec import limits
from gramdec.bundled import bundled_grammars
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.lark.files import Definition, File, Span
from gramdec.syntax.lark.statements import LARK, is_llguidance
from gramdec.syntax.reading.notation import Node, end_of, line_openers, start_of, tokens_in
from gramdec.syntax.reading.problems import Problems
from gramdec.syntax.source import Source, read_source
from gramdec.text import suggestion

# Makes an automaton of another grammar's text, format, start rule and schema options.
CompilePart = Callable[[Source, str | None, str | None, SchemaOptions | None], Any]

_CAPTURES = ("capture", "stop_capture")
_HARMLESS_OPTIONS = ("no_forcing", "allow_initial_skip")


@cache
def _library() -> dict[str, Path]:
    folder = Path(str(resources.files("lark"))) / "grammars"
    return {path.stem: path for path in sorted(folder.glob("*.lark"))}


def _bundled(module: str) -> Path | None:
    return bundled_grammars().get(module.replace("_", "-"))


@cache
def _library_statements(path: Path) -> tuple[Source, list[tuple[Node, Span]]]:
    file = File(read_source(path))
    return file.source, _parse(file, Problems())


class Loader:
    """Without `read_files`, `%import` reaches only Lark's grammars and the bundled ones."""

    def __init__(self, problems: Problems, compile_part: CompilePart, read_files: bool) -> None:
        self._problems = problems
        self._compile_part = compile_part
        self._read_files = read_files
        self._imports = count(1)

    def read(self, source: Source) -> File:
        file = File(source)
        self._load(file, _parse(file, self._problems), ())
        return file

    def _load(
        self, file: File, statements: list[tuple[Node, Span]], importers: tuple[Path, ...]
    ) -> None:
        imports: dict[tuple[str, ...], list[tuple[Node, Span]]] = {}
        for statement, span in statements:
            if statement.data == "import":
                path = statement.children[0].children
                module = path if _is_list(statement) else path[:-1]
                if module:
                    imports.setdefault(tuple(module), []).append((statement, span))
                else:
                    self._import_whole(file, path[0], tokens_in(statement)[-1], span)
        for module, group in imports.items():
            aliases = {
                str(name): (alias, span)
                for statement, span in group
                for name, alias in _imported_names(statement)
            }
            try:
                self._import(file, module, group[0][0].children[0], aliases, importers)
            except GrammarError as error:
                self._problems.add(error)
                file.excused |= {str(alias) for alias, _ in aliases.values()}
        for statement, span in statements:
            with self._problems.noting():
                self._apply(file, statement, span)

    def _apply(self, file: File, statement: Node, span: Span) -> None:
        match statement.data:
            case "definition":
                _define(file, self._definition(file, statement, span))
            case "override" | "extend":
                _redefine(file, self._definition(file, statement.children[0], span), statement.data)
            case "declare":
                for token in statement.children:
                    _define(file, Definition(token, file, span, []))
            case "ignore":
                if not tokens_in(statement):
                    raise file.source.error("%ignore needs a terminal", span[0])
                file.ignored.append(statement.children[0])
            case "options":
                (token,) = statement.children
                file.options |= (options := file.json_after(token))
                for name, value in options.items():
                    if value and name not in _HARMLESS_OPTIONS:
                        message = f"the option '{name}' is not supported"
                        raise file.error(message, token, UnsupportedError)

    def _definition(self, file: File, node: Node, span: Span) -> Definition:
        modifiers, name, parameters, priority, attributes, body = node.children
        definition = Definition(name, file, span, [(body, file)], tuple(parameters.children))
        definition.modifiers = "".join(modifiers.children)
        with self._problems.noting():
            if definition.modifiers not in ("", "?", "!", "?!", "!?"):
                raise file.error("only ? and ! may stand before a name", modifiers.children[0])
            if definition.is_terminal and (parameters.children or attributes.children):
                raise file.error("only a rule takes parameters or attributes", name)
            for index, parameter in enumerate(parameters.children):
                if parameter in parameters.children[:index]:
                    raise file.error(f"parameter '{parameter}' is listed twice", parameter)
            for number in priority.children:
                if "." in number or len(number) > 20:
                    raise file.error("a priority is a small whole number", number)
                definition.priority = int(number)
        for attribute in attributes.children:
            with self._problems.noting():
                _set_attribute(definition, *attribute.children)
        return definition

    def _import(
        self,
        file: File,
        module: tuple[str, ...],
        dotted: Node,
        aliases: dict[str, tuple[Token, Span]],
        importers: tuple[Path, ...],
    ) -> None:
        place = dotted.children[0]
        path = self._find(file, module, dotted.data == "relative_path", place)
        if path.resolve() in importers:
            raise file.error(f"'{path.name}' imports itself", place)
        if next(self._imports) > limits.LARK_IMPORTS:
            message = f"more than {limits.LARK_IMPORTS} imported files (limit LARK_IMPORTS)"
            raise file.error(message, place, LimitError)

        def qualify(name: str) -> str:
            local = str(aliases[name][0]) if name in aliases else ".".join([*module, name])
            return file.qualify(local)

        bundled = _bundled(".".join(module))
        if is_larks := path in _library().values():
            source, statements = _library_statements(path)
            imported = File(source, qualify)
        else:
            imported = File(read_source(path), qualify)
            statements = _parse(imported, self._problems) if path.suffix == ".lark" else []
        self._load(imported, statements, (*importers, path.resolve()))
        for definition in imported.definitions.values():
            definition.span = next(iter(aliases.values()))[1]
        for name, (alias, span) in aliases.items():
            if qualify(name) in file.definitions:
                raise file.error(f"'{alias}' is imported twice", alias)
            found = imported.definitions.get(qualify(name))
            is_rule_of_bundled = path == bundled and not (found and found.is_terminal)
            if bundled and (is_rule_of_bundled or (is_larks and name == "start")):
                imported.definitions[qualify(name)] = self._embed(bundled, name, alias, file, span)
            elif found:
                found.span = span
            elif name in imported.excused:
                file.excused.add(str(alias))
            else:
                file.bad_imports[alias] = file.error(f"{path.name} has no '{name}'", alias)
        file.definitions |= imported.definitions

    def _import_whole(self, file: File, name: Token, alias: Token, span: Span) -> None:
        """`%import json` stands for `%import json.start -> json`."""
        try:
            if not (bundled := _bundled(name)):
                message = "%import reads `%import module.NAME`, or names a bundled grammar"
                raise file.error(message + suggestion(name, bundled_grammars()), name)
            _define(file, self._embed(bundled, "start", alias, file, span))
        except GrammarError as error:
            self._problems.add(error)
            file.excused.add(str(alias))

    def _embed(self, path: Path, name: str, alias: Token, file: File, span: Span) -> Definition:
        """A rule of a bundled grammar, with its own lexing. `start` is whichever it starts from."""
        source = read_source(path)
        try:
            automaton = self._compile_part(source, None, None if name == "start" else name, None)
        except GrammarError as error:
            raise file.error(error.message.replace(" to start from", " to import"), alias) from None
        return Definition(alias, File(source), span, [], automaton=automaton)

    def _find(self, file: File, module: tuple[str, ...], relative: bool, place: Token) -> Path:
        """Lark's own grammars come first, then the user's files, then the bundled grammars."""
        dotted = ".".join(module)
        if not relative and dotted in _library():
            return _library()[dotted]
        path = Path(file.source.file or "").parent.joinpath(*module).with_suffix(".lark")
        try:
            if self._read_files and path.is_file():
                return path
        except OSError:  # A name too long for the file system.
            pass
        if not relative and (bundled := _bundled(dotted)):
            return bundled
        if not self._read_files:
            message = f"%import cannot read files here, only Lark's own {', '.join(_library())}"
            raise file.error(f"{message} and the bundled grammars", place, UnsupportedError)
        hint = suggestion(dotted, [*_library(), *bundled_grammars()])
        raise file.error(f"cannot import '{dotted}': there is no file {path}{hint}", place)


def _parse(file: File, problems: Problems) -> list[tuple[Node, Span]]:
    source = file.source
    source.check_size()
    parsed = []
    for statement in LARK.statements(source):
        file.is_llguidance = file.is_llguidance or is_llguidance(statement)
        try:
            span = start_of(statement[0]), end_of(statement[-1])
            parsed.append((LARK.parse(statement, source), span))
        except GrammarError as error:
            problems.add(error)
            heads = statement if statement[0] in ("%import", "%declare") else statement[:3]
            file.excused |= set(map(str, heads + line_openers(statement, source.text)))
    return parsed


def _is_list(statement: Node) -> bool:
    return isinstance(statement.children[-1], Tree) and statement.children[-1].data == "names"


def _imported_names(statement: Node) -> list[tuple[Token, Token]]:
    """Each name in the imported file, and in the importing one."""
    if _is_list(statement):
        return [(name, name) for name in statement.children[-1].children]
    return [(statement.children[0].children[-1], tokens_in(statement)[-1])]


def _set_attribute(definition: Definition, name: Token, value: Node | None = None) -> None:
    if name == "lazy" and value is None:
        definition.is_lazy = True
    elif name == "suffix" and isinstance(value, Tree):
        if value.children != ['""']:
            definition.is_lazy, definition.suffix = True, value
    elif name in ("lazy", "suffix"):
        raise definition.file.error('write [lazy], or [suffix="text"]', name)
    elif name not in _CAPTURES:
        hint = "; suffix= ends a rule at a text, and keeps that text" if name == "stop" else ""
        message = f"the attribute '{name}' is not supported{hint}"
        raise definition.file.error(message, name, UnsupportedError)


def _define(file: File, definition: Definition) -> None:
    name = file.resolve(definition.token)
    if name in file.definitions:
        message = f"'{definition.token}' is defined twice; use %override or %extend"
        raise file.error(message, definition.token)
    file.definitions[name] = definition


def _redefine(file: File, new: Definition, directive: str) -> None:
    name = file.resolve(new.token)
    old = file.definitions.get(name)
    if old is None:
        if str(new.token) not in file.excused:
            raise file.error(f"cannot %{directive} '{new.token}', which is not defined", new.token)
    elif directive == "override":
        file.definitions[name] = new
    elif old.parameters != new.parameters or not old.bodies or new.is_lazy:
        raise file.error(f"this does not fit the '{new.token}' that it extends", new.token)
    else:
        old.bodies[:0] = new.bodies

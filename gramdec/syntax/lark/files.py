"""A Lark file's definitions, after `%import`, `%extend`, `%override` and `%declare`.

Lark's own parser reads the text. Its loader is not used, because it forgets where things stand
and searches the working directory for imports.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from itertools import count
from pathlib import Path
from typing import Any

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.load_grammar import _get_parser, _translate_parser_exception

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.syntax.reader import start_of
from gramdec.syntax.source import Source, read_source

# A tree from Lark's parser, whose children are trees or tokens as its kind decides.
Node = Any
Span = tuple[int, int]


@dataclass(eq=False)
class Definition:
    """A rule, template or terminal. One from `%declare` has no bodies; `%extend` adds one."""

    token: Token
    file: File
    span: Span  # In the outermost file: an imported name has that of its `%import`.
    bodies: list[tuple[Node, File]]
    parameters: tuple[str, ...] = ()
    priority: int = 0

    @property
    def is_terminal(self) -> bool:
        return self.token.type != "RULE"


@dataclass(eq=False)
class File:
    source: Source
    # What the outermost file calls a name of this one.
    qualify: Callable[[str], str] = str
    definitions: dict[str, Definition] = field(default_factory=dict)
    ignored: list[Node] = field(default_factory=list)
    # Lark minds importing a name that does not exist only once the name is used.
    bad_imports: dict[str, GrammarError] = field(default_factory=dict)

    def error(
        self, message: str, token: Token, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        return self.source.error(message, start_of(token), kind)


def read_definitions(source: Source, *, read_files: bool) -> File:
    file = File(source)
    _Loader(read_files).load(file, ())
    return file


def tokens(node: Node) -> list[Token]:
    found = (c for tree in node.iter_subtrees() for c in tree.children if isinstance(c, Token))
    return sorted(found, key=start_of)


@cache
def _library() -> dict[str, Path]:
    folder = Path(str(resources.files("lark"))) / "grammars"
    return {path.stem: path for path in sorted(folder.glob("*.lark"))}


class _Loader:
    def __init__(self, read_files: bool) -> None:
        self._read_files = read_files
        self._imports = count(1)

    def load(self, file: File, importers: tuple[Path, ...]) -> None:
        statements = _parse(file.source)
        imports: dict[tuple[str, ...], list[Node]] = {}
        for statement in statements:
            if statement.data == "import":
                path, *names = statement.children
                is_list = bool(names) and isinstance(names[0], Tree)
                module = path.children if is_list else path.children[:-1]
                if not module:
                    raise file.error("%import reads `%import module.NAME`", path.children[0])
                imports.setdefault(tuple(module), []).append(statement)
        for module, group in imports.items():
            self._import(file, module, group, importers)
        for statement in statements:
            match statement.data:
                case "rule" | "term":
                    _define(file, _definition(file, statement))
                case "override" | "extend":
                    _redefine(file, _definition(file, statement.children[0]), statement.data)
                case "declare":
                    for token in tokens(statement):
                        _define(file, Definition(token, file, _span(file, statement), []))
                case "ignore":
                    file.ignored.append(statement.children[0])

    def _import(
        self, file: File, module: tuple[str, ...], group: list[Node], importers: tuple[Path, ...]
    ) -> None:
        place = tokens(group[0])[0]
        path = self._find(file, module, group[0].children[0].data == "import_rel", place)
        if path.resolve() in importers:
            raise file.error(f"'{path.name}' imports itself", place)
        if next(self._imports) > limits.LARK_IMPORTS:
            message = f"more than {limits.LARK_IMPORTS} imported files (limit LARK_IMPORTS)"
            raise file.error(message, place, LimitError)
        aliases: dict[str, tuple[Token, Node]] = {}
        for statement in group:
            dotted, last = statement.children[0], statement.children[-1]
            if isinstance(last, Token) or last is dotted:
                aliases[dotted.children[-1]] = tokens(statement)[-1], statement
            else:
                aliases |= {name: (name, statement) for name in last.children}

        def qualify(name: str) -> str:
            return file.qualify(aliases[name][0] if name in aliases else ".".join([*module, name]))

        imported = File(read_source(path), qualify)
        self.load(imported, (*importers, path.resolve()))
        span = _span(file, group[0])
        for definition in imported.definitions.values():
            definition.span = span
        for name, (alias, statement) in aliases.items():
            if qualify(name) in file.definitions:
                raise file.error(f"'{alias}' is imported twice", alias)
            if qualify(name) in imported.definitions:
                imported.definitions[qualify(name)].span = _span(file, statement)
            else:
                file.bad_imports[alias] = file.error(f"{path.name} has no '{name}'", alias)
        file.definitions |= imported.definitions

    def _find(self, file: File, module: tuple[str, ...], relative: bool, place: Token) -> Path:
        dotted = ".".join(module)
        if not relative and dotted in _library():
            return _library()[dotted]
        if not self._read_files:
            message = f"%import cannot read files here, only Lark's own {', '.join(_library())}"
            raise file.error(message, place, UnsupportedError)
        path = Path(file.source.file or "").parent.joinpath(*module).with_suffix(".lark")
        try:
            if path.is_file():
                return path
        except OSError:  # A name too long for the file system.
            pass
        raise file.error(f"cannot import '{dotted}': there is no file {path}", place)


def _parse(source: Source) -> list[Node]:
    source.check_size()
    parser = _get_parser()
    try:
        return list(parser.parse(source.text + "\n", "start").children)
    except UnexpectedCharacters as error:
        offset = error.pos_in_stream or 0
        character = source.text[offset]
        if character in '"/':
            raise source.error(f"this {character} is never closed", offset) from None
        hint = "; strings take straight double quotes" if character in "'“”‘’" else ""
        raise source.error(f"unexpected {character}{hint}", offset) from None
    except UnexpectedToken as error:
        stack = error.interactive_parser.parser_state.value_stack
        opened = [item for item in stack if isinstance(item, Token) and item in ("(", "[", "{")]
        if opened and error.token.type == "_NL":
            raise source.error(f"this {opened[-1]} is never closed", start_of(opened[-1])) from None
        known = _translate_parser_exception(parser.parse, error)
        found = error.token.strip()[:40]
        message = known or (f"unexpected '{found}'" if found else "the line ends too early")
        offset = min(start_of(error.token), len(source.text))
        raise source.error(message[0].lower() + message[1:], offset) from None


def _definition(file: File, node: Node) -> Definition:
    *head, body = node.children
    words = tokens(Tree("head", head))
    name, *parameters = (word for word in words if word.type in ("RULE", "TERMINAL"))
    for index, parameter in enumerate(parameters):
        if parameter in parameters[:index]:
            raise file.error(f"parameter '{parameter}' is listed twice", parameter)
    priority = next((number(word, file) for word in words if word.type == "NUMBER"), 0)
    return Definition(name, file, _span(file, node), [(body, file)], tuple(parameters), priority)


def number(token: Token, file: File) -> int:
    if len(token) > 20 or int(token) > limits.REPEAT_BOUND:
        message = f"a number above {limits.REPEAT_BOUND:,} (limit REPEAT_BOUND)"
        raise file.error(message, token, LimitError)
    return int(token)


def _define(file: File, definition: Definition) -> None:
    name = file.qualify(definition.token)
    if name in file.definitions:
        message = f"'{definition.token}' is defined twice; use %override or %extend"
        raise file.error(message, definition.token)
    file.definitions[name] = definition


def _redefine(file: File, new: Definition, directive: str) -> None:
    name = file.qualify(new.token)
    old = file.definitions.get(name)
    if old is None:
        raise file.error(f"cannot %{directive} '{new.token}', which is not defined", new.token)
    if directive == "override":
        file.definitions[name] = new
    elif old.parameters != new.parameters or not old.bodies:
        raise file.error(f"this does not fit the '{new.token}' that it extends", new.token)
    else:
        old.bodies[:0] = new.bodies


_LINE_REST = re.compile(r"[ \t)\]}]*")


def _span(file: File, node: Node) -> Span:
    """From the start of its line; Lark's tree has lost the closing brackets."""
    text, words = file.source.text, tokens(node)
    rest = _LINE_REST.match(text, words[-1].end_pos or 0)
    end = rest.start() + len(rest[0].rstrip()) if rest else len(text)
    return text.rfind("\n", 0, start_of(words[0])) + 1, end

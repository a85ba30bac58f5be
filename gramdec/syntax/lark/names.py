"""Checks the names in a Lark grammar, and puts in the grammars that the caller gave for some."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.syntax.lark.files import Definition, File, names_in
from gramdec.syntax.reading.problems import Problems
from gramdec.text import suggestion


def short_name(key: str) -> str:
    """Without module or template arguments."""
    return key.partition("{")[0].rpartition(".")[2]


def put_in(given: Mapping[str, Any], file: File, problems: Problems) -> None:
    """Each automaton defines or replaces a name of the file or, failing that, of its imports."""
    used = {home.resolve(token): token for token, home in _uses(file)} if given else {}
    for name, automaton in given.items():
        keys = [key for key in file.definitions if short_name(key) == name]
        if name in file.definitions or name in used:
            keys = [name]
        elif not (keys or problems.errors):
            message = f"rules= names '{name}', which the grammar neither defines nor uses"
            known = map(short_name, [*file.definitions, *used])
            raise GrammarError(message + suggestion(name, known), file=file.source.file)
        for key in keys:
            old = file.definitions.get(key) or Definition(used[key], file, (0, 0), [])
            if old.parameters:
                raise old.file.error(f"rules= cannot replace the template '{name}'", old.token)
            file.definitions[key] = replace(old, bodies=[], is_lazy=False, automaton=automaton)


def check_names(file: File, problems: Problems) -> None:
    """An undefined name is reported once. It then stands for the empty text, so reading goes on."""
    if len(file.definitions) > limits.RULES:
        raise LimitError(f"more than {limits.RULES:,} rules (limit RULES)", file=file.source.file)
    for token, home in list(_uses(file)):
        if (key := home.resolve(token)) not in home.definitions:
            if str(token) not in home.excused:
                problems.add(home.bad_imports.get(token) or _undefined(token, home))
            empty = Tree[Token]("expansions", [Tree("expansion", [])])
            home.definitions[key] = Definition(
                token, home, (0, 0), [(empty, home)], is_stand_in=True
            )
            file.definitions.setdefault(key, home.definitions[key])


def reachable(file: File, starts: list[str]) -> set[str]:
    todo, reached = list(starts), set(starts)
    for key in todo:
        for body, home in file.definitions[key].pieces if key in file.definitions else ():
            used = {home.resolve(token) for token in names_in(body)}
            todo += used - reached
            reached |= used
    return reached


def _uses(file: File) -> Iterator[tuple[Token, File]]:
    for definition in file.definitions.values():
        for body, home in definition.pieces:
            yield from ((t, home) for t in names_in(body) if t not in definition.parameters)
    for body in file.ignored:
        yield from ((token, file) for token in names_in(body))


def _undefined(token: Token, file: File) -> GrammarError:
    if token.type == "REFERENCE":
        return file.error(f"there is no grammar {token}; rules= can give one", token)
    names = (short_name(key) for key, d in file.definitions.items() if not d.is_stand_in)
    hint = suggestion(token, (name for name in names if file.qualify(name) in file.definitions))
    return file.error(f"undefined {token.type.lower()} '{token}'{hint}", token)

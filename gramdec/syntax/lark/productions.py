"""A Lark grammar's rules with all that shapes Lark's parse trees, and Lark's names for things."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from lark import Token, Tree

from gramdec.errors import GrammarError
from gramdec.syntax import tree
from gramdec.syntax.lark.files import Definition, File
from gramdec.syntax.lark.names import reachable
from gramdec.syntax.lark.patterns import Pattern
from gramdec.syntax.lark.terminals import Patterns
from gramdec.syntax.reading.notation import Node, tokens_in
from gramdec.syntax.tree import Expr, Ref, Repeat

_MARKS = [*".,:;+-*/\\|?!@#$%^&_<>=\"'`~(){}[]\n\t ", "\r\n"]
_MARK_NAMES = """
    DOT COMMA COLON SEMICOLON PLUS MINUS STAR SLASH BACKSLASH VBAR QMARK BANG AT HASH DOLLAR PERCENT
    CIRCUMFLEX AMPERSAND UNDERSCORE LESSTHAN MORETHAN EQUAL DBLQUOTE QUOTE BACKQUOTE TILDE LPAR RPAR
    LBRACE RBRACE LSQB RSQB NEWLINE TAB SPACE CRLF
"""
_NAMED_MARKS = dict(zip(_MARKS, _MARK_NAMES.split(), strict=True))
# From this count on Lark repeats through a hidden rule, which takes no placeholders.
_LEAST_HIDDEN_COUNT = 50


@dataclass(frozen=True, eq=False)
class Symbol(Ref):
    """A use of a terminal: the `type` of its tokens, and whether they are `kept` in the tree."""

    type: str = ""
    kept: bool = True


@dataclass(frozen=True, eq=False)
class Maybe(Repeat):
    """`[x]`, which leaves so many `None`s in the tree where it is absent."""

    placeholders: int = 0


@dataclass(frozen=True)
class Production:
    """`name` is that of its nodes, unless an option has an alias. Those of a `_name` dissolve."""

    name: str
    options: tuple[tuple[str | None, Expr], ...]
    inlines_single: bool = False
    priority: int = 0


def lark_name(key: str) -> str:
    """Lark spells an import's helper `module.name` as `module__name`, with any `_` first."""
    *modules, name = key.partition("{")[0].split(".")
    hidden = "_" if modules and name.startswith("_") else ""
    return hidden + "__".join([*modules, name.removeprefix(hidden)])


def maybe(body: Expr) -> Expr:
    return Maybe(body, 0, 1, placeholders=_size(body), depth=body.depth + 1)


def map_symbols(expr: Expr, change: Callable[[Symbol], Expr]) -> Expr:
    if isinstance(expr, Maybe):
        return replace(expr, body=map_symbols(expr.body, change))
    if isinstance(expr, Symbol):
        return change(expr)
    return tree.map_children(expr, lambda child: map_symbols(child, change))


def _size(expr: Expr) -> int:
    """The most children that it gives a node, as Lark counts them."""
    match expr:
        case Symbol(kept=kept):
            return int(kept)
        case Ref(name):
            return int(not lark_name(name).startswith("_"))
        case Repeat(body, _, high):
            return high * _size(body) if high and high < _LEAST_HIDDEN_COUNT else 0
        case tree.Concat(parts):
            return sum(map(_size, parts))
        case tree.Choice(parts):
            return max(map(_size, parts), default=0)
    return int(expr is not tree.EMPTY)


def literal_types(file: File, patterns: Patterns) -> dict[Pattern, str]:
    """The type that Lark gives the tokens of each literal. Unused rules count in its numbering."""
    definitions = _retained(file)
    types: dict[Pattern, str] = {}
    for key, definition in definitions.items():
        if definition.is_terminal and definition.bodies:
            with suppress(GrammarError):
                types[patterns.of(definition)] = lark_name(key)
    for index, body in enumerate(file.ignored):
        if (words := tokens_in(body))[0].type != "TERMINAL" or len(words) > 1:
            types[patterns.of(anonymous(body, file))] = f"__IGNORE_{index}"
    taken = {lark_name(key) for key, d in definitions.items() if d.is_terminal and d.bodies}
    numbered = 0
    rules = [d for d in definitions.values() if not d.is_terminal]
    for definition in sorted(rules, key=lambda d: bool(d.parameters)):
        for body, home in definition.bodies:
            for node in _literals(body):
                with suppress(GrammarError):
                    pattern = patterns.of(anonymous(node, home))
                    if pattern not in types:
                        name = _telling_name(pattern)
                        if not name or name in taken:
                            name, numbered = f"__ANON_{numbered}", numbered + 1
                        types[pattern] = name
                        taken.add(name)
    return types


def anonymous(body: Node, file: File) -> Definition:
    """The definition of a terminal that is written where it is used."""
    place = next(iter(tokens_in(body)), Token("", "", 0)).update("ANONYMOUS")
    return Definition(place, file, (0, 0), [(body, file)])


def _telling_name(pattern: Pattern) -> str | None:
    if not pattern.is_string:
        return None
    word = pattern.value.upper() if pattern.value.isidentifier() else None
    return _NAMED_MARKS.get(pattern.value, word)


def _literals(body: Node) -> list[Node]:
    """In the order in which Lark meets them: the most deeply nested first."""
    nodes = (child for node in body.iter_subtrees() for child in node.children)
    return [n for n in nodes if isinstance(n, Tree) and n.data in ("literal", "range")]


def _retained(file: File) -> dict[str, Definition]:
    """Of an imported file Lark keeps only what the imported names use."""
    reached = reachable(file, [key for key in file.definitions if "." not in key])
    return {key: definition for key, definition in file.definitions.items() if key in reached}

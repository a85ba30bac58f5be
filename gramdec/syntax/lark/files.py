"""A Lark file and its definitions, before any body is read into a tree."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lark import Token

from gramdec.errors import GrammarError
from gramdec.syntax.reading.notation import Node, start_of
from gramdec.syntax.source import Source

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
    modifiers: str = ""
    # llguidance's: the rule is one terminal that ends at its first match, after any suffix.
    is_lazy: bool = False
    suffix: Node | None = None
    # Another grammar, which stands for it.
    automaton: Any = None
    # For a name that is undefined, so that reading can go on to the next error.
    is_stand_in: bool = False

    @property
    def is_terminal(self) -> bool:
        return self.token.type == "TERMINAL" and self.automaton is None

    @property
    def pieces(self) -> list[tuple[Node, File]]:
        """Its bodies and its suffix."""
        return self.bodies + ([(self.suffix, self.file)] if self.suffix else [])


@dataclass(eq=False)
class File:
    """What one file of a grammar defines and ignores."""

    source: Source
    # What the outermost file calls a name of this one.
    qualify: Callable[[str], str] = str
    definitions: dict[str, Definition] = field(default_factory=dict)
    ignored: list[Node] = field(default_factory=list)
    # Lark minds importing a name that does not exist only once the name is used.
    bad_imports: dict[str, GrammarError] = field(default_factory=dict)
    # Names that a broken statement may have meant to define: using one is no further error.
    excused: set[str] = field(default_factory=set)
    # Where the two read a text differently, it is read as llguidance does, and not as Lark.
    is_llguidance: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def error(
        self, message: str, token: Token, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        return self.source.error(message, start_of(token), kind)

    def resolve(self, token: Token) -> str:
        """The key among the definitions of a name as it is used. `@name` is the rule `name`."""
        return self.qualify(token.removeprefix("@"))

    def json_after(self, token: Token) -> Any:
        """The value in `%directive {...}`."""
        start = token.find("{") if "{" in token else len(token.rstrip("aeflrstu"))
        try:
            return json.loads(token[start:])
        except json.JSONDecodeError as error:
            offset = start_of(token) + start + error.pos
            raise self.source.error(f"this is not JSON: {error.msg.lower()}", offset) from None
        except (RecursionError, ValueError):
            raise self.error("this JSON is too deep, or has too long a number", token) from None


def names_in(node: Node) -> list[Token]:
    """The rules and terminals that a body uses, in the order of the text."""
    uses = (n for n in node.iter_subtrees() if n.data in ("terminal", "nonterminal"))
    return sorted((use.children[0] for use in uses), key=start_of)

"""A text's parse tree, or why it has none."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from lark import Token, Tree
from rich.text import Text

from gramdec.cli.console import explain_verdict

from ..formatting import cell, label, lines_of, literal, plain
from ..state.reading import Reading
from ..theme import AMBER, BLUE, CYAN, FAINT, GREEN, QUIET, RED
from ..widgets.page import Page

Node = Tree[Token] | Token

_MOST_ROWS = 2_000
_SHORTEST_FOLDED_RUN = 3
# The types of the tokens that a grammar gives no name.
_UNNAMED = re.compile(r"TEXT|__ANON_\d+")


class TreePane(Page):
    """A row for each rule and its text. A chain of only children shares one."""

    def __init__(self) -> None:
        super().__init__("Parse tree")
        self._reading: Reading | str = ""

    def show_reading(self, reading: Reading | str) -> None:
        if reading is self._reading:
            return
        self._reading = reading
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        reading = self._reading
        if isinstance(reading, str):
            self.border_subtitle = ""
            self.show(lines_of(reading, RED))
            return
        is_match = reading.verdict.status == "complete"
        self.border_subtitle = label("matches" if is_match else "does not match")
        if reading.tree is None:
            self.show([*_verdict(reading), *lines_of(reading.why_no_tree, QUIET)])
            return
        rows = list(islice(_rows(reading.tree, reading.text, self.room), _MOST_ROWS + 1))
        self.show(rows[:_MOST_ROWS] + [Text("… and more", QUIET)] * (len(rows) > _MOST_ROWS))


def _verdict(reading: Reading) -> list[Text]:
    verdict = reading.verdict
    if verdict.status == "complete":
        return [Text("✓ matches", f"bold {GREEN}")]
    headline, *reasons = explain_verdict("", reading.text, verdict).split("\n")
    if verdict.status == "prefix":
        first = Text("… fine so far, but not finished", f"bold {AMBER}")
    else:
        first = Text(f"✗ {headline.removeprefix(':')}", f"bold {RED}")
    # The excerpt and its caret would not survive wrapping.
    return [first, *(Text(" ".join(line.split(maxsplit=1))) for line in reversed(reasons[2:]))]


def _rows(tree: Tree[Token], text: str, width: int) -> Iterator[Text]:
    """Without recursion, since a tree can be as deep as its text is long."""
    todo: list[tuple[Node, str, str]] = [(tree, "", "")]
    deepest = width // 3
    while todo:
        node, branch, below = todo.pop()
        chain = [node]
        while len(children := _children(chain[-1], text)) == 1:
            chain += children
        matched = literal(_text_of(node, text, width))
        row = Text.assemble((branch, FAINT))
        row += _names(chain, width - row.cell_len - min(len(matched) + 1, width // 3))
        yield cell(row.append(matched, FAINT if children else GREEN), width)
        below = below if len(below) <= deepest else "…" + below[-deepest + 1 :]
        for number, child in enumerate(reversed(children)):
            stem, trunk = ("├ ", "│ ") if number else ("└ ", "  ")
            todo.append((child, below + stem, below + trunk))


def _children(node: Node, text: str) -> list[Node]:
    """Without those that matched nothing. A word's letters are folded into one."""
    children = [] if isinstance(node, Token) else node.children
    kept = (c for c in children if (_has_text(c) if isinstance(c, Tree) else c))
    shown: list[Node] = []
    for name, group in groupby(kept, _one_character_rule):
        run = list(group)
        if name and len(run) >= _SHORTEST_FOLDED_RUN:
            matched = "".join(_text_of(child, text, 1) for child in run)
            run = [Token(f"{name} ×{len(run):,}", matched)]
        shown += run
    return shown


def _one_character_rule(node: Node) -> str | None:
    return str(node.data) if isinstance(node, Tree) and len(_span(node)) == 1 else None


def _has_text(tree: Tree[Token]) -> bool:
    return bool(tree.children or _span(tree))


def _span(tree: Tree[Token]) -> range:
    return range(0) if tree.meta.empty else range(tree.meta.start_pos, tree.meta.end_pos)


def _names(chain: list[Node], width: int) -> Text:
    """The middle of a chain that is too long is left out."""
    names = [
        plain(node.type, CYAN) if isinstance(node, Token) else plain(str(node.data), BLUE)
        for node in chain
        if not (isinstance(node, Token) and _UNNAMED.fullmatch(node.type))
    ]
    if len(names) > 2 and sum(name.cell_len + 3 for name in names) - 3 > width:
        names[1:-1] = [Text("…", FAINT)]
    return Text.assemble((" › ", FAINT)).join(names).append(" " * bool(names))


def _text_of(node: Node, text: str, most: int) -> str:
    if isinstance(node, Token):
        return node[:most]
    span = _span(node)[:most]
    return text[span.start : span.stop]

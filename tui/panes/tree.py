"""A text's parse tree, or why it has none."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rich.text import Text

from gramdec.cli.console import explain_verdict

from ..formatting import label, lines_of, literal, plain
from ..state.reading import Reading
from ..theme import AMBER, BLUE, CYAN, FAINT, GREEN, QUIET, RED
from ..widgets.page import Page

_MOST_ROWS = 5_000
_DEEPEST_INDENT = 24
_LONGEST_LEAF = 200


class TreePane(Page):
    """A row for each rule. A chain of only children shares one."""

    def __init__(self) -> None:
        super().__init__("Parse tree")
        self._reading: Reading | str | None = None

    def show_reading(self, reading: Reading | str) -> None:
        if reading is self._reading:
            return
        self._reading = reading
        if isinstance(reading, str):
            self.border_subtitle = ""
            self.show(lines_of(reading, RED))
            return
        is_match = reading.verdict.status == "complete"
        self.border_subtitle = label("matches" if is_match else "does not match")
        if reading.tree is None:
            self.show([*_verdict(reading), *lines_of(reading.why_no_tree, QUIET)])
            return
        rows = list(islice(_rows(reading.tree, reading.text), _MOST_ROWS + 1))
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


def _rows(tree: Any, text: str) -> Iterator[Text]:
    """Without recursion, since a tree can be as deep as its text is long."""
    todo = [(tree, "", "")]
    while todo:
        node, branch, below = todo.pop()
        row, children = Text.assemble((branch, FAINT)), [node]
        while len(children) == 1:
            row.append("" if children[0] is node else " › ", FAINT)
            last = children[0]
            row.append(_name(last))
            children = [child for child in getattr(last, "children", ()) if child is not None]
        if not children:
            row.append(" ").append(literal(_text_of(last, text)[:_LONGEST_LEAF]), GREEN)
        yield row
        below = below if len(below) <= _DEEPEST_INDENT else "…" + below[-_DEEPEST_INDENT + 1 :]
        for number, child in enumerate(reversed(children)):
            todo.append(
                (child, below + ("├ " if number else "└ "), below + ("│ " if number else "  "))
            )


def _name(node: Any) -> Text:
    """A leaf is a Lark token, which is a string with a `type`."""
    if isinstance(node, str):
        return plain(getattr(node, "type", ""), CYAN)
    return plain(str(node.data), BLUE)


def _text_of(node: Any, text: str) -> str:
    if isinstance(node, str):
        return str(node)
    return text[getattr(node.meta, "start_pos", 0) : getattr(node.meta, "end_pos", 0)]

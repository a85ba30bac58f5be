"""From a derivation to its `lark.Tree`, without recursion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from lark import Tree

from gramdec.values.trees.search import Match, Trail
from gramdec.values.trees.steps import Absence, Opening
from gramdec.values.trees.text import Text

# The type of the tokens that hold a rule's own text, where the grammar has no terminals.
TEXT = "TEXT"
_RETURN = object()


@dataclass
class _Node:
    opening: Opening
    # A node that dissolves shares its parent's. A `Match` among them is plain text.
    children: list[Any]
    # The index of its first match.
    first: int


def assemble(trail: Trail, text: Text, children_of: Callable[[Match], list[Any]]) -> Any:
    """`children_of` gives what a match adds to its node: tokens, trees, or itself as plain text."""
    top: list[Any] = []
    nodes: list[_Node] = []
    matches: list[Match] = []
    # For each open call, how many nodes were open before it. A tail call opens several in one.
    depths = [0]
    for event in _events(trail):
        children = nodes[-1].children if nodes else top
        if isinstance(event, Match):
            matches.append(event)
            if not nodes[-1].opening.is_token:
                children += children_of(event)
        elif isinstance(event, Opening):
            opening = event if nodes else event._replace(dissolves=False)
            nodes.append(_Node(opening, children if opening.dissolves else [], len(matches)))
        elif isinstance(event, Absence):
            children += [None] * event.placeholders
        elif event is not _RETURN:
            depths.append(len(nodes))
        else:
            for _ in range(len(nodes) - depths.pop()):
                node = nodes.pop()
                if not node.opening.dissolves:
                    end = matches[-1].end if matches else 0
                    start = matches[node.first].start if node.first < len(matches) else end
                    (nodes[-1].children if nodes else top).append(_closed(node, start, end, text))
    return top[0]


def _events(trail: Trail) -> Iterator[Any]:
    """In the order of the text. A call is its trail, then the events of that, then _RETURN."""
    todo: list[Any] = []

    def push(trail: Trail) -> None:
        todo.append(_RETURN)
        while trail:
            trail, event = trail
            todo.append(event)

    push(trail)
    while todo:
        yield (event := todo.pop())
        if type(event) is tuple:
            push(event)


def _closed(node: _Node, start: int, end: int, text: Text) -> Any:
    if node.opening.is_token:
        return text.token(node.opening.name, start, end)
    children: list[Any] = []
    for is_text, group in groupby(node.children, lambda child: isinstance(child, Match)):
        run = list(group)
        if not is_text:
            children += run
        elif run[0].start < run[-1].end:
            children.append(text.token(TEXT, run[0].start, run[-1].end))
    if node.opening.inlines_single and len(children) == 1:
        return children[0]
    tree = Tree(node.opening.name, children)
    text.mark(tree.meta, start, end)
    return tree

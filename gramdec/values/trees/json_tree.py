"""The tree of a JSON text. A schema has no rules of the user's, so the nodes are JSON's own."""

import re
from typing import Any

from lark import Tree

from gramdec.values.trees.text import Text

_LEXEME = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}:,\s]++')
_NAMES = {'"': "string", "{": "object", "[": "array", "t": "true", "f": "false", "n": "null"}


def json_tree(text: Text) -> Tree[Any]:
    """Of valid JSON. An `object` holds `pair`s, each of a `string` and a value."""
    top: Tree[Any] = Tree("", [])
    unfinished = [(top, 0)]
    for lexeme in _LEXEME.finditer(text.characters):
        mark, (start, end) = lexeme[0][0], lexeme.span()
        if mark not in "]}":
            name = _NAMES.get(mark, "number")
            for data in ["pair", name] if unfinished[-1][0].data == "object" else [name]:
                node: Tree[Any] = Tree(data, [])
                unfinished[-1][0].children.append(node)
                unfinished.append((node, start))
            if mark in "[{":
                continue
            if name in ("string", "number"):
                node.children.append(text.token(name.upper(), start, end))
        while True:
            node, start = unfinished.pop()
            text.mark(node.meta, start, end)
            if not (unfinished[-1][0].data == "pair" and len(unfinished[-1][0].children) == 2):
                break
    root: Tree[Any] = top.children[0]
    return root

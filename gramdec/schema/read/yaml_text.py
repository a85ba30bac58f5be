"""A schema's YAML as the JSON that it means.

PyYAML's safe loader reads the structure. Scalars follow YAML 1.2, as in OpenAPI, and not PyYAML's
1.1, where `no`, `12:30` and `2024-01-31` are not strings. Keys are always strings.
"""

import math
import re
from typing import Any

import yaml

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.fuel import burn
from gramdec.schema.read.pointer import steps
from gramdec.syntax.source import Source

_TAG = "tag:yaml.org,2002:"
# Digits after a leading zero, as in a postcode, stay a string.
_PLAIN_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(?:0|[1-9][0-9]*)|0x[0-9a-fA-F]+|0o[0-7]+",
    "float": r"[-+]?(?:(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
    r"|\.(?:inf|Inf|INF|nan|NaN|NAN))",
    "merge": "<<",
}
_FAULTY_STARTS = {"\t": "use spaces, not tabs", "`": "remove Markdown's fence, or quote the text"}


def _check_spaces(source: Source) -> None:
    """Copied from a web page, they would silently become part of a key."""
    if found := re.search(r"(?m)^ *(?:- *)?(?:[\w$]+:|-)?(\xa0)", source.text):
        raise source.error("this is a no-break space, where YAML needs a plain one", found.start(1))


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + kind, re.compile(rf"(?:{text})\Z")) for kind, text in _PLAIN_SCALARS.items()]
    }


class YamlText:
    """`value` is the schema, and `offset_of` finds a pointer in the text."""

    def __init__(self, source: Source) -> None:
        source.check_size()
        _check_spaces(source)
        burn(20 * len(source.text))
        self._source = source
        self._converted: set[yaml.Node] = set()
        self._open: set[yaml.Node] = set()
        self._copies = 0
        try:
            root = yaml.compose(source.text, _Loader)
        except yaml.MarkedYAMLError as error:
            problem = ", ".join(filter(None, [error.context, error.problem]))
            offset = error.problem_mark.index if error.problem_mark else 0
            problem = _FAULTY_STARTS.get(source.text[offset : offset + 1], problem)
            raise source.error(f"the schema is not YAML: {problem}", offset) from None
        except yaml.reader.ReaderError as error:
            raise source.error(f"the schema is not YAML: {error.reason}", error.position) from None
        if root is None:
            raise source.error("the schema is empty", 0)
        self._root: yaml.Node = root
        self.value = self._value(root)

    def offset_of(self, pointer: str) -> int:
        node = self._root
        for name in steps(pointer):
            if isinstance(node, yaml.MappingNode):
                inner = {key.value: value for key, value in node.value}
            else:
                items = node.value if isinstance(node, yaml.SequenceNode) else []
                inner = {str(index): item for index, item in enumerate(items)}
            if name not in inner:
                break
            node = inner[name]
        return int(node.start_mark.index)

    def _value(self, node: yaml.Node) -> Any:
        if node in self._open:
            raise self._error("an alias stands inside its own anchor; use $ref to recur", node)
        # A long string is as many values as it would take to fill it.
        size = 1 + len(node.value) // 100
        self._copies += size * (node in self._converted)
        if self._copies > (most := limits.YAML_ALIAS_VALUES):
            message = f"aliases add over {most:,} values (limit YAML_ALIAS_VALUES)"
            raise self._error(message, node, LimitError)
        self._converted.add(node)
        self._open.add(node)
        value: Any
        if isinstance(node, yaml.MappingNode) and node.tag == _TAG + "map":
            value = self._mapping(node)
        elif isinstance(node, yaml.SequenceNode) and node.tag == _TAG + "seq":
            value = [self._value(item) for item in node.value]
        else:
            value = self._scalar(node)
        self._open.remove(node)
        return value

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        members: dict[str, Any] = {}
        written: set[str] = set()
        for key, inner in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error("a key must be a string", key)
            value = self._value(inner)
            if key.tag == _TAG + "merge":
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise self._error("'<<' takes a mapping or a list of them", key)
                    members |= {name: one for name, one in merged.items() if name not in members}
            elif key.value in written and members[key.value] != value:
                raise self._error(f"'{key.value[:40]}' is given twice in one mapping", key)
            else:
                members[key.value] = value
                written.add(key.value)
        return members

    def _scalar(self, node: yaml.Node) -> Any:
        kind, text = node.tag.removeprefix(_TAG), node.value
        pattern = _PLAIN_SCALARS.get(kind)
        if isinstance(text, str) and kind in ("str", "merge"):
            return text
        if not (isinstance(text, str) and pattern and re.fullmatch(pattern, text)):
            raise self._error(f"a value with the tag '{kind[:60]}' is not JSON", node)
        if kind in ("null", "bool"):
            return None if kind == "null" else text.lower() == "true"
        try:
            number = int(text, 0) if kind == "int" else float(text)
            if math.isfinite(number):
                return number
        except (ValueError, OverflowError):
            pass
        raise self._error(f"{text[:40]} is not a finite number", node)

    def _error(
        self, message: str, node: yaml.Node, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        return self._source.error(message, node.start_mark.index, kind)

"""Python's regular expressions, read by Python's own parser so that the syntax is the same.

Anchors and lookarounds become `Assertion` nodes. What no finite automaton can do is refused.
"""

import re
import warnings
from re import _parser
from typing import Any

from gramdec import limits
from gramdec.errors import UnsupportedError
from gramdec.syntax import charset, tree
from gramdec.syntax.charset import Charset
from gramdec.syntax.reader import too_deep, too_many_repeats
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Assertion, Expr

_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_ANCHORS = {
    "AT_BEGINNING": "^",
    "AT_BEGINNING_STRING": r"\A",
    "AT_END": "$",
    "AT_END_STRING": r"\Z",
    "AT_BOUNDARY": r"\b",
    "AT_NON_BOUNDARY": r"\B",
}
# Python's parser keeps no positions, so each refusal says how to find its place.
_REFUSED = {
    "GROUPREF": ("a backreference", r"\\[1-9]|\(\?P="),
    "GROUPREF_EXISTS": ("a conditional group", r"\(\?\("),
    "ATOMIC_GROUP": ("an atomic group", r"\(\?>"),
    "POSSESSIVE_REPEAT": ("a possessive quantifier", r"[*+?}]\+"),
}


def read_regex(source: Source, flags: int = 0) -> Expr:
    source.check_size()
    try:
        with warnings.catch_warnings(action="ignore"):  # "Possible nested set" and the like.
            parsed = _parser.parse(source.text, flags)
        expr = _RegexReader(source).sequence(parsed, parsed.state.flags)
    except re.error as error:
        raise source.error(f"bad regular expression: {error.msg}", error.pos or 0) from None
    except RecursionError:
        raise too_deep(source, 0) from None
    except (OverflowError, ValueError) as error:
        if "flag" in str(error):
            raise source.error(f"bad regular expression: {error}", 0) from None
        raise too_many_repeats(source, find(source, r"\{[\d,]{10}")) from None
    if expr.depth > limits.NESTING:
        raise too_deep(source, 0)
    return expr


def find(source: Source, pattern: str) -> int:
    """Where a construct first stands in a regex, not counting escaped look-alikes."""
    matches = re.finditer(rf"({pattern})|\\.|\[\^?\]?(?:\\.|[^\]])*+\]", source.text, re.DOTALL)
    return next((match.start() for match in matches if match[1]), 0)


def without_edge_anchors(expr: Expr, at_start: bool = True, at_end: bool = True) -> Expr:
    """Drop the anchors that a whole match satisfies anyway."""
    match expr:
        case Assertion(kind="^" | r"\A") if at_start:
            return tree.EMPTY
        case Assertion(kind="$" | r"\Z") if at_end:
            return tree.EMPTY
        case tree.Concat((first, *middle, last)):
            first = without_edge_anchors(first, at_start, False)
            return tree.concat([first, *middle, without_edge_anchors(last, False, at_end)])
        case tree.Choice() | tree.Repeat(high=1):
            return tree.map_children(expr, lambda e: without_edge_anchors(e, at_start, at_end))
    return expr


class _RegexReader:
    def __init__(self, source: Source) -> None:
        self.source = source

    def sequence(self, items: Any, flags: int) -> Expr:
        return tree.concat([self._item(str(kind), value, flags) for kind, value in items])

    def _item(self, kind: str, value: Any, flags: int) -> Expr:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return tree.chars(_cased([(value, value)], flags, negated=kind != "LITERAL"))
            case "ANY":
                excluded = "" if flags & re.DOTALL else "\n"
                return tree.chars(charset.complement(charset.of(excluded)))
            case "IN":
                return tree.chars(_class(value, flags))
            case "BRANCH":
                return tree.choice([self.sequence(branch, flags) for branch in value[1]])
            case "SUBPATTERN":
                _, added, removed, body = value
                if added & re.UNICODE:
                    removed |= re.ASCII
                return self.sequence(body, (flags | added) & ~removed)
            case "MAX_REPEAT" | "MIN_REPEAT":
                low, high, body = value
                high = None if high == _parser.MAXREPEAT else high
                if max(low, high or 0) > limits.REPEAT_BOUND:
                    raise OverflowError
                return tree.repeat(self.sequence(body, flags), low, high, kind == "MIN_REPEAT")
            case "AT":
                anchor = _ANCHORS[str(value)]
                word = tree.chars(_category("WORD", flags)) if anchor in (r"\b", r"\B") else None
                return Assertion(anchor, word, multiline=bool(flags & re.MULTILINE))
            case "ASSERT" | "ASSERT_NOT":
                opener = "(?" + "<" * (value[0] < 0) + ("=" if kind == "ASSERT" else "!")
                inner = self.sequence(value[1], flags)
                return Assertion(opener, inner, depth=inner.depth + 1)
            case "FAILURE":
                return tree.NOTHING
        feature, spelling = _REFUSED.get(kind, (kind, "$"))
        offset = find(self.source, spelling)
        raise self.source.error(f"{feature} cannot be enforced", offset, UnsupportedError)


def _category(name: str, flags: int) -> Charset:
    members = charset.matching(_CATEGORIES[name.rpartition("_")[2]], bool(flags & re.ASCII))
    return charset.complement(members) if "NOT" in name else members


def _cased(ranges: list[tuple[int, int]], flags: int, negated: bool = False) -> Charset:
    members = charset.charset(ranges)
    if flags & re.IGNORECASE:
        members = charset.ignoring_case(members, bool(flags & re.ASCII))
    return charset.complement(members) if negated else members


def _class(items: Any, flags: int) -> Charset:
    listed: list[tuple[int, int]] = []
    categories: Charset = ()
    negated = False
    for kind, value in items:
        match str(kind):
            case "NEGATE":
                negated = True
            case "CATEGORY":
                categories += _category(str(value), flags)
            case "RANGE":
                listed.append(value)
            case _:
                listed.append((value, value))
    members = charset.charset(_cased(listed, flags) + categories)
    return charset.complement(members) if negated else members

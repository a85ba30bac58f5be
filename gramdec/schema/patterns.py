"""A pattern as a language: the strings in which an unanchored search finds it."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from gramdec.errors import UnsupportedError
from gramdec.pda import items, nfa
from gramdec.pda.items import Item, Items
from gramdec.schema import languages
from gramdec.schema.ecma import python_spelling
from gramdec.schema.languages import ALL, NONE, Branches, Language
from gramdec.syntax import charset, tree
from gramdec.syntax.charset import Charset
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Assertion, Expr

_WORD = charset.matching(r"\w", True)
_ANYTHING = tree.repeat(tree.Chars(charset.ANY), 0, None)
# Reaching this, a search has succeeded whatever follows.
_FOUND = nfa.Opaque(None, 0)


@lru_cache(maxsize=2048)
def search_language(pattern: str, wide: bool) -> Language:
    """Raises `GrammarError` for a malformed pattern. For `wide`, see `ecma`."""
    expr = read_regex(Source(python_spelling(pattern, wide)), re.ASCII)
    return _start(_open_end(_open_start(expr)), None)


def _open_start(expr: Expr) -> Expr:
    match expr:
        case Assertion(kind="^" | r"\A", multiline=False):
            return tree.EMPTY
        case tree.Concat((first, *rest)):
            return tree.concat([_open_start(first), *rest])
        case tree.Choice(parts) if any(isinstance(n, Assertion) for n in tree.walk(expr)):
            return tree.choice(map(_open_start, parts))
    return tree.concat([_ANYTHING, expr])


def _open_end(expr: Expr) -> Expr:
    match expr:
        case Assertion(kind="$" | r"\Z", multiline=False):
            return tree.EMPTY
        case tree.Concat((*rest, last)):
            return tree.concat([*rest, _open_end(last)])
        case tree.Choice(parts):
            return tree.choice(map(_open_end, parts))
    return tree.concat([expr, _FOUND])


def _start(expr: Expr, after_word: bool | None) -> Language:
    if expr is tree.NOTHING:
        return NONE
    is_plain = not any(isinstance(node, Assertion) for node in tree.walk(expr))
    node = nfa.build(_lowered(expr), nfa.FINISH, (), ())
    return _settle([(node, 0, ())], after_word, is_plain)


def _lowered(expr: Expr) -> Expr:
    """Every character becomes one step, so that the NFA counts in code points."""
    match expr:
        case tree.Literal(data):
            return tree.concat(nfa.Opaque(charset.of(c), 1) for c in data.decode())
        case tree.Chars(ranges):
            return nfa.Opaque(ranges, 1)
        case Assertion(kind, body, multiline):
            if kind.startswith("(?<") or (multiline and kind in "^$"):
                feature = "a lookbehind" if body else "multi-line anchors"
                raise UnsupportedError(f"uses {feature}, which cannot be enforced")
            if body:
                _lowered(body)  # To refuse now what would otherwise fail while decoding.
            return nfa.Opaque(expr, 0)
        case tree.Repeat(body, high=high) if high != 1:
            asserts = any(isinstance(node, Assertion) for node in tree.walk(body))
            if asserts and not nfa.min_length(_lowered(body)):
                raise UnsupportedError("repeats an anchor or lookahead that may match no text")
    return tree.map_children(expr, _lowered)


def _settle(threads: list[Item], after_word: bool | None, is_plain: bool) -> Language:
    """`after_word` says whether the last character was a word's; None at the very start."""
    readers: list[Item] = []
    parts: list[Language] = []
    for item in items.unfold(threads):
        node, _, counters = item
        if not isinstance(node, nfa.Step) or isinstance(node.payload, tuple):
            readers.append(item)
        elif node.payload is None:
            return ALL
        elif (condition := _condition(node.payload, after_word)) is not NONE:
            rest = _settle([(node.next, 0, counters)], after_word, is_plain)
            parts.append(languages.intersection([condition, rest]))
    if readers:
        key = frozenset(items.strongest(readers))
        parts.append(languages.intern(_PlainThreads if is_plain else _Threads, key))
    return languages.union(parts)


@lru_cache(maxsize=1024)
def _condition(assertion: Assertion, after_word: bool | None) -> Language:
    """What an assertion asks of the rest of the string."""
    if assertion.body is None:
        if assertion.kind in ("$", r"\Z"):
            return languages.words([""])
        return ALL if after_word is None else NONE
    ahead = _start(tree.concat([assertion.body, _FOUND]), after_word)
    wanted = {"(?=": True, "(?!": False, r"\b": not after_word, r"\B": bool(after_word)}
    return ahead if wanted[assertion.kind] else languages.negation(ahead)


class _Threads(Language):
    """NFA items that are about to read a character, or have finished."""

    parts: Items

    def __init__(self, parts: Items) -> None:
        super().__init__(parts)
        self.final = any(node is nfa.FINISH for node, _, _ in parts)
        self.estimate = min(map(items.distance, parts))

    def branch(self) -> Branches:
        reads: dict[Charset, list[Item]] = defaultdict(list)
        for node, _, counters in self.parts:
            if isinstance(node, nfa.Step):
                reads[node.payload].append((node.next, 0, counters))
        sets = sorted(reads)
        branches = []
        for chars, indexes in languages.classes((*sets, () if self.is_exact else _WORD)):
            threads = [item for i in indexes if i < len(sets) for item in reads[sets[i]]]
            branches.append((chars, _settle(threads, len(sets) in indexes, self.is_exact)))
        return branches


class _PlainThreads(_Threads):
    """With no assertion ahead, the NFA's own distances are exact."""

    is_exact = True

    def relaxed(self, horizon: int) -> tuple[Language, int | None] | None:
        found = items.relaxed(self.parts, horizon)
        return found and (languages.intern(_PlainThreads, frozenset(found[0])), found[1])

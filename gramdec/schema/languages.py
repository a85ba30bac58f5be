"""Sets of strings, as lazy automata over code points that can be intersected and complemented.

A language is also its own start state: `branches` gives the language left after each character.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from gramdec.pda.cache import SHARED
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

Branches = list[tuple[Charset, "Language"]]
L = TypeVar("L", bound="Language")


class Language:
    """Made by `intern`, so that equal parts give one object."""

    final: bool
    # At most the length of the shortest string; if `is_exact`, that very length.
    estimate: int
    is_exact = False

    def __init__(self, parts: Any) -> None:
        self.parts = parts
        self.forget()

    def forget(self) -> None:
        self._branches: Branches | None = None
        self.findings: dict[Hashable, int | None] = {}  # What searches from here have found.

    @property
    def branches(self) -> Branches:
        branches = self._branches
        if branches is None:
            found = [(chars, rest) for chars, rest in self.branch() if rest is not NONE]
            self._branches = branches = _merged(found)
            SHARED.charge(self, 300 + 150 * len(branches))
        return branches

    def branch(self) -> Branches:
        raise NotImplementedError

    def relaxed(self, horizon: int) -> tuple[Language, int | None] | None:
        """A larger language, and up to which length its prefixes are the same (None: `horizon`)."""
        return None

    def matches(self, text: str) -> bool:
        language = self
        for code in map(ord, text):
            rests = (rest for chars, rest in language.branches if charset.contains(chars, code))
            language = next(rests, NONE)
            if language is ALL or language is NONE:
                break
        return language.final


class _Interned(dict[tuple[type, Hashable], Language]):
    __hash__ = object.__hash__  # type: ignore[assignment]

    def forget(self) -> None:
        self.clear()


_interned = _Interned()


def intern(kind: type[L], parts: Hashable) -> L:
    language = _interned.get((kind, parts))
    if language is None:
        language = _interned[kind, parts] = kind(parts)
        SHARED.charge(_interned, 600 + 100 * (len(parts) if isinstance(parts, frozenset) else 0))
    assert isinstance(language, kind)
    return language


class _Constant(Language):
    def __init__(self, final: bool) -> None:
        super().__init__(final)
        self.final = self.is_exact = final
        self.estimate = 0

    def branch(self) -> Branches:
        return [(charset.ANY, self)]


ALL, NONE = _Constant(True), _Constant(False)


class Words(Language):
    """A finite list of strings."""

    parts: frozenset[str]
    is_exact = True

    def __init__(self, parts: frozenset[str]) -> None:
        super().__init__(parts)
        self.final = "" in parts
        self.estimate = min(map(len, parts))

    def branch(self) -> Branches:
        rests = defaultdict(list)
        for word in filter(None, self.parts):
            rests[word[0]].append(word[1:])
        return [(charset.of(first), words(group)) for first, group in rests.items()]

    def matches(self, text: str) -> bool:
        return text in self.parts


class _Not(Language):
    parts: Language

    def __init__(self, parts: Language) -> None:
        super().__init__(parts)
        self.final = not parts.final
        self.estimate = int(parts.final)

    def branch(self) -> Branches:
        return [(chars, negation(rests[0])) for chars, rests in _aligned([self.parts])]


class _And(Language):
    def __init__(self, parts: frozenset[Language]) -> None:
        super().__init__(parts)
        self.final = all(part.final for part in parts)
        self.estimate = max(part.estimate for part in parts)

    def branch(self) -> Branches:
        return [(chars, intersection(rests)) for chars, rests in _aligned(list(self.parts))]


class _Or(Language):
    def __init__(self, parts: frozenset[Language]) -> None:
        super().__init__(parts)
        self.final = any(part.final for part in parts)
        self.estimate = min(part.estimate for part in parts)

    def branch(self) -> Branches:
        return [(chars, union(rests)) for chars, rests in _aligned(list(self.parts))]


def words(strings: Iterable[str]) -> Language:
    members = frozenset(strings)
    return intern(Words, members) if members else NONE


def negation(language: Language) -> Language:
    if isinstance(language, _Constant):
        return NONE if language.final else ALL
    return language.parts if isinstance(language, _Not) else intern(_Not, language)


def intersection(languages: Iterable[Language]) -> Language:
    parts = _flattened(languages, _And) - {ALL}
    if NONE in parts or any(isinstance(p, _Not) and p.parts in parts for p in parts):
        return NONE
    if len(parts) < 2:
        return parts.pop() if parts else ALL
    if listed := next((part for part in parts if isinstance(part, Words)), None):
        return words(word for word in listed.parts if all(part.matches(word) for part in parts))
    return intern(_And, frozenset(parts))


def union(languages: Iterable[Language]) -> Language:
    parts = _flattened(languages, _Or) - {NONE}
    if ALL in parts:
        return ALL
    if len(parts) < 2:
        return parts.pop() if parts else NONE
    return intern(_Or, frozenset(parts))


def _flattened(languages: Iterable[Language], kind: type[Language]) -> set[Language]:
    return {p for one in languages for p in (one.parts if isinstance(one, kind) else [one])}


def _merged(branches: Branches) -> Branches:
    groups: dict[Language, list[Charset]] = defaultdict(list)
    for chars, rest in branches:
        groups[rest].append(chars)
    return [
        (sets[0] if len(sets) == 1 else charset.charset(sum(sets, ())), rest)
        for rest, sets in groups.items()
    ]


def _aligned(languages: Sequence[Language]) -> list[tuple[Charset, list[Language]]]:
    """All characters in classes, each with what is left of every language."""
    owned = [(i, c, rest) for i, one in enumerate(languages) for c, rest in one.branches]
    aligned = []
    for chars, indexes in classes((charset.ANY, *(chars for _, chars, _ in owned))):
        rests: list[Language] = [NONE] * len(languages)
        for index in indexes[1:]:
            owner, _, rests[owner] = owned[index - 1]
        aligned.append((chars, rests))
    return aligned


# Every count of a repetition is a new state that reads the same sets.
classes = lru_cache(maxsize=4096)(charset.classes)

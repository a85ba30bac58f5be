"""Sets of strings, as lazy automata over characters that can be intersected and complemented.

A language is also its own start state: `branches` gives the language left after each character.

Most languages are closed: a string is in them or not. One that stands for matches inside a longer
text is open: a lookahead may ask something of the text after the match, which `follow` says.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from gramdec.cache import SHARED
from gramdec.fuel import burn
from gramdec.regular.alphabet import ANY_CHARACTER, NO_CHARACTER, CharClass, merged, split

Branches = list[tuple[CharClass, "Language"]]
Made = TypeVar("Made")


class Language:
    """Made by `intern`, so that equal parts give one object. A subclass gives `branch`."""

    # Whether a string can end here; in an open language, provided that `follow` has a string.
    final: bool
    # At most the length of the shortest string; if `is_exact`, that very length.
    estimate: int
    is_exact = False

    def __init__(self, parts: Any) -> None:
        self.parts = parts
        self.forget()

    def forget(self) -> None:
        self._branches: Branches | None = None
        self._first: CharClass | None = None
        self.findings: dict[Hashable, int | None] = {}  # What searches from here have found.

    @property
    def follow(self) -> Language:
        """The closed language that the rest of the text must be in, if the match ends here."""
        return ALL if self.final else NONE

    @property
    def byte_estimate(self) -> int:
        """As `estimate`, in bytes of UTF-8."""
        return self.estimate

    @property
    def branches(self) -> Branches:
        """Some may lead to a language that has no string: `lengths.live_branches` has none such."""
        branches = self._branches
        if branches is None:
            found = merged(branch for branch in self.branch() if branch[1] is not NONE)
            self._branches = branches = [(chars, rest) for rest, chars in found.items()]
            SHARED.charge(self, 300 + 150 * len(branches))
        return branches

    @property
    def first(self) -> CharClass:
        """The characters that have a branch."""
        if self._first is None:
            self._first = merged((chars, 0) for chars, _ in self.branches).get(0, NO_CHARACTER)
        return self._first

    def branch(self) -> Branches:
        """Disjoint classes of characters, each with what is left after one of them."""
        raise NotImplementedError

    def relaxed(self, horizon: int) -> tuple[Language, int | None] | None:
        """A larger language, and up to which length its prefixes are the same (None: `horizon`)."""
        return None

    def uncounted(self, length: int) -> Language:
        """A larger language with the same strings up to `length`: counts past that are dropped."""
        return self

    def matches(self, text: str) -> bool:
        language = self
        for character in text:
            language = next((rest for on, rest in language.branches if on.has(character)), NONE)
            if language is ALL or language is NONE:
                break
        return language.final


class _Interned(dict[tuple[object, Hashable], Any]):
    __hash__ = object.__hash__  # type: ignore[assignment]

    def forget(self) -> None:
        self.clear()


_interned = _Interned()


def intern(kind: Callable[[Any], Made], parts: Hashable) -> Made:
    """`kind(parts)`, made once for as long as the shared cache lasts."""
    made: Made | None = _interned.get((kind, parts))
    if made is None:
        made = _interned[kind, parts] = kind(parts)
        SHARED.charge(_interned, 600 + 100 * (len(parts) if isinstance(parts, frozenset) else 0))
    return made


class _Constant(Language):
    def __init__(self, final: bool) -> None:
        super().__init__(final)
        self.final = self.is_exact = final
        self.estimate = 0

    def branch(self) -> Branches:
        return [(ANY_CHARACTER, self)]


ALL: Language = _Constant(True)
NONE: Language = _Constant(False)


class Words(Language):
    """A finite list of strings."""

    parts: frozenset[str]
    is_exact = True

    def __init__(self, parts: frozenset[str]) -> None:
        super().__init__(parts)
        self.final = "" in parts
        self.estimate = min(map(len, parts))

    @property
    def byte_estimate(self) -> int:
        return min(len(word.encode(errors="surrogatepass")) for word in self.parts)

    def branch(self) -> Branches:
        rests = defaultdict(list)
        for word in filter(None, self.parts):
            rests[word[0]].append(word[1:])
        return [
            (chars, words(group))
            for first, group in sorted(rests.items())
            if (chars := CharClass.of(first))
        ]

    def matches(self, text: str) -> bool:
        return text in self.parts


class _Not(Language):
    parts: Language

    def __init__(self, parts: Language) -> None:
        super().__init__(parts)
        self.final = parts.follow is not ALL
        self.estimate = int(not self.final)

    @property
    def follow(self) -> Language:
        return negation(self.parts.follow)

    def branch(self) -> Branches:
        # As an intersection, "none of these" is seen to contradict any one of them.
        branches = [
            (chars, intersection(map(negation, _flattened([rest], _Or))))
            for chars, rest in self.parts.branches
        ]
        others = ~self.parts.first
        return [*branches, (others, ALL)] if others else branches


class _And(Language):
    parts: frozenset[Language]

    def __init__(self, parts: frozenset[Language]) -> None:
        super().__init__(parts)
        self.final = all(part.final for part in parts)
        self.estimate = max(part.estimate for part in parts)

    @property
    def follow(self) -> Language:
        return intersection(part.follow for part in self.parts) if self.final else NONE

    @property
    def byte_estimate(self) -> int:
        return max(part.byte_estimate for part in self.parts)

    def branch(self) -> Branches:
        return [(chars, intersection(rests)) for chars, rests in aligned(list(self.parts))]

    def uncounted(self, length: int) -> Language:
        return intersection(part.uncounted(length) for part in self.parts)


class _Or(Language):
    parts: frozenset[Language]

    def __init__(self, parts: frozenset[Language]) -> None:
        super().__init__(parts)
        self.final = any(part.final for part in parts)
        self.estimate = min(part.estimate for part in parts)

    @property
    def follow(self) -> Language:
        return union(part.follow for part in self.parts) if self.final else NONE

    @property
    def byte_estimate(self) -> int:
        return min(part.byte_estimate for part in self.parts)

    def branch(self) -> Branches:
        return [(chars, union(rests)) for chars, rests in aligned(list(self.parts))]

    def uncounted(self, length: int) -> Language:
        return union(part.uncounted(length) for part in self.parts)


class _Beginning(Language):
    """Another language's start with fewer branches. The states after it are that language's own."""

    parts: tuple[Language, CharClass]

    def __init__(self, parts: tuple[Language, CharClass]) -> None:
        super().__init__(parts)
        self.final, self.estimate = parts[0].final, parts[0].estimate

    @property
    def follow(self) -> Language:
        return self.parts[0].follow

    def branch(self) -> Branches:
        language, first = self.parts
        return [(kept, rest) for chars, rest in language.branches if (kept := chars & first)]


def words(strings: Iterable[str]) -> Language:
    members = frozenset(strings)
    return intern(Words, members) if members else NONE


def negation(language: Language) -> Language:
    if language is ALL or language is NONE:
        return NONE if language is ALL else ALL
    return language.parts if isinstance(language, _Not) else intern(_Not, language)


def intersection(languages: Iterable[Language]) -> Language:
    parts = _flattened(languages, _And) - {ALL}
    if len(parts) < 2:
        return parts.pop() if parts else ALL
    if NONE in parts or any(isinstance(p, _Not) and p.parts in parts for p in parts):
        return NONE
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


def difference(first: Language, second: Language) -> Language:
    """What both ask for is left out of the negation, so that repeating this does not nest."""
    beyond = _flattened([second], _And) - _flattened([first], _And)
    return intersection([first, negation(intersection(beyond))])


def beginning_with(language: Language, first: CharClass) -> Language:
    """The strings that are empty or begin with one of these characters."""
    return intern(_Beginning, (language, first)) if language.first - first else language


def aligned(languages: Sequence[Language]) -> list[tuple[CharClass, list[Language]]]:
    """The characters that any of them reads in classes, each with what is left of every one."""
    labels = defaultdict(list)
    for index, language in enumerate(languages):
        for chars, rest in language.branches:
            labels[chars].append((index, rest))
    classes = []
    for chars, found in split(labels):
        rests = [NONE] * len(languages)
        for index, rest in found:
            rests[index] = rest
        classes.append((chars, rests))
    burn(len(classes) * len(languages))
    return classes


def reachable(start: Language, most: int) -> list[Language]:
    """The start and the states after it, nearest first; more than `most` if they are not all."""
    states, seen = [start], {start}
    for language in states:
        states += (fresh := [rest for _, rest in language.branches if rest not in seen])
        seen.update(fresh)
        if len(states) > most:
            break
    burn(len(states))
    return states


def _flattened(languages: Iterable[Language], kind: type[Language]) -> set[Language]:
    return {p for one in languages for p in (one.parts if isinstance(one, kind) else [one])}

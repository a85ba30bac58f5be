"""What may follow a terminal, given its lookaheads and the longer matches that would beat it."""

from collections.abc import Hashable, Iterable
from functools import lru_cache

from gramdec.pda.characters import CharacterRule
from gramdec.pda.rule import State
from gramdec.regular import languages
from gramdec.regular.alphabet import ANY_CHARACTER, CharClass
from gramdec.regular.languages import ALL, NONE, Branches, Language
from gramdec.regular.minimal import minimal


class _GuardRule(CharacterRule):
    """A place is the language that may follow. The guard fires when the text leaves it."""

    def steps(self, place: Language) -> Iterable[tuple[CharClass, Hashable]]:
        if place is NONE:
            return []
        steps = [branch for branch in place.branches if branch[1] is not ALL]
        return [*steps, (~place.first, NONE)]

    def ending(self, place: Language) -> tuple[bool, State | None]:
        return place is NONE, None

    def bytes_left(self, place: Language) -> int:
        return 0

    def awaits_text(self, key: Hashable) -> bool:
        return isinstance(key, Language) and not key.final


# All grammars share their guards, and so the tokens that pass each.
_GUARDS = _GuardRule(NONE)


def guard(allowed: Language) -> State | None:
    return None if allowed is ALL else _GUARDS.state(allowed)


@lru_cache(maxsize=8192)
def unextended(allowed: Language, rival: Language, first: CharClass = ANY_CHARACTER) -> Language:
    """The allowed texts but those that begin in `first` and take the rival to a longer match."""
    if not rival.first & allowed.first & first:
        return allowed
    longer = minimal(_extending(languages.beginning_with(rival, first)))
    return minimal(languages.difference(allowed, longer))


def _extending(language: Language) -> Language:
    return NONE if language is NONE else languages.intern(_Extending, language)


class _Extending(Language):
    """The texts that take an open language on to a match, one character later or more."""

    parts: Language
    final, estimate = False, 1

    def branch(self) -> Branches:
        # Once minimal, a lookahead that both matches share cancels out, however far they count.
        return [
            (chars, languages.union([minimal(rest.follow), _extending(rest)]))
            for chars, rest in self.parts.branches
        ]

"""Places in a terminal, with an eye on the rivals that may match more of the text.

A place says all that matters about it, so it means the same in every grammar.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any, NamedTuple

from gramdec import limits
from gramdec.pda.characters import CharacterRule
from gramdec.pda.lark.guards import guard, unextended
from gramdec.pda.rule import Likeness, State
from gramdec.regular import lengths
from gramdec.regular.alphabet import CharClass, split
from gramdec.regular.languages import NONE, Language
from gramdec.regular.minimal import minimal
from gramdec.syntax import charset


class Claim(Enum):
    """When a rival keeps a terminal from ending."""

    OWN = auto()  # The terminal's own longer match.
    LONGER = auto()
    LONGER_IN_WORD = auto()
    SAME_OR_LONGER = auto()
    LAZY = auto()  # Its match also cuts the terminal off.
    ALSO_LAZY = auto()  # Likewise, unless the terminal, which is lazy too, matches as well.


_LAZY = Claim.LAZY, Claim.ALSO_LAZY
Rival = tuple[Language, Claim]


class Place(NamedTuple):
    """Where a lexeme is between two characters."""

    own: Language
    rivals: frozenset[Rival] = frozenset()
    in_word: bool = False  # Noted only where it decides something.
    blanks: int | None = None  # The whitespace just read, if that is bounded.


@cache
def shorthand_class(shorthand: str) -> CharClass:
    """The characters of `\\w` or `\\s`."""
    return CharClass.from_ranges(charset.matching(shorthand, False))


class PlaceRule(CharacterRule):
    """A rule whose states are places."""

    def steps(self, place: Place) -> Iterator[tuple[CharClass, Place]]:
        labels: dict[CharClass, list[Any]] = defaultdict(list)
        for chars, rest in lengths.live_branches(place.own):
            labels[chars].append(rest)
        for rival, claim in place.rivals:
            for chars, rest in lengths.live_branches(rival):
                labels[chars].append((rest, claim))
        word, whitespace = shorthand_class(r"\w"), shorthand_class(r"\s")
        if minds_words := any(claim is Claim.LONGER_IN_WORD for _, claim in place.rivals):
            labels.setdefault(word, [])
        if place.blanks is not None:
            labels.setdefault(whitespace, [])
        for chars, found in split(labels):
            if own := next((label for label in found if isinstance(label, Language)), None):
                rivals = frozenset([label for label in found if label is not own])
                cutting = (Claim.LAZY,) if own.final else _LAZY
                if any(claim in cutting and rival.final for rival, claim in rivals):
                    continue
                asks = minds_words and own.final
                asks = asks and any(claim is Claim.LONGER_IN_WORD for _, claim in rivals)
                blanks = place.blanks
                if blanks is not None:
                    blanks = blanks + 1 if chars.meets(whitespace) else 0
                    if blanks > limits.WHITESPACE_RUN and _size(own) >= _size(place.own):
                        continue
                yield chars, Place(own, rivals, asks and chars.meets(word), blanks)

    def ending(self, place: Place) -> tuple[bool, State | None]:
        allowed = _allowed_after(place)
        return (False, None) if allowed is NONE else (True, guard(allowed))

    def bytes_left(self, place: Place) -> int:
        return _size(place.own) or int(_allowed_after(place) is NONE)

    def likeness(self, key: Hashable, horizon: int) -> Likeness | None:
        if not isinstance(key, Place):
            return None
        if key.blanks is not None:
            room = max(limits.WHITESPACE_RUN - key.blanks, 0)
            unbounded = _ALONE.state(key._replace(blanks=None))
            return Likeness(unbounded, room if room < horizon else None)
        alone = Place(key.own, frozenset(r for r in key.rivals if r[1] in (Claim.OWN, *_LAZY)))
        if alone != key or self is not _ALONE:
            return Likeness(_ALONE.state(alone), returns_differ=alone != key)
        if larger := _without_far_counts(key.own, horizon):
            rivals = [(larger[0] if one is key.own else one, claim) for one, claim in key.rivals]
            return Likeness(self.state(Place(larger[0], frozenset(rivals))))
        return None


_without_far_counts = lru_cache(maxsize=1024)(lengths.without_far_counts)
# Terminals without their rivals. Grammars share its token tables, as for names and numbers.
_ALONE = PlaceRule(Place(NONE))


def _size(language: Language) -> int:
    return lengths.fewest_bytes(language) or 0


def _allowed_after(place: Place) -> Language:
    """The texts that may follow if the terminal ends here."""
    if not place.own.final:
        return NONE
    allowed = minimal(place.own.follow)
    # Its own longer matches come first, as they usually leave the others nothing to add.
    for rival in sorted(place.rivals, key=lambda rival: rival[1] is not Claim.OWN):
        allowed = despite(allowed, rival, place.in_word)
    return allowed


def despite(allowed: Language, rival: Rival, in_word: bool) -> Language:
    """The allowed texts after which this rival has no claim."""
    language, claim = rival
    if claim is Claim.SAME_OR_LONGER and not lengths.is_empty(language.follow):
        return NONE
    if claim is Claim.LONGER_IN_WORD:
        return unextended(allowed, language, shorthand_class(r"\w")) if in_word else allowed
    return unextended(allowed, language)

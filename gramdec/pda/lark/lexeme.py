"""The rule that reads one terminal, with an eye on the rivals that may match more of the text."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from gramdec import limits
from gramdec.pda.lark.alphabet import Symbols, split
from gramdec.pda.lark.characters import CharacterRule
from gramdec.pda.lark.dfa import Dfa
from gramdec.pda.rule import Likeness, Rule, State
from gramdec.syntax.lark_terminals import Terminal

if TYPE_CHECKING:
    from gramdec.pda.lark.lexicon import Lexicon

# A terminal's automaton in each of the lexicon's contexts.
Pattern = tuple[Dfa, ...]

# A rival that is still running after this many places is kept without further proof.
_LONGEST_RIVALRY = 500


class Role(Enum):
    """Runs of whitespace are bounded in all but plain terminals."""

    PLAIN = auto()
    NEWLINE = auto()
    IGNORED = auto()
    BLANK = auto()
    INDENTATION = auto()


class Claim(Enum):
    """When a rival keeps a terminal from ending."""

    OWN = auto()  # The terminal's own longer match.
    LONGER = auto()
    LONGER_IN_WORD = auto()
    SAME_OR_LONGER = auto()


Rival = tuple[Dfa, Claim]


class Place(NamedTuple):
    own: Dfa
    rivals: frozenset[Rival] = frozenset()
    in_word: bool = False  # Noted only where it decides something.
    blanks: int | None = None  # The whitespace just read, if that is bounded.


class Lexeme(CharacterRule):
    def __init__(
        self,
        lexicon: Lexicon,
        terminal: Terminal,
        role: Role,
        reads: Pattern,
        longest: Pattern | None,
    ) -> None:
        """It reads a text of `reads`, and may not end where `longest` has a longer match."""
        self.terminal = terminal
        self.role = role
        self.reads = reads
        self.longest = longest
        self.contextual = lexicon.is_contextual
        self.ignored = role is Role.IGNORED
        self._lexicon = lexicon
        self._entries: dict[Hashable, State] = {}
        _, easiest = min((dfa.distance, n) for n, dfa in enumerate(reads) if dfa.edges)
        super().__init__(lexicon.dfas, self._beginning(easiest), terminal.name)

    @property
    def contends(self) -> bool:
        """Whether it has rivals and is one."""
        return self._lexicon.ignores_whitespace and self.role not in (Role.BLANK, Role.INDENTATION)

    def entry(self, expected: Collection[Rule[Any]]) -> State:
        key = tuple([rule for rule in self._influences if rule in expected])
        return self._entries.get(key) or self._entries.setdefault(key, self._enter(key))

    def first_bytes(self) -> Collection[int]:
        starts = [self.state(self._beginning(context)) for context in range(len(self.reads))]
        return {byte for start in starts for byte in (start.moves or start.expand()).edges}

    def _enter(self, expected: Collection[Rule[Any]]) -> State:
        lexicon = self._lexicon
        context = lexicon.context(expected)
        own = self.reads[context]
        if lexicon.margin in expected:
            own = self.dfas.starting_with(own, ~lexicon.indentation)
        if self._needed_next and not any(rule in expected for rule in self._needed_next):
            own = self.dfas.nothing
        rivals = {
            (pattern[context], claim)
            for rival, pattern, claim in self._rivals
            if claim is Claim.LONGER_IN_WORD or rival in expected
        }
        place = self._beginning(context)
        return self.state(place._replace(own=own, rivals=place.rivals | rivals))

    def _beginning(self, context: int) -> Place:
        itself = frozenset([(self.longest[context], Claim.OWN)] if self.longest else [])
        return Place(self.reads[context], itself, blanks=None if self.role is Role.PLAIN else 0)

    @cached_property
    def _influences(self) -> list[Rule[Any]]:
        """The rules whose being expected changes where this one starts."""
        lexicon = self._lexicon
        rules: list[Rule[Any]] = [r for r, _, c in self._rivals if c is not Claim.LONGER_IN_WORD]
        indents = any(dfa.first & lexicon.indentation for dfa in self.reads)
        if indents and self.role is not Role.INDENTATION:
            rules.append(lexicon.margin)
        return [*rules, *lexicon.context_marks, *self._needed_next]

    @cached_property
    def _needed_next(self) -> list[Rule[Any]]:
        """A line comment must not begin where nothing can read its newline: it could never end."""
        if not (self.ignored and self.longest):
            return []
        ends = [state for dfa in self.longest for state in dfa.states() if state.follow]
        stoppers = 0
        for state in ends:
            stoppers |= self.dfas.unextended(state).first
        if stoppers & self._lexicon.word:
            return []
        readers = [
            other
            for other in self._lexicon.lexemes
            if any(dfa.first & stoppers for dfa in other.reads) and not other._swallows(self)
        ]
        return [self._lexicon.text_end, *readers]

    def _swallows(self, other: Lexeme) -> bool:
        """Whether all of another's texts are this one's too, as with comments in a newline."""
        pairs = zip(other.reads, self.longest or self.reads, strict=True)
        return self.contends and all(self.dfas.restrict(a, b) is a for a, b in pairs)

    @cached_property
    def _rivals(self) -> list[tuple[Lexeme, Pattern, Claim]]:
        """Only those that can make a difference, so that few places are told apart."""
        return [
            (other, other.longest, claim)
            for other in self._lexicon.lexemes
            if self.contends
            and other.contends
            and other.longest
            and other.terminal is not self.terminal
            for claim in (self._claim(other.terminal), Claim.LONGER_IN_WORD)
            if any(self._matters(n, (dfa, claim)) for n, dfa in enumerate(other.longest))
        ]

    def _claim(self, rival: Terminal) -> Claim:
        """As in Lark, a keyword beats a pattern by priority, and one string also wins a tie."""
        lead = rival.definition.priority - self.terminal.definition.priority
        wins = lead > 0 or (lead == 0 and rival.text is not None)
        if wins and rival.is_keyword and not self.terminal.is_keyword:
            return Claim.SAME_OR_LONGER
        return Claim.LONGER

    def _matters(self, context: int, rival: Rival) -> bool:
        if not self.reads[context].first & rival[0].first:
            return False
        todo = [Place(self.reads[context], self._beginning(context).rivals | {rival})]
        for place in todo:
            alone = _without_rivals(place)
            if self._allowed_after(place) is not self._allowed_after(alone):
                return True
            first = sum(dfa.first for dfa, claim in place.rivals if claim is not Claim.OWN)
            for _, later in self.steps(
                place._replace(own=self.dfas.starting_with(place.own, first))
            ):
                if later not in todo:
                    todo.append(later)
            if len(todo) > _LONGEST_RIVALRY:
                return True
        return False

    def steps(self, place: Place) -> Iterator[tuple[Symbols, Place]]:
        word, whitespace = self._lexicon.word, self._lexicon.whitespace
        edges = [(s, (target, claim)) for dfa, claim in place.rivals for s, target in dfa.edges]
        for readable, own in place.own.edges:
            kinds = [(readable & kind, None) for kind in (-1, word, whitespace)]
            for symbols, found in split([*kinds, *((s & readable, rival) for s, rival in edges)]):
                rivals = frozenset(filter(None, found))
                asks = own.follow and any(claim is Claim.LONGER_IN_WORD for _, claim in rivals)
                blanks = place.blanks
                if blanks is not None:
                    blanks = blanks + 1 if symbols & whitespace else 0
                    if blanks > limits.WHITESPACE_RUN and own.distance >= place.own.distance:
                        continue
                yield symbols, Place(own, rivals, bool(asks and symbols & word), blanks)

    def _allowed_after(self, place: Place) -> Dfa:
        """The texts that may follow if the terminal ends here."""
        dfas = self.dfas
        allowed = place.own.follow or dfas.nothing
        for rival, claim in place.rivals if place.own.follow else ():
            if claim is Claim.SAME_OR_LONGER and rival.follow:
                return dfas.nothing
            if claim is Claim.LONGER_IN_WORD:
                rival = dfas.starting_with(rival, self._lexicon.word if place.in_word else 0)
            allowed = dfas.restrict(allowed, dfas.unextended(rival))
        return allowed

    def ending(self, place: Place) -> tuple[bool, State | None]:
        allowed = self._allowed_after(place)
        if allowed is self.dfas.nothing:
            return False, None
        return True, self._lexicon.guards.guard(allowed)

    def bytes_left(self, place: Place) -> int:
        return place.own.distance or int(self._allowed_after(place) is self.dfas.nothing)

    def likeness(self, key: Hashable, horizon: int) -> Likeness | None:
        if not isinstance(key, Place):
            return None
        if key.blanks is not None:
            room = max(limits.WHITESPACE_RUN - key.blanks, 0)
            return Likeness(self.state(key._replace(blanks=None)), room if room < horizon else None)
        alone = _without_rivals(key)
        return None if alone == key else Likeness(self.state(alone), returns_differ=True)

    def forget(self) -> None:
        super().forget()
        self._entries = {}


def _without_rivals(place: Place) -> Place:
    return Place(place.own, frozenset(rival for rival in place.rivals if rival[1] is Claim.OWN))

"""The rule that reads one terminal, with an eye on the rivals that may match more of the text."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from enum import Enum, auto
from functools import cached_property, reduce
from itertools import product
from operator import or_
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


_HEAD_LENGTH = 4
# A rival that is still running after this many steps is kept without further proof.
_LONGEST_RIVALRY = 2_000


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
        if not (self.role is Role.IGNORED and self.longest):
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
            if any(dfa.first & stoppers for dfa in other.reads) and not other.swallows(self)
        ]
        return [self._lexicon.text_end, *readers]

    def swallows(self, other: Lexeme) -> bool:
        """Whether all of another's texts are this one's too, as with comments in a newline."""
        pairs = zip(other.reads, self.longest or self.reads, strict=True)
        return self.contends and all(self.dfas.restrict(a, b) is a for a, b in pairs)

    @cached_property
    def _rivals(self) -> list[tuple[Lexeme, Pattern, Claim]]:
        """Only those that can make a difference, so that few places are told apart."""
        others = self._lexicon.contenders if self.contends else []
        for index, symbols in enumerate(self._head):
            others = [o for o in others if index >= len(o._head) or o._head[index] & symbols]
        return [
            (other, other.longest, claim)
            for other in others
            if other.longest and other.terminal is not self.terminal
            for claim in (self._claim(other.terminal), Claim.LONGER_IN_WORD)
            if self._matters(other.longest, claim)
        ]

    @cached_property
    def _head(self) -> list[Symbols]:
        """What its first characters can be, up to where it may end: a quick sieve for rivals."""
        head: list[Symbols] = []
        level = set(self.longest or self.reads)
        while len(head) < _HEAD_LENGTH and not any(dfa.follow for dfa in level):
            head.append(reduce(or_, (dfa.first for dfa in level)))
            level = {target for dfa in level for _, target in dfa.edges}
        return head

    def _claim(self, rival: Terminal) -> Claim:
        """As in Lark, a keyword beats a pattern by priority, and one string also wins a tie."""
        lead = rival.definition.priority - self.terminal.definition.priority
        wins = lead > 0 or (lead == 0 and rival.text is not None)
        if wins and rival.is_keyword and not self.terminal.is_keyword:
            return Claim.SAME_OR_LONGER
        return Claim.LONGER

    def _matters(self, pattern: Pattern, claim: Claim) -> bool:
        """Whether a rival can forbid an ending that this terminal's own longer matches allow."""
        todo = list(zip(self.reads, self.longest or self.reads, pattern, strict=True))
        seen = set(todo)
        for own, itself, rival in todo:
            allowed = self._against(own.follow or self.dfas.nothing, (itself, Claim.OWN), True)
            if self._against(allowed, (rival, claim), True) is not allowed:
                return True
            if len(todo) > _LONGEST_RIVALRY:
                return True
            for (first, a), (second, c) in product(own.edges, rival.edges):
                for third, b in itself.edges if first & second else ():
                    if first & second & third and (a, b, c) not in seen:
                        seen.add((a, b, c))
                        todo.append((a, b, c))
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
        allowed = place.own.follow or self.dfas.nothing
        # Its own longer matches come first, as they usually leave the others nothing to add.
        for rival in sorted(place.rivals, key=lambda rival: rival[1] is not Claim.OWN):
            allowed = self._against(allowed, rival, place.in_word)
        return allowed

    def _against(self, allowed: Dfa, rival: Rival, in_word: bool) -> Dfa:
        dfas, (dfa, claim) = self.dfas, rival
        if claim is Claim.SAME_OR_LONGER and dfa.follow:
            return dfas.nothing
        if claim is Claim.LONGER_IN_WORD:
            dfa = dfas.starting_with(dfa, self._lexicon.word if in_word else 0)
        return (
            dfas.restrict(allowed, dfas.unextended(dfa)) if dfa.first & allowed.first else allowed
        )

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
        alone = Place(key.own, frozenset(rival for rival in key.rivals if rival[1] is Claim.OWN))
        return None if alone == key else Likeness(self.state(alone), returns_differ=True)

    def forget(self) -> None:
        super().forget()
        self._entries = {}

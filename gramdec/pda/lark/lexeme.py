"""The rule that reads one terminal. Its rivals depend on what else is expected where it starts."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, reduce
from itertools import product
from operator import or_
from typing import Any

from gramdec.fuel import burn
from gramdec.pda.lark.guards import unextended
from gramdec.pda.lark.places import Claim, Place, PlaceRule, despite, shorthand_class
from gramdec.pda.rule import Likeness, Rule, State
from gramdec.regular import languages, lengths
from gramdec.regular.alphabet import NO_CHARACTER, CharClass
from gramdec.regular.languages import ALL, NONE, Language
from gramdec.regular.minimal import minimal
from gramdec.syntax.lark import Terminal

# A terminal's open language in each context: after each kind of character that lookbehinds see.
ByContext = tuple[Language, ...]

_FIRST_CHARACTERS = 4
# A rival that is still running after this many steps is kept without further proof.
_MOST_RIVAL_STEPS = 2_000
# An ignored terminal with more states than this is not looked into.
MOST_EXAMINED = 2_000


class Role(Enum):
    """Runs of whitespace are bounded in all but plain terminals."""

    PLAIN = auto()
    NEWLINE = auto()
    IGNORED = auto()
    BLANK = auto()
    INDENTATION = auto()


@dataclass
class Lexing:
    """What the lexemes of one grammar know of it and of each other.

    A mark is a rule that reads nothing. A lexeme learns its place from those that are called.
    """

    no_indent: Rule[Any]  # The mark that no more indentation may follow.
    text_end: Rule[Any]  # The mark that the text may end.
    context_marks: list[Rule[Any]]  # For each context but the first.
    ignores_whitespace: bool
    indentation: CharClass
    no_gap: Rule[Any] | None = None  # The mark that no ignored text may follow.
    has_lazy: bool = False
    lexemes: list[Lexeme] = field(default_factory=list)

    @cached_property
    def with_rivals(self) -> list[Lexeme]:
        return [lexeme for lexeme in self.lexemes if lexeme.has_rivals]


class Lexeme(PlaceRule):
    """One terminal in one role."""

    def __init__(
        self,
        lexing: Lexing,
        terminal: Terminal,
        role: Role,
        reads: ByContext,
        longest: ByContext | None,
    ) -> None:
        """It reads a text of `reads`, and may not end where `longest` has a longer match."""
        self.terminal = terminal
        self.role = role
        self.reads = reads
        self.longest = longest
        self._no_gap = None if role is Role.PLAIN else lexing.no_gap
        self.contextual = bool(
            lexing.ignores_whitespace or lexing.indentation or lexing.context_marks
        ) or bool(self._no_gap or lexing.has_lazy)
        self._lexing = lexing
        self._entries: dict[Hashable, State] = {}
        _, easiest = min(
            (size, n) for n, one in enumerate(reads) if (size := lengths.fewest_bytes(one))
        )
        super().__init__(self._beginning(easiest), terminal.name)

    @property
    def has_rivals(self) -> bool:
        """Whether it has rivals and is one."""
        return self._lexing.ignores_whitespace and self.role not in (Role.BLANK, Role.INDENTATION)

    def entry(self, expected: Collection[Rule[Any]]) -> State:
        key = tuple([rule for rule in self._relevant_rules if rule in expected])
        return self._entries.get(key) or self._entries.setdefault(key, self._enter(key))

    def first_bytes(self) -> Collection[int]:
        starts = [self.state(self._beginning(context)) for context in range(len(self.reads))]
        return {byte for start in starts for byte in (start.moves or start.expand()).edges}

    def _enter(self, expected: Collection[Rule[Any]]) -> State:
        lexing = self._lexing
        context = next((n for n, m in enumerate(lexing.context_marks, 1) if m in expected), 0)
        own = self.reads[context]
        if lexing.no_indent in expected:
            own = languages.beginning_with(own, ~lexing.indentation)
        if self._needed_next and not any(rule in expected for rule in self._needed_next):
            own = NONE
        if self._no_gap in expected:
            own = NONE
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
    def _relevant_rules(self) -> list[Rule[Any]]:
        """The rules whose being expected changes where this one starts."""
        lexing = self._lexing
        rules: list[Rule[Any]] = [r for r, _, c in self._rivals if c is not Claim.LONGER_IN_WORD]
        indents = any(one.first & lexing.indentation for one in self.reads)
        if indents and self.role is not Role.INDENTATION:
            rules.append(lexing.no_indent)
        if self._no_gap:
            rules.append(self._no_gap)
        return [*rules, *lexing.context_marks, *self._needed_next]

    @cached_property
    def _needed_next(self) -> list[Rule[Any]]:
        """A line comment must not begin where nothing can read its newline: it could never end."""
        if not (self.role is Role.IGNORED and self.longest):
            return []
        states = [s for one in self.longest for s in languages.reachable(one, MOST_EXAMINED)]
        if len(states) > MOST_EXAMINED:
            return []
        stoppers = reduce(or_, (unextended(ALL, s).first for s in states if s.final), NO_CHARACTER)
        if stoppers & shorthand_class(r"\w"):
            return []
        readers = [
            other
            for other in self._lexing.lexemes
            if any(one.first & stoppers for one in other.reads) and not other.includes(self)
        ]
        return [self._lexing.text_end, *readers]

    def includes(self, other: Lexeme) -> bool:
        """Whether all of another's texts are this one's too, as with comments in a newline."""
        pairs = zip(other.reads, self.longest or self.reads, strict=True)
        return self.has_rivals and all(
            (a is NONE or a.first & b.first) and lengths.is_subset(a, b) for a, b in pairs
        )

    @cached_property
    def _rivals(self) -> list[tuple[Lexeme, ByContext, Claim]]:
        """Only those that can make a difference, so that few places are told apart."""
        others = self._lexing.with_rivals if self.has_rivals else []
        burn(len(others))
        for index, chars in enumerate(self._first_characters):
            others = [
                o
                for o in others
                if index >= len(o._first_characters) or o._first_characters[index].meets(chars)
            ]
        return self._lazy_rivals() + [
            (other, other.longest, claim)
            for other in others
            if other.longest and other.terminal is not self.terminal
            for claim in (self._claim(other.terminal), Claim.LONGER_IN_WORD)
            if self._matters(other.longest, claim)
        ]

    def _lazy_rivals(self) -> list[tuple[Lexeme, ByContext, Claim]]:
        others = self._lexing.lexemes if self._lexing.has_lazy and self.role is Role.PLAIN else []
        burn(len(others))
        return [
            (other, other.reads, Claim.ALSO_LAZY if self.terminal.is_lazy else Claim.LAZY)
            for other in others
            if other.terminal.is_lazy and other.terminal is not self.terminal
            if any(a.first.meets(b.first) for a, b in zip(self.reads, other.reads, strict=True))
        ]

    @cached_property
    def _first_characters(self) -> list[CharClass]:
        """What its first characters can be, up to where it may end: a quick sieve for rivals."""
        head: list[CharClass] = []
        level = set(self.longest or self.reads)
        while level and len(head) < _FIRST_CHARACTERS and not any(one.final for one in level):
            head.append(reduce(or_, (one.first for one in level)))
            level = {rest for one in level for _, rest in one.branches}
        return head

    def _claim(self, rival: Terminal) -> Claim:
        """As in Lark, a keyword beats a pattern by priority, and one string also wins a tie."""
        lead = rival.definition.priority - self.terminal.definition.priority
        wins = lead > 0 or (lead == 0 and rival.text is not None)
        if wins and rival.is_keyword and not self.terminal.is_keyword:
            return Claim.SAME_OR_LONGER
        return Claim.LONGER

    def _matters(self, pattern: ByContext, claim: Claim) -> bool:
        """Whether a rival can forbid an ending that this terminal's own longer matches allow."""
        todo = list(zip(self.reads, self.longest or self.reads, pattern, strict=True))
        seen = set(todo)
        for own, itself, rival in todo:
            if own.final:
                allowed = despite(minimal(own.follow), (itself, Claim.OWN), True)
                if despite(allowed, (rival, claim), True) is not allowed:
                    return True
            if len(todo) > _MOST_RIVAL_STEPS:
                return True
            burn(5 + len(own.branches) * len(rival.branches))
            for (first, a), (second, c) in product(own.branches, rival.branches):
                for third, b in itself.branches if first.meets(second) else ():
                    if (a, b, c) not in seen and third.meets(first & second):
                        seen.add((a, b, c))
                        todo.append((a, b, c))
        return False

    def likeness(self, key: Hashable, horizon: int) -> Likeness | None:
        # A string's own table is quicker to make than to borrow.
        return super().likeness(key, horizon) if self.terminal.text is None else None

    def forget(self) -> None:
        super().forget()
        self._entries = {}

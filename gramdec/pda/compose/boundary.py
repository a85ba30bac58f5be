"""Where text of one lexing ends inside another."""

from collections import defaultdict
from functools import cache
from typing import Any

from gramdec.cache import Cache
from gramdec.pda.rule import Moves, Rule, State
from gramdec.pda.trees.expression import lexical_rule
from gramdec.syntax import charset, tree

# The last byte of any character beyond ASCII is taken for that of a letter.
_WORD_ENDS = frozenset(b for b in range(0xC0) if b >= 0x80 or chr(b).isalnum() or chr(b) == "_")
_MOST_STATES = 3_000


class BoundaryRule(Rule[bool]):
    """Calls a rule of another lexing, and so marks its end. A state is whether it has returned.

    The parser looks at what follows that end apart from all other parses. If it `ends_guards`,
    those that were watching take it for the end of the text. `guard` begins to watch there.
    """

    def __init__(
        self,
        inner: Rule[Any],
        cache: Cache,
        *,
        ends_guards: bool = False,
        guard: State | None = None,
    ) -> None:
        super().__init__(False, cache)
        self._inner = inner
        self.ends_guards = ends_guards
        self.guard = guard

    def expand(self, key: bool) -> Moves:
        return Moves({}, final=True) if key else Moves({}, [(self._inner, self.state(True))])

    def distance(self, key: bool) -> int:
        return 0 if key else self._inner.min_length


@cache
def word_guard() -> State:
    """It objects to a word character."""
    return lexical_rule(tree.chars(charset.matching(r"\w", False))).start


def may_end_in_word(rule: Rule[Any]) -> bool:
    """Whether a text of the rule can end in a word character. True if that is too hard to tell."""
    rules, budget = [rule], _MOST_STATES
    for rule in rules:
        states, seen = [rule.start], {rule.start}
        ending, after_word = [], set[State]()
        # For each state, the calls that resume in it and the states that make them.
        resuming = defaultdict(list)
        for state in states:
            if (budget := budget - 1) < 0:
                return True
            edges, calls, final, _ = state.moves or state.expand()
            after_word.update(edges[byte] for byte in _WORD_ENDS & edges.keys())
            if final:
                if state in after_word:
                    return True
                ending.append(state)
            for callee, resume in calls:
                resuming[resume].append((callee, state))
            following = dict.fromkeys([*edges.values(), *(resume for _, resume in calls)])
            states += [target for target in following if target not in seen]
            seen.update(following)
        for state in ending:
            if state in after_word:
                return True
            for callee, caller in resuming.pop(state, ()):
                rules += [] if callee in rules else [callee]
                ending += [caller] if callee.nullable else []
    return False

"""A recogniser that a user wrote as a step function, as a rule like any other.

It cannot say whether a state can still finish, so it alone can lead into a dead end.
"""

from collections.abc import Callable, Hashable
from typing import Any

from gramdec.errors import GrammarError
from gramdec.pda.cache import Cache
from gramdec.pda.rule import Moves, Rule


class HandwrittenRule(Rule[Hashable]):
    lexical = True

    def __init__(
        self,
        start: Hashable,
        step: Callable[[Any, int], Hashable | None],
        accepting: Callable[[Any], bool],
        cache: Cache,
    ) -> None:
        super().__init__(_hashable(start), cache, "automaton")
        self._step = step
        self._accepting = accepting

    def expand(self, key: Hashable) -> Moves:
        targets = ((byte, self._step(key, byte)) for byte in range(256))
        edges = {byte: self.state(_hashable(to)) for byte, to in targets if to is not None}
        return Moves(edges, final=bool(self._accepting(key)))

    def distance(self, key: Hashable) -> int:
        return 0 if self._accepting(key) else 1


def _hashable(state: Hashable) -> Hashable:
    try:
        hash(state)
    except TypeError as error:
        raise GrammarError(f"an automaton's states must be hashable: {error}") from None
    return state

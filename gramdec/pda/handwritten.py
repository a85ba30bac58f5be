"""A recogniser that a user wrote as a step function, as a rule like any other.

It cannot say whether a state can still finish, so it alone can lead into a dead end.
"""

import reprlib
from collections.abc import Callable, Hashable
from typing import Any

from gramdec.cache import Cache
from gramdec.errors import GrammarError
from gramdec.pda.rule import Moves, Rule


class HandwrittenRule(Rule[Hashable]):
    lexical = True
    reads_any_byte = True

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

    def step(self, key: Hashable, byte: int) -> Hashable | None:
        try:
            target = self._step(key, byte)
        except Exception as error:
            raise _failure(f"step({reprlib.repr(key)}, {byte})", error) from error
        return _hashable(target)

    def expand(self, key: Hashable) -> Moves:
        targets = ((byte, self.step(key, byte)) for byte in range(256))
        edges = {byte: self.state(target) for byte, target in targets if target is not None}
        return Moves(edges, final=self.distance(key) == 0)

    def distance(self, key: Hashable) -> int:
        try:
            return 0 if self._accepting(key) else 1
        except Exception as error:
            raise _failure(f"accepting({reprlib.repr(key)})", error) from error


def _failure(call: str, error: Exception) -> GrammarError:
    return GrammarError(f"the automaton's {call} raised {type(error).__name__}: {error}")


def _hashable(state: Hashable) -> Hashable:
    try:
        hash(state)
    except TypeError as error:
        raise GrammarError(f"an automaton's states must be hashable: {error}") from None
    return state

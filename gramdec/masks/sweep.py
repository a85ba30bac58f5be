"""The wide path: push many tokens through a lexical rule at once, a byte position at a time."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
from numpy.typing import NDArray

from gramdec.masks.trie import END_OF_TOKEN, Offsets, Spelling
from gramdec.pda.rule import State

_ROW = END_OF_TOKEN + 1
_REFUSED, _UNBUILT = 0, -1

Rows = NDArray[np.int32]


class Matrix:
    """A rule's transitions as an array, with rows only for the states that tokens have reached.

    A state's number is the offset of its row, so that one addition finds a transition.
    """

    def __init__(self) -> None:
        self.states: dict[int, State] = {}
        self._numbers: dict[State, int] = {}
        self._cells: Rows = np.full(8 * _ROW, _UNBUILT, np.int32)
        self._final = np.zeros(8 * _ROW, np.bool_)

    @property
    def size(self) -> int:
        return self._cells.nbytes + self._final.nbytes

    def _number(self, state: State) -> int:
        number = self._numbers.get(state)
        if number is None:
            number = self._numbers[state] = (len(self._numbers) + 1) * _ROW
            self.states[number] = state
            if number == len(self._cells):
                self._cells = np.append(self._cells, np.full(number, _UNBUILT, np.int32))
                self._final = np.append(self._final, np.zeros(number, np.bool_))
        return number

    def _build(self, number: int) -> None:
        state = self.states[number]
        moves = state.moves or state.expand()
        numbers = {target: self._number(target) for target in set(moves.edges.values())}
        row = [_REFUSED] * _ROW
        for byte, target in moves.edges.items():
            row[byte] = numbers[target]
        self._cells[number : number + _ROW] = row
        self._final[number] = moves.final

    def run(
        self, spelling: Spelling, offsets: Offsets, state: State
    ) -> Iterator[tuple[Offsets, Rows, NDArray[np.bool_], NDArray[np.bool_]]]:
        """After 0, 1, 2... bytes: who is left, in which state, who has ended, who may return."""
        current = np.full(len(offsets), self._number(state), np.int32)
        while len(offsets):
            symbols = spelling.symbols.take(offsets)
            following = self._cells.take(current + symbols)
            if following.min() == _UNBUILT:
                rows = np.bincount(current[following == _UNBUILT] // _ROW).nonzero()[0]
                for row in rows.tolist():
                    self._build(row * _ROW)
                following = self._cells.take(current + symbols)
            yield offsets, current, symbols == END_OF_TOKEN, self._final.take(current)
            alive = following.nonzero()[0]
            offsets, current = offsets.take(alive) + 1, following.take(alive)


def probe(
    spelling: Spelling,
    offsets: Offsets,
    start: Hashable,
    step: Callable[[Hashable, int], Hashable | None],
) -> NDArray[np.int32]:
    """The tokens that a step function reads to their end.

    It is asked only about bytes that tokens hold, and no state outlives its byte position: with a
    new state for every prefix, a Matrix would have a row for each node of the trie.
    """
    ended, keys = [offsets[:0]], [start]
    current = np.zeros(len(offsets), np.intp)
    while len(offsets):
        cells, inverse = np.unique(current + spelling.symbols.take(offsets), return_inverse=True)
        numbers: dict[Hashable, int] = {}
        targets = (step(keys[cell // _ROW], cell % _ROW) for cell in cells.tolist())
        rows = [-1 if key is None else numbers.setdefault(key, len(numbers)) for key in targets]
        following = np.array(rows).take(inverse)
        is_last = spelling.symbols.take(offsets + 1) == END_OF_TOKEN
        ended.append(offsets[(following >= 0) & is_last])
        alive = (following >= 0) & ~is_last
        offsets, current, keys = offsets[alive] + 1, following[alive] * _ROW, list(numbers)
    return spelling.owners.take(np.concatenate(ended))

"""The wide path: push many tokens through a lexical rule at once, a byte position at a time."""

import threading
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gramdec.fuel import burn
from gramdec.masks.trie import END_OF_TOKEN, Offsets, Spelling
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.rule import State

_ROW = END_OF_TOKEN + 1
# A cell holds one of these, or the offset of a state's row.
_UNBUILT, _ENDED, _REFUSED = -2, -1, 0
# For so few tokens, finishing each in a loop is faster than more rounds of numpy.
_FEW_TOKENS = 24

Cells = NDArray[np.int32]

_sweeping = threading.Lock()


class _Matrix:
    """A rule's transitions as an array, with rows only for the states that tokens have reached."""

    def __init__(self) -> None:
        self.states: dict[int, State] = {}
        self._numbers: dict[State, int] = {}
        self.cells: Cells = np.full(4 * _ROW, _UNBUILT, np.int32)
        # For each cell, whether its row's state is final.
        self.final = np.zeros(4 * _ROW, np.bool_)

    def number(self, state: State) -> int:
        number = self._numbers.get(state)
        if number is None:
            number = self._numbers[state] = (len(self._numbers) + 1) * _ROW
            self.states[number] = state
            if number == len(self.cells):
                self.cells = np.append(self.cells, np.full(number, _UNBUILT, np.int32))
                self.final = np.append(self.final, np.zeros(number, np.bool_))
        return number

    def build(self, number: int) -> None:
        state = self.states[number]
        edges, _, final, _ = state.moves or state.expand()
        numbers = {target: self.number(target) for target in set(edges.values())}
        row = self.cells[number : number + _ROW]
        row[:] = _REFUSED
        row[END_OF_TOKEN] = _ENDED
        row[np.frombuffer(bytes(edges), np.uint8)] = list(map(numbers.__getitem__, edges.values()))
        self.final[number] = final


@dataclass(frozen=True)
class Outcome:
    """Offsets where tokens ended; and where, in which state and how deep they met a final state."""

    ended: Offsets
    _finals: list[tuple[Offsets, Cells, int]]
    _spelling: Spelling
    _states: dict[int, State]

    def origins_of_finals(self) -> Offsets:
        return np.concatenate([self.ended[:0], *(at - depth for at, _, depth in self._finals)])

    def rests_by_guard(self) -> dict[State | None, Offsets]:
        """What is left of the tokens that may return after at least a byte."""
        later = [(at, numbers) for at, numbers, depth in self._finals if depth]
        if not later:
            return {}
        rests, numbers = map(np.concatenate, zip(*later, strict=True))
        groups = defaultdict(list)
        for row in np.bincount(numbers // _ROW).nonzero()[0].tolist():
            state = self._states[row * _ROW]
            groups[(state.moves or state.expand()).guard].append(row * _ROW)
        goes_on = self._spelling.symbols.take(rests) != END_OF_TOKEN
        if len(groups) == 1:
            return dict.fromkeys(groups, rests[goes_on])
        return {guard: rests[goes_on & np.isin(numbers, rows)] for guard, rows in groups.items()}


def run(spelling: Spelling, offsets: Offsets, state: State) -> Outcome:
    with _sweeping:
        rule = state.rule
        matrix: _Matrix = rule.cache.derived.get(rule) or _Matrix()
        rule.cache.derived[rule] = matrix
        rows_before = len(matrix.states)
        ended, finals, depth = [offsets[:0]], [], 0
        current = np.full(len(offsets), matrix.number(state), np.int32)
        while len(offsets) > _FEW_TOKENS:
            burn(20 + len(offsets) // 50)
            cells = current + spelling.symbols.take(offsets)
            following = matrix.cells.take(cells)
            if following.min() == _UNBUILT:
                for row in (
                    np.bincount(current[following == _UNBUILT] // _ROW).nonzero()[0].tolist()
                ):
                    matrix.build(row * _ROW)
                following = matrix.cells.take(cells)
            if len(returning := matrix.final.take(current).nonzero()[0]):
                finals.append((offsets.take(returning), current.take(returning), depth))
            ended.append(offsets.take((following == _ENDED).nonzero()[0]))
            alive = (following > _REFUSED).nonzero()[0]
            offsets, current, depth = offsets.take(alive) + 1, following.take(alive), depth + 1
        last_ended, last_finals = _finish(spelling, matrix, offsets, current, depth)
        rule.cache.charge(rule, 10 * _ROW * (len(matrix.states) - rows_before))
    return Outcome(
        np.concatenate([*ended, last_ended]), finals + last_finals, spelling, matrix.states
    )


def _finish(
    spelling: Spelling, matrix: _Matrix, offsets: Offsets, current: Cells, depth: int
) -> tuple[Offsets, list[tuple[Offsets, Cells, int]]]:
    ended: list[int] = []
    finals: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for start, number in zip(offsets.tolist(), current.tolist(), strict=True):
        state: State | None = matrix.states[number]
        offset = start
        while state:
            edges, _, final, _ = state.moves or state.expand()
            if final:
                finals[depth + offset - start].append((offset, matrix.number(state)))
            if (symbol := spelling.symbols.item(offset)) == END_OF_TOKEN:
                ended.append(offset)
            state, offset = edges.get(symbol), offset + 1
    arrays = {deep: np.array(pairs, np.intp) for deep, pairs in finals.items()}
    return np.array(ended, np.intp), [
        (a[:, 0], a[:, 1].astype(np.int32), d) for d, a in arrays.items()
    ]


def probe(
    spelling: Spelling, offsets: Offsets, start: Hashable, rule: HandwrittenRule
) -> tuple[NDArray[np.int32], Offsets]:
    """The tokens that a step function reads to their end, and the rests of those that run past it.

    It is asked only about bytes that tokens hold, and no state outlives its byte position: with a
    new state for every prefix, a Matrix would have a row for each node of the trie.
    """
    ended, rests, keys, step = [offsets[:0]], [offsets[:0]], [start], rule.step
    current = np.zeros(len(offsets), np.intp)
    while len(offsets):
        cells, inverse = np.unique(current + spelling.symbols.take(offsets), return_inverse=True)
        burn(len(cells))
        numbers: dict[Hashable, int] = {}
        targets = (step(keys[cell // _ROW], cell % _ROW) for cell in cells.tolist())
        rows = [-1 if key is None else numbers.setdefault(key, len(numbers)) for key in targets]
        following = np.array(rows).take(inverse)
        is_last = spelling.symbols.take(offsets + 1) == END_OF_TOKEN
        ended.append(offsets[(following >= 0) & is_last])
        alive = (following >= 0) & ~is_last
        offsets, current, keys = offsets[alive] + 1, following[alive] * _ROW, list(numbers)
        accepting = np.array([rule.distance(key) == 0 for key in keys], np.bool_)
        rests.append(offsets[accepting.take(current // _ROW)])
    return spelling.owners.take(np.concatenate(ended)), np.concatenate(rests)

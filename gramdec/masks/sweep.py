"""The wide path: push many tokens through a lexical rule at once, a byte position at a time."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from gramdec.fuel import burn
from gramdec.masks.lookalikes import KINDS, Lookalikes
from gramdec.masks.trie import END_OF_TOKEN, Offsets, Spelling
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.rule import State

_ROW = END_OF_TOKEN + 1
# A cell holds the offset of a row, or _UNBUILT. The first two rows lead only to themselves.
_UNBUILT, _REFUSED, _TAKEN = -1, 0, _ROW
# For a group of tokens: that they fare differently, or may return before they end.
_UNSETTLED = 1
_FEW_GROUPS = 150
# For so few tokens, finishing each in a loop is faster than more rounds of numpy.
_FEW_TOKENS = 24
_BYTES_A_ROW = 26 * _ROW  # With the room that doubling leaves.

Cells = NDArray[np.intp]
# The rests of tokens that run past a return, by the guard that they have yet to pass.
Returns = dict[State | None, list[Offsets]]

_sweeping = threading.Lock()


class _Matrix:
    """A rule's transitions as an array, with rows only for the states that tokens have reached.

    A token is taken if it ends inside the rule or, if the rule `is_guard`, once it is objected to.
    """

    def __init__(self, is_guard: bool) -> None:
        self.is_guard = is_guard
        self.states: dict[int, State] = {}
        self._numbers: dict[State, int] = {}
        self.cells: Cells = np.repeat(np.array([_REFUSED, _TAKEN, *[_UNBUILT] * 6], np.intp), _ROW)
        # For each cell, whether its state may return before its byte.
        self.returns = np.zeros(len(self.cells), np.bool_)
        # The same cells for kinds of bytes.
        self.by_kind = self.cells.copy()

    def number(self, state: State) -> int:
        number = self._numbers.get(state)
        if number is None:
            if self.is_guard and (state.moves or state.expand()).final:
                return _TAKEN
            number = self._numbers[state] = (len(self._numbers) + 2) * _ROW
            self.states[number] = state
            if number == len(self.cells):
                self.cells = np.append(self.cells, np.full(number, _UNBUILT, np.intp))
                self.by_kind = np.append(self.by_kind, np.full(number, _UNBUILT, np.intp))
                self.returns = np.append(self.returns, np.zeros(number, np.bool_))
        return number

    def build(self, number: int) -> None:
        state = self.states[number]
        edges, _, final, guard = state.moves or state.expand()
        numbers = {target: self.number(target) for target in set(edges.values())}
        row = self.cells[number : number + _ROW]
        row[:] = _REFUSED
        row[END_OF_TOKEN] = _REFUSED if self.is_guard else _TAKEN
        row[np.frombuffer(bytes(edges), np.uint8)] = list(map(numbers.__getitem__, edges.values()))
        if final:
            self.returns[number : number + END_OF_TOKEN] = _may_follow(guard)

    def build_by_kind(self, number: int) -> None:
        if self.cells[number] == _UNBUILT:
            self.build(number)
        row = slice(number, number + _ROW)
        by_byte = np.where(self.returns[row], _UNSETTLED, self.cells[row])
        self.by_kind[row], targets = by_byte, by_byte.tolist()
        for name, members in KINDS:
            if len(set(targets[members])) > 1:
                self.by_kind[number + name] = _UNSETTLED


def _matrix(state: State, is_guard: bool) -> _Matrix:
    derived = state.rule.cache.derived
    matrix: _Matrix = derived.get((state.rule, is_guard)) or _Matrix(is_guard)
    derived[state.rule, is_guard] = matrix
    return matrix


def _may_follow(guard: State | None) -> NDArray[np.bool_]:
    """For each byte, whether the guard does not object to it at once."""
    flags = np.ones(END_OF_TOKEN, np.bool_)
    edges = (guard.moves or guard.expand()).edges if guard else {}
    flags[[byte for byte, to in edges.items() if (to.moves or to.expand()).final]] = False
    return flags


def run(spelling: Spelling, offsets: Offsets, state: State) -> tuple[Offsets, Returns]:
    """The offsets whose tokens end inside the rule, and the returns after at least a byte."""
    return _sweep(spelling, offsets, state, is_guard=False)


def settle(
    lookalikes: Lookalikes, rests: Offsets | None, state: State, is_guard: bool = False
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each rest, or else each token: whether it is taken, and whether that is unsettled."""
    symbols = lookalikes.symbols
    offsets, members = (
        (lookalikes.starts, lookalikes.groups) if rests is None else lookalikes.of_rests(rests)
    )
    with _sweeping:
        matrix = _matrix(state, is_guard)
        rows_before = len(matrix.states)
        current = np.full(len(offsets), matrix.number(state), np.intp)
        outcomes, groups = np.append(_REFUSED, current), np.arange(1, len(offsets) + 1)
        while len(groups) > _FEW_GROUPS:
            burn(20 + len(groups) // 100)
            cells = current + symbols.take(offsets)
            following = matrix.by_kind.take(cells)
            if following.min() == _UNBUILT:
                for row in _distinct(current[following == _UNBUILT]):
                    matrix.build_by_kind(row)
                following = matrix.by_kind.take(cells)
            outcomes[groups] = following
            alive = (following > _TAKEN).nonzero()[0]
            offsets, current = offsets.take(alive) + 1, following.take(alive)
            groups = groups.take(alive)
        state.rule.cache.charge(state.rule, _BYTES_A_ROW * (len(matrix.states) - rows_before))
    is_taken = outcomes == _TAKEN
    is_unsettled = ~is_taken & (outcomes != _REFUSED)
    return is_taken.take(members), is_unsettled.take(members)


def objected(spelling: Spelling, offsets: Offsets, guard: State) -> NDArray[np.bool_]:
    """For each rest, whether it takes a guard to a final state."""
    if len(offsets) <= _FEW_TOKENS:
        return np.array([_objects(spelling, at, guard) for at in offsets.tolist()], np.bool_)
    flags = np.zeros(len(spelling.symbols), np.bool_)
    flags[_sweep(spelling, offsets, guard, is_guard=True)[0]] = True
    return flags.take(offsets)


def _objects(spelling: Spelling, offset: int, guard: State | None) -> bool:
    while guard:
        moves = guard.moves or guard.expand()
        if moves.final:
            return True
        guard, offset = moves.edges.get(spelling.symbols.item(offset)), offset + 1
    return False


def _sweep(
    spelling: Spelling, offsets: Offsets, state: State, is_guard: bool
) -> tuple[Offsets, Returns]:
    rule, symbols = state.rule, spelling.symbols
    with _sweeping:
        matrix = _matrix(state, is_guard)
        rows_before = len(matrix.states)
        taken, rests, rows, depth = [offsets[:0]], [], [], 0
        current = np.full(len(offsets), matrix.number(state), np.intp)
        while len(offsets) > _FEW_TOKENS:
            burn(20 + len(offsets) // 100)
            cells = current + symbols[depth:].take(offsets, mode="clip")
            following = matrix.cells.take(cells)
            if following.min() == _UNBUILT:
                for row in _distinct(current[following == _UNBUILT]):
                    matrix.build(row)
                following = matrix.cells.take(cells)
            if depth and len(returning := matrix.returns.take(cells).nonzero()[0]):
                rests.append(offsets.take(returning) + depth)
                rows.append(current.take(returning))
            current, depth = following, depth + 1
            # Setting the settled tokens aside costs more than a round, so they wait in their rows.
            if 2 * np.count_nonzero(is_alive := current > _TAKEN) < len(offsets):
                taken.append(offsets.take((current == _TAKEN).nonzero()[0]))
                alive = is_alive.nonzero()[0]
                offsets, current = offsets.take(alive), current.take(alive)
        rule.cache.charge(rule, _BYTES_A_ROW * (len(matrix.states) - rows_before))
    states = [matrix.states[row] for row in current.tolist()]
    ends = zip(offsets.tolist(), states, strict=True)
    if is_guard:
        last = [offset for offset, guard in ends if _objects(spelling, offset + depth, guard)]
        return np.concatenate([*taken, np.array(last, np.intp)]), {}
    returns = _by_guard(matrix, np.concatenate(rests), np.concatenate(rows)) if rests else {}
    return np.concatenate([*taken, _finish(spelling, ends, depth, returns)]), returns


def _distinct(rows: Cells) -> list[int]:
    return [row * _ROW for row in np.bincount(rows // _ROW).nonzero()[0].tolist()]


def _by_guard(matrix: _Matrix, rests: Offsets, rows: Cells) -> Returns:
    groups = defaultdict(list)
    for row in _distinct(rows):
        state = matrix.states[row]
        groups[(state.moves or state.expand()).guard].append(row)
    if len(groups) == 1:
        return {guard: [rests] for guard in groups}
    return {guard: [rests[np.isin(rows, group)]] for guard, group in groups.items()}


def _finish(
    spelling: Spelling, ends: Iterable[tuple[int, State | None]], depth: int, returns: Returns
) -> Offsets:
    """The last few tokens, each `depth` bytes into the rule. Adds to `returns`."""
    taken: list[int] = []
    rests: dict[State | None, list[int]] = defaultdict(list)
    for start, state in ends:
        offset = start + depth
        while state:
            edges, _, final, guard = state.moves or state.expand()
            if (symbol := spelling.symbols.item(offset)) == END_OF_TOKEN:
                taken.append(start)
            elif final and offset > start:
                rests[guard].append(offset)
            state, offset = edges.get(symbol), offset + 1
    for guard, found in rests.items():
        returns.setdefault(guard, []).append(np.array(found, np.intp))
    return np.array(taken, np.intp)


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

"""The minimal automaton of a small closed language, so that equal languages are one object."""

from functools import lru_cache

from gramdec.fuel import burn
from gramdec.regular import languages
from gramdec.regular.alphabet import ANY_CHARACTER, CharClass, merged
from gramdec.regular.languages import ALL, NONE, Branches, Language

# Whether a state is final, and its branches to other states by their numbers.
_Row = tuple[bool, tuple[tuple[CharClass, int], ...]]

_MOST_STATES = 500


@lru_cache(maxsize=8192)
def minimal(language: Language) -> Language:
    """A language with too many states is left as it is."""
    if language is ALL or language is NONE or isinstance(language, _Table):
        return language
    states = languages.reachable(language, _MOST_STATES)
    if len(states) > _MOST_STATES:
        return language
    # Moore's algorithm. Block 0 is that of the states that lead to no string.
    states.insert(0, NONE)
    blocks, count = {state: int(state.final) for state in states}, 0
    while True:
        burn(10 * len(states))
        rows: dict[_Row, int] = {}
        refined = {state: rows.setdefault(_row(state, blocks), len(rows)) for state in states}
        if len(rows) == count:
            return _from(list(rows), blocks[language]) if blocks[language] else NONE
        blocks, count = refined, len(rows)


def _row(state: Language, blocks: dict[Language, int]) -> _Row:
    targets = merged((chars, blocks[rest]) for chars, rest in state.branches if blocks[rest])
    edges = [(chars, block) for block, chars in targets.items()]
    return state.final, tuple(sorted(edges, key=lambda edge: edge[0].lowest))


def _from(rows: list[_Row] | tuple[_Row, ...], start: int) -> Language:
    """The rows that `start` reaches are numbered as they are met, which makes them canonical."""
    if rows[start] == (True, ((ANY_CHARACTER, start),)):
        return ALL
    order, numbers, table = [start], {start: 0}, []
    for old in order:
        final, edges = rows[old]
        for _, target in edges:
            if numbers.setdefault(target, len(order)) == len(order):
                order.append(target)
        table.append((final, tuple((chars, numbers[target]) for chars, target in edges)))
    burn(3 * len(table))
    return languages.intern(_Table, tuple(table))


class _Table(Language):
    parts: tuple[_Row, ...]

    def __init__(self, parts: tuple[_Row, ...]) -> None:
        super().__init__(parts)
        self.final = parts[0][0]
        self.estimate = int(not self.final)

    def branch(self) -> Branches:
        return [(chars, _from(self.parts, target)) for chars, target in self.parts[0][1]]

"""The positions that a text is likely to pass, likeliest first."""

import heapq
from collections.abc import Iterator
from itertools import count

from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.texts.completion import next_bytes

# What it costs to leave the shortest way: to enter another rule, or for anything else.
_ENTERING, _UNLIKELY = 1, 4
_MOST_COST = 4
_VISIBLE = range(0x21, 0x7F)


def likely_positions(parser: Parser, start: Position) -> Iterator[Position]:
    """A best-first search, which need not end. Each position comes once."""
    serials = count(0, -1)  # Of equal ways the newest, so that a text is followed to its end.
    frontier: list[tuple[int, int, Position, int | None]] = [(0, 0, start, None)]
    seen = {DEAD.parses}
    while frontier:
        cost, _, position, byte = heapq.heappop(frontier)
        position = position if byte is None else parser.step(position, byte)
        if position.parses not in seen:
            seen.add(position.parses)
            yield position
            for extra, following in _ways(parser, position):
                if cost + extra <= _MOST_COST:
                    heapq.heappush(frontier, (cost + extra, next(serials), position, following))


def _ways(parser: Parser, position: Position) -> Iterator[tuple[int, int]]:
    """One byte for each effect, with its cost."""
    guesses = {state.rule.likely_byte(state.key) for state, _, _ in parser.readers(position)}
    guessed = sorted(byte for byte in guesses if byte is not None)
    yield from ((0, byte) for byte in guessed)
    staying = [(s.moves or s.expand()).edges for s, _, _ in position.parses if s.rule.lexical]
    for rank, (_, group) in enumerate(next_bytes(parser, position)):
        byte = group[0]
        is_odd = byte not in _VISIBLE or any(byte in edges for edges in staying)
        if guessed or (rank and is_odd):
            yield _UNLIKELY, byte
        else:
            yield _ENTERING if rank else 0, byte

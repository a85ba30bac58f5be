"""The shortest way from a position to the end of a sentence.

A best-first search over real parser steps, led by the rules' distances. Where those are exact it
walks straight there; where a guard or a hand-written rule spoils them, it tries its way around.
"""

import heapq
import string
from collections import defaultdict
from collections.abc import Callable
from itertools import count

from gramdec import limits
from gramdec.pda.parser import DEAD, Parser, Position
from gramdec.pda.rule import State

_PLAIN = (string.ascii_lowercase + string.digits + string.ascii_uppercase).encode()
_PREFERRED = dict.fromkeys(_PLAIN + b" " + string.punctuation.encode() + b"\n" + bytes(range(256)))
# Among equally short completions, the one that a person would rather read.
RANK = {byte: rank for rank, byte in enumerate(_PREFERRED)}

_Trail = tuple[int, "_Trail"] | None


def next_bytes(parser: Parser, position: Position) -> list[tuple[int, bytes]]:
    """The bytes that may come next, grouped by effect, each group with the distance that it leaves.

    Sorted, so that nothing depends on the order of a set. A guard may still refuse some of them.
    """
    distances: dict[bytes, int] = {}
    for state, frame, _ in parser.readers(position):
        groups: dict[State, list[int]] = defaultdict(list)
        for byte, target in (state.moves or state.expand()).edges.items():
            groups[target].append(byte)
        for target, members in groups.items():
            group = bytes(sorted(members, key=RANK.__getitem__))
            distance = target.distance + frame.distance
            distances[group] = min(distance, distances.get(group, distance))
    return sorted((distance, group) for group, distance in distances.items())


def shortest_completion(
    parser: Parser,
    position: Position,
    *,
    longest: int = limits.COMPLETION_BYTES,
    detours: int = limits.COMPLETION_DETOURS,
    order: Callable[[bytes], tuple[float, bytes]] = lambda group: (RANK[group[0]], group),
) -> bytes | None:
    """None if none was found within the limits. `order` ranks a group and orders its bytes."""
    if position.distance > longest:
        return None
    serials = count()
    frontier: list[tuple[int, int, float, int, Position, bytes, _Trail]] = []
    seen = {position.parses}
    trail: _Trail = None
    length, steps_left = 0, 2 * position.distance + detours
    while not parser.is_complete(position):
        for distance, group in next_bytes(parser, position):
            rank, group = order(group)
            heapq.heappush(
                frontier, (distance, length, rank, next(serials), position, group, trail)
            )
        while position is DEAD or position.parses in seen:
            steps_left -= 1
            if not frontier or steps_left < 0:
                return None
            distance, length, rank, _, origin, group, trail = heapq.heappop(frontier)
            position = parser.step(origin, group[0])
            if position is DEAD or position.distance > distance:
                # A guard objects to this byte; the next of its group may fare better.
                if group[1:]:
                    entry = (distance, length, rank, next(serials), origin, group[1:], trail)
                    heapq.heappush(frontier, entry)
                if position is not DEAD:
                    entry = (
                        position.distance,
                        length,
                        rank,
                        next(serials),
                        origin,
                        group[:1],
                        trail,
                    )
                    heapq.heappush(frontier, entry)
                position = DEAD
        seen.add(position.parses)
        trail, length = (group[0], trail), length + 1
    backwards = bytearray()
    while trail:
        byte, trail = trail
        backwards.append(byte)
    return bytes(backwards[::-1])

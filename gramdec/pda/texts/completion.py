"""The shortest way from a position to the end of a sentence.

A best-first search over real parser steps, led by the rules' distances. Where those are exact it
walks straight there; where a guard or a hand-written rule spoils them, it tries its way around.
"""

import heapq
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from gramdec import limits
from gramdec.fuel import burn
from gramdec.pda.parse.frames import Parse
from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.rule import State

_PLAIN = (string.ascii_lowercase + string.digits + string.ascii_uppercase).encode()
_PREFERRED = dict.fromkeys(_PLAIN + b" " + string.punctuation.encode() + b"\n" + bytes(range(256)))
# Among equally short completions, the one that a person would rather read.
RANK = {byte: rank for rank, byte in enumerate(_PREFERRED)}

_Trail = tuple[int, "_Trail"] | None


def ways_on(readers: Iterable[Parse]) -> Iterator[tuple[int, bytes, State]]:
    """For each parse and each state that it can go to: the distance left, the bytes, the state."""
    groups: dict[State, list[tuple[bytes, State]]] = {}
    for state, frame, _ in readers:
        if state not in groups:
            edges = (state.moves or state.expand()).edges
            burn(10 + len(edges) // 3)
            # A state that records its text goes elsewhere on every byte, but to the same effect.
            model = stand_in.inner if (stand_in := state.rule.stand_in(state.key)) else state
            effects = (model.moves or model.expand()).edges
            members: dict[State, bytearray] = defaultdict(bytearray)
            for byte in sorted(edges, key=RANK.__getitem__):
                members[effects[byte]].append(byte)
            groups[state] = [(bytes(group), edges[group[0]]) for group in members.values()]
        burn(len(groups[state]))
        for group, target in groups[state]:
            yield target.distance + frame.distance, group, target


def next_bytes(parser: Parser, position: Position) -> list[tuple[int, bytes]]:
    """The bytes that may come next, grouped by effect, each group with the distance that it leaves.

    Sorted, so that nothing depends on the order of a set. A guard may still refuse some of them.
    """
    distances: dict[bytes, int] = {}
    for distance, group, _ in ways_on(parser.readers(position)):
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
    frontier: list[tuple[int, float, int, int, int, Position, bytes, _Trail]] = []

    def offer(distance: int, length: int, rank: float, group: bytes, origin: Position) -> None:
        # Bytes already spent count for half: enough to leave a plateau, too little to look back.
        cost = 2 * distance + length
        entry = cost, rank, next(serials), distance, length, origin, group, trail
        heapq.heappush(frontier, entry)

    seen = {position.parses}
    trail: _Trail = None
    length, best, steps_left = 0, position.distance, 2 * position.distance + detours
    while not parser.is_complete(position):
        if padding := _padding(parser, position):
            position = parser.feed(position, padding)[0]
            for byte in padding:
                trail = byte, trail
            length += len(padding)
            continue
        # A tab may do the work of eight spaces, but is not to be preferred for that.
        nearest = position.distance - 1
        options = next_bytes(parser, position)
        if nearest >= best:  # No progress: pay for the breadth, or the frontier outgrows memory.
            steps_left -= len(options) // 8
        best = min(best, nearest)
        for distance, group in options:
            offer(max(distance, nearest), length, *order(group), position)
        while position is DEAD or position.parses in seen:
            steps_left -= 1
            if not frontier or steps_left < 0:
                return None
            _, rank, _, distance, length, origin, group, trail = heapq.heappop(frontier)
            position = parser.step(origin, group[0])
            if position is DEAD or position.distance > distance:
                # A guard objects to this byte; others of its group may fare better.
                if others := _unlike_first(parser, origin, group):
                    offer(distance, length, rank, others, origin)
                if position is not DEAD:
                    offer(position.distance, length, rank, group[:1], origin)
                position = DEAD
        seen.add(position.parses)
        trail, length = (group[0], trail), length + 1
    backwards = bytearray()
    while trail:
        byte, trail = trail
        backwards.append(byte)
    return bytes(backwards[::-1])


def _padding(parser: Parser, position: Position) -> bytes:
    """What the nearest parses offer; the first in order, so that no set's order decides."""
    nearest = position.distance
    ways = [
        s
        for s, f, guards in parser.readers(position)
        if not guards and s.distance + f.distance == nearest
    ]
    return min(filter(None, (state.rule.padding(state.key) for state in ways)), default=b"")


def _unlike_first(parser: Parser, position: Position, group: bytes) -> bytes:
    """The bytes that some guard treats otherwise than the group's first."""
    guards = {guard for _, _, watching in parser.readers(position) for guard in watching}
    rows = [(guard.moves or guard.expand()).edges for guard in guards]
    return bytes(b for b in group if any(row.get(b) is not row.get(group[0]) for row in rows))

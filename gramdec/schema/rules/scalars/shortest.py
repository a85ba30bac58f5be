"""The shortest texts of a scalar or a key."""

import heapq
from collections import defaultdict
from itertools import count, islice

from gramdec.fuel import burn
from gramdec.pda.rule import State
from gramdec.pda.texts.completion import RANK


def has_texts(start: State, least: int) -> bool:
    """Whether a state without calls accepts so many. Every state leads to at least one."""
    found, todo = 0, [start]
    while todo and found + len(todo) < least:
        state = todo.pop(0)
        edges, _, final, _ = state.moves or state.expand()
        found += final
        todo += islice(edges.values(), least)
    return found + len(todo) >= least


def plainest_text(state: State) -> bytes:
    """The start of a shortest text, as far as the distances show the way. Letters come first."""
    text = bytearray()
    while left := state.distance:
        edges = (state.moves or state.expand()).edges
        ways = ((byte, target) for byte in RANK if (target := edges.get(byte)))
        way = next((way for way in ways if way[1].distance < left), None)
        if way is None:
            break
        text.append(way[0])
        state = way[1]
    return bytes(text)


def shortest_texts(start: State, most: int) -> list[bytes]:
    """Up to `most` of the texts that a state without calls accepts."""
    texts: list[bytes] = []
    serials = count()
    frontier = [(start.distance, 0, next(serials), b"", start)]
    while frontier and len(texts) < most:
        *_, text, state = heapq.heappop(frontier)
        edges, _, final, _ = state.moves or state.expand()
        texts += [text] * final
        burn(len(edges))
        alike: dict[State, int] = defaultdict(int)
        for byte, target in edges.items():
            alike[target] += 1
            if alike[target] > most:  # Each of the others gives a text as short.
                continue
            length = len(text) + 1
            entry = (length + target.distance, -length, next(serials), text + bytes([byte]), target)
            heapq.heappush(frontier, entry)
    return texts

"""Random sentences: a weighted walk through the automaton, then a short way home."""

import random

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.pda.completion import next_bytes, shortest_completion
from gramdec.pda.parser import DEAD, Parser

_VISIBLE = bytes(range(0x21, 0x7F))
_ATTEMPTS = 5


def sample(parser: Parser, seed: int | None) -> bytes:
    chance = random.Random(seed)

    def shuffled(group: bytes) -> tuple[float, bytes]:
        favourite = chance.choice(_nicest(group))
        rest = group.replace(bytes([favourite]), b"")
        return chance.random() + (favourite not in _VISIBLE), bytes([favourite]) + rest

    # A hand-written automaton can strand a walk, so the last attempt does not wander at all.
    for attempt in reversed(range(_ATTEMPTS)):
        position, text = parser.start, bytearray()
        for _ in range(chance.randint(8, 120) if attempt else 0):
            options = next_bytes(parser, position)
            if not options or (parser.is_complete(position) and chance.random() < 0.08):
                break
            weights = [_weight(group, distance - options[0][0]) for distance, group in options]
            byte = chance.choice(_nicest(chance.choices(options, weights)[0][1]))
            if (after := parser.step(position, byte)) is not DEAD:
                position = after
                text.append(byte)
        if (rest := shortest_completion(parser, position, order=shuffled)) is not None:
            return bytes(text) + rest
    raise LimitError(
        f"found no sentence of at most {limits.COMPLETION_BYTES:,} bytes"
        " (limits COMPLETION_BYTES and COMPLETION_DETOURS)"
    )


def _nicest(group: bytes) -> list[int]:
    for wanted in (bytes.isalnum, _VISIBLE.__contains__, b" \n".__contains__):
        if found := [byte for byte in group if wanted(bytes([byte]))]:
            return found
    return [byte for byte in group if byte >= 0xA0] or list(group)


def _weight(group: bytes, detour: int) -> float:
    """Favour letters over escapes and spaces, and avoid what commits to a very long text."""
    best = bytes(_nicest(group)[:1])
    if best.isalpha():
        weight = 3.0 if len(group) > 20 else 1.0
    elif best in _VISIBLE:
        weight = 0.1 if best == b"\\" else 1.0
    else:
        weight = 0.3 if best in b" \n" else 0.01
    return weight if detour < 200 else weight * 1e-9

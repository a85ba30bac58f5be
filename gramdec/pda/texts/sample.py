"""Random sentences: a weighted walk through the automaton, then a short way home."""

import random
from collections import defaultdict
from functools import lru_cache
from typing import Any

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.pda.compose.labels import OPEN, spelled
from gramdec.pda.parse.frames import Parse
from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.rule import Rule
from gramdec.pda.texts.completion import shortest_completion, ways_on

_VISIBLE = bytes(range(0x21, 0x7F))
_ATTEMPTS = 5
# The chances, at each step where that is possible, of ending the text, of leaving a lexical rule,
# and of heading for the end, without which a walk would never get out of its first expression.
_STOP, _LEAVE, _PROGRESS = 0.08, 0.5, 0.3
_STOP_AT_BLANKS = 0.6
# Inside one lexical rule, the chance of heading for its end rises to certainty over so many bytes.
_LONGEST_RUN = 24

Rules = set[Rule[Any]]


def sample(parser: Parser, seed: int | None) -> bytes:
    chance = random.Random(seed)

    def shuffled(group: bytes) -> tuple[float, bytes]:
        favourite = chance.choice(_nicest(group))
        rest = group.replace(bytes([favourite]), b"")
        rank = chance.random() + (favourite not in _VISIBLE) + (favourite not in b" \n" + _VISIBLE)
        return rank, bytes([favourite]) + rest

    # A hand-written automaton can strand a walk, so the last attempt does not wander at all.
    for attempt in reversed(range(_ATTEMPTS)):
        position, text = _wander(parser, chance, chance.randint(8, 120) if attempt else 0)
        if (rest := shortest_completion(parser, position, order=shuffled)) is not None:
            return spelled(text + rest, parser.labels)
    raise LimitError(
        f"found no sentence of at most {limits.COMPLETION_BYTES:,} bytes"
        " (limits COMPLETION_BYTES and COMPLETION_DETOURS)"
    )


def _wander(parser: Parser, chance: random.Random, steps: int) -> tuple[Position, bytes]:
    """A lexical rule once entered is followed through, or a name would swallow every keyword."""
    position, text = parser.start, bytearray()
    following: Rules = set()
    lingered = 0
    for _ in range(steps):
        inside = _still_inside(position, following, may_leave=chance.random() < _LEAVE)
        options: dict[tuple[int, bytes], Rules] = defaultdict(set)
        for distance, group, target in ways_on(inside or parser.readers(position)):
            options[distance, group].add(target.rule)
        only_blanks = all(group.isspace() for _, group in options)
        stop = _STOP_AT_BLANKS if only_blanks else _STOP
        if not options or (parser.is_complete(position) and chance.random() < stop):
            break
        ways = sorted(options)
        nearest = ways[0][0]
        lingered = lingered + 1 if inside else 0
        hurry = (
            lingered / _LONGEST_RUN if inside else _PROGRESS * (not parser.is_complete(position))
        )
        if chance.random() < hurry:
            ways = [way for way in ways if way[0] == nearest]
        # Where there is plenty of plain text to choose from, no code point is spelled out.
        if any(len(set(group) & set(_VISIBLE)) > 8 for _, group in ways):
            ways = [way for way in ways if way[1][0] < 0x80 or way[1][0] == OPEN]
        if text.endswith(b"\\"):
            ways = [way for way in ways if way[1] != b"u"] or ways
        weights = [_weight(way[1], way[0] - nearest, options[way]) for way in ways]
        way = chance.choices(ways, weights)[0]
        following = options[way]
        byte = chance.choice(_nicest(way[1]))
        # Where a guard objects, a space is usually all that it wants.
        for data in (bytes([byte]), bytes([32, byte])):
            after = parser.jump(position, data)
            if after is not DEAD and any(state.rule in following for state, _, _ in after.parses):
                position = after
                text += data
                break
    return position, bytes(text)


def _still_inside(position: Position, rules: Rules, may_leave: bool) -> list[Parse]:
    parses = [p for p in position.parses if p[0].rule in rules and p[0].rule.lexical]
    moves = [state.moves or state.expand() for state, _, _ in parses]
    if not any(move.edges for move in moves) or (may_leave and any(move.final for move in moves)):
        return []
    return parses


@lru_cache(maxsize=4096)
def _nicest(group: bytes) -> list[int]:
    for wanted in (bytes.isalnum, _VISIBLE.__contains__, b" \n".__contains__):
        if found := [byte for byte in group if wanted(bytes([byte]))]:
            return found
    return [byte for byte in group if byte >= 0xA0] or list(group)


def _weight(group: bytes, detour: int, rules: Rules) -> float:
    """Favour letters over escapes and spaces, and avoid what commits to a very long text."""
    best = bytes(_nicest(group)[:1])
    if best.isalpha():
        weight = 3.0 if len(group) > 20 else 1.0
    elif best in _VISIBLE or best[0] == OPEN:
        weight = 0.1 if best == b"\\" else 1.0
    else:
        weight = 0.3 if best in b" \n" else 0.1 if best >= b"\x80" else 0.001
    if all(rule.ignored for rule in rules):
        weight *= 0.02
    return weight if detour < 200 else weight * 1e-9

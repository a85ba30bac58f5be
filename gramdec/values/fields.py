"""The fields of an answer: each scalar, with how sure the model was and where it came from."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from gramdec.pda.automaton import Automaton
from gramdec.values.bare import Bare
from gramdec.values.json_reader import JsonReader


@dataclass(frozen=True)
class Field:
    """A string, number, boolean or null of an answer."""

    value: Any
    # From 0 to 1, or None unless asked for. It ranks answers, and is not calibrated.
    confidence: float | None = None
    # A quote's start and end in the source, in characters.
    source: tuple[int, int] | None = None
    # Whether closing wrote the value or cut it short.
    closed: bool = False


class Written(NamedTuple):
    """One token of an answer. The end token has no bytes."""

    size: int
    logprob: float | None
    by_closing: bool


def fields_of(
    automaton: Automaton | None, text: str, tokens: Sequence[tuple[int, float | None, bool]]
) -> dict[str, Field]:
    """By JSON pointer. `tokens` are `Written`. A text cut short gives the fields that are whole."""
    written = [Written(*token) for token in tokens]
    is_scored = any(token.logprob is not None for token in written)
    if automaton and isinstance(automaton.parse_value, Bare):
        return {"": _field(text, written, is_scored)}

    ends = list(accumulate(token.size for token in written))
    offsets = [0, *accumulate(len(character.encode(errors="replace")) for character in text)]
    fields: dict[str, Field] = {}

    def note(value: Any, start: int, end: int) -> None:
        # Only the token after a number says that it has ended.
        last_byte = offsets[end] + text[end - 1].isdigit()
        own = written[bisect_right(ends, offsets[start]) : bisect_left(ends, last_byte) + 1]
        fields[reader.pointer()] = _field(value, own, is_scored)

    reader = JsonReader(note)
    reader.feed(text, is_last=True)
    return {} if reader.failed else fields


def _field(value: Any, tokens: Sequence[Written], is_scored: bool) -> Field:
    confidence = min(1.0, math.exp(sum(map(_logprob, tokens)))) if is_scored else None
    return Field(value, confidence, None, any(token.by_closing for token in tokens))


def _logprob(token: Written) -> float:
    if token.logprob is not None:
        return token.logprob
    return -math.inf if token.by_closing else 0.0

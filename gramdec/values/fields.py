"""The fields of an answer: each scalar, with how sure the model was and where it came from."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from gramdec.pda.automaton import Automaton
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.explain import judge
from gramdec.schema.quotes.binding import QuotingAutomaton
from gramdec.schema.quotes.rule import QUOTE_RULE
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
        is_whole = judge(Parser(automaton), text).status == "complete"
        return {"": _field(text, written, is_scored)} if is_whole else {}

    ends = list(accumulate(token.size for token in written))
    offsets = [0, *accumulate(len(character.encode(errors="replace")) for character in text)]
    fields: dict[str, Field] = {}
    quotes = _Quotes(automaton, text) if isinstance(automaton, QuotingAutomaton) else None

    def note(value: Any, start: int, end: int) -> None:
        # Only the token after a number says that it has ended.
        last_byte = offsets[end] + text[end - 1].isdigit()
        own = written[bisect_right(ends, offsets[start]) : bisect_left(ends, last_byte) + 1]
        place = quotes.place(value, offsets[end]) if quotes and isinstance(value, str) else None
        fields[reader.pointer()] = _field(value, own, is_scored, place)

    reader = JsonReader(note)
    reader.feed(text, is_last=True)
    return {} if reader.failed else fields


class _Quotes:
    """Tells an answer's quotes from its other strings, by the rule that read each."""

    def __init__(self, automaton: QuotingAutomaton, text: str) -> None:
        self._quotable, self._data = automaton.quotable, text.encode(errors="replace")
        self._parser = Parser(automaton)
        self._position, self._read = self._parser.start, 0

    def place(self, value: str, end: int) -> tuple[int, int] | None:
        """Of the string that ends at this byte. Strings are asked for in order."""
        self._position, _ = self._parser.feed(self._position, self._data[self._read : end - 1])
        self._read = end - 1
        states = (state for state, _, _ in self._position.parses)
        is_quote = any(QUOTE_RULE in state.rule.names(state.key) for state in states)
        return self._quotable.place(value) if is_quote and self._quotable else None


def _field(
    value: Any, tokens: Sequence[Written], is_scored: bool, place: tuple[int, int] | None = None
) -> Field:
    confidence = min(1.0, math.exp(sum(map(_logprob, tokens)))) if is_scored else None
    return Field(value, confidence, place, any(token.by_closing for token in tokens))


def _logprob(token: Written) -> float:
    if token.logprob is not None:
        return token.logprob
    return -math.inf if token.by_closing else 0.0

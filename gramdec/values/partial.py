"""The JSON value of an answer that is still being written. Nothing is parsed until it is asked."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from gramdec.pda.automaton import Automaton
from gramdec.values.bare import Bare
from gramdec.values.json_reader import JsonReader


class Partial(NamedTuple):
    """One step's place in its answer."""

    reader: PartialReader
    pieces: int
    is_last: bool

    @property
    def value(self) -> Any:
        """Plain dicts and lists. None if nothing is whole yet, or if the text is not JSON."""
        return self.reader.value_at(self.pieces, self.is_last)


class PartialReader:
    """One for each answer. Values asked for in order read each piece of text once."""

    def __init__(self, constraint: Automaton | None = None) -> None:
        self._is_bare = bool(constraint and isinstance(constraint.parse_value, Bare))
        self._pieces: list[str] = []
        self._json = JsonReader()
        self._read = 0
        self._lock = threading.Lock()

    def add(self, text: str, *, is_last: bool = False) -> Partial:
        """Take the text that a step adds."""
        self._pieces.append(text)
        return Partial(self, len(self._pieces), is_last)

    def value_at(self, pieces: int, is_last: bool) -> Any:
        if self._is_bare:
            return "".join(self._pieces[:pieces])
        with self._lock:
            if pieces < self._read:
                self._json, self._read = JsonReader(), 0
            self._json.feed("".join(self._pieces[self._read : pieces]), is_last=is_last)
            self._read = pieces
            return self._json.value()

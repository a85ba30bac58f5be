"""The text that a grammar forces or suggests next, in the model's own spacing so far."""

from enum import IntEnum
from typing import Literal, NamedTuple

from gramdec.pda.parse.parser import DEAD, Parser, Position

_BLANKS = frozenset(b" \t\r\n")
_LONGEST_FORECAST = 60
# With more choices than this the text is free, as inside a string or a name.
_FEW_BYTES = 40
_DEPTH_CHANGE = dict.fromkeys(b"{[", 1) | dict.fromkeys(b"}]", -1)


class Basis(IntEnum):
    """Why a byte is expected, from the surest reason down."""

    FORCED = 0
    HABIT = 1
    LIKELY = 2
    OPTIONAL_BLANK = 3  # One is written, as between the tags of a call.
    UNTRIED = 4  # Spacing, before the model has shown any.


class Forecast(NamedTuple):
    text: bytes
    bases: list[Basis]
    # What comes after the text: nothing at all, a choice of a few things, or anything.
    then: Literal["end", "choice", "free"]


class Spacing:
    """The whitespace that the model puts between two marks. It assumes brackets, as in JSON."""

    def __init__(self) -> None:
        self._gaps: dict[int | None, bytes] = {}  # By the mark before; None for before a closer.
        self._indent = b""

    @property
    def is_unknown(self) -> bool:
        return not self._gaps

    def note(self, before: int, gap: bytes, after: int, depth: int) -> None:
        closes = after in b"}]"
        self._gaps[None if closes else before] = gap
        if b"\n" in gap and depth - closes > 0:
            indent = gap.rpartition(b"\n")[2]
            self._indent = indent[: len(indent) // (depth - closes)]

    def gap(self, before: int, after: int | None, depth: int) -> bytes:
        closes = after is not None and after in b"}]"
        gap = self._gaps.get(None if closes else before)
        if gap is None:
            breaks_line = self._indent and (closes or before in b"{[,")
            gap = b"\n" if breaks_line else b" " * (before in b":," and not closes)
        if b"\n" in gap and self._indent:
            return gap.rpartition(b"\n")[0] + b"\n" + self._indent * (depth - closes)
        return gap


class Forecaster:
    """Follows one answer's text, to say what is likely to come next."""

    def __init__(self, parser: Parser, spacing: Spacing) -> None:
        self._parser = parser
        self._spacing = spacing
        self._read = 0
        self._position = parser.start
        self._last, self._gap, self._depth = 0, b"", 0

    def read(self, text: bytes | bytearray, position: Position) -> None:
        """Learn from the part of the answer that is new, which has led to `position`."""
        for byte in text[self._read :]:
            choices = self._choices(self._position)
            if choices is not None and byte in _BLANKS and choices >= _BLANKS:
                self._gap += bytes([byte])
            else:
                if choices is not None and (self._gap or choices >= _BLANKS):
                    self._spacing.note(self._last, self._gap, byte, self._depth)
                if choices is not None:
                    self._depth += _DEPTH_CHANGE.get(byte, 0)
                self._last, self._gap = byte, b""
            self._position = self._parser.step(self._position, byte)
        # A grammar may have read a control token by another label than its name.
        self._read, self._position = len(text), position

    def forecast(self, position: Position) -> Forecast:
        parser = self._parser
        text, bases = bytearray(), list[Basis]()
        last, written_gap, depth = self._last, self._gap, self._depth
        while len(text) < _LONGEST_FORECAST and not parser.is_complete(position):
            choices = self._choices(position)
            if choices is None:
                return Forecast(bytes(text), bases, "free")
            has_gap = choices >= _BLANKS
            byte, basis = self._next_byte(position, choices - _BLANKS if has_gap else choices, last)
            piece = b""
            if has_gap:
                gap = self._spacing.gap(last, byte, depth)
                piece = gap[len(written_gap) :] if gap.startswith(written_gap) else b""
            reasons = [Basis.HABIT] * len(piece)
            if byte is not None:
                piece, last, written_gap = piece + bytes([byte]), byte, b""
                reasons.append(Basis.UNTRIED if has_gap and self._spacing.is_unknown else basis)
                depth += _DEPTH_CHANGE.get(byte, 0)
            position = parser.jump(position, piece)
            if position is DEAD:
                return Forecast(bytes(text), bases, "choice")
            text += piece
            bases += reasons
            if byte is None:
                break
        return Forecast(bytes(text), bases, "choice" if parser.readers(position) else "end")

    def _choices(self, position: Position) -> set[int] | None:
        choices: set[int] = set()
        for state, _, _ in self._parser.readers(position):
            edges = (state.moves or state.expand()).edges
            if len(edges) > _FEW_BYTES:
                return None
            choices.update(edges)
        return choices

    def _next_byte(
        self, position: Position, choices: set[int], last: int
    ) -> tuple[int | None, Basis]:
        if len(choices) == 1:
            return min(choices), Basis.FORCED
        if len(choices) == 2 and len(blank := choices & _BLANKS) == 1:
            return min(choices - blank if last in blank else blank), Basis.OPTIONAL_BLANK
        readers = self._parser.readers(position)
        hints = {state.rule.likely_byte(state.key) for state, _, _ in readers} & choices
        # A number may go on where its object could too, and then no hint is worth much.
        is_clear = len(hints) == 1 and ord("0") not in choices
        return hints.pop() if is_clear else None, Basis.LIKELY

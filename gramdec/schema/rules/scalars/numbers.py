"""Rules for JSON numbers, with exact bounds and multiples.

A number with constraints is spelled without an exponent, and with few enough digits that reading it
as a double cannot carry it across a bound.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from gramdec.cache import SHARED
from gramdec.pda.rule import Moves, Rule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.schema.shapes import Double, NumberSpec
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source

MOST_DIGITS = 64
# Decimals with this many digits are all different as doubles.
_DOUBLE_DIGITS = 15
_FRACTION_DIGITS = 24
_MOST_TRIES = 1000

_WHOLE = f"(?:0|[1-9][0-9]{{0,{MOST_DIGITS - 1}}})"
# Exponents stay in a double's range: any up to 99, and beyond that only after a single digit.
_FRACTION = rf"(?:\.[0-9]{{1,{MOST_DIGITS}}})?"
_SMALL = r"[eE](?:\+?0?[0-9]{1,2}|-[0-9]{1,3})"
_LARGE = r"[eE]\+?(?:[12][0-9][0-9]|30[0-7])"
_UNSIGNED = f"(?:{_WHOLE}{_FRACTION}(?:{_SMALL})?|[0-9]{_FRACTION}{_LARGE})"
_PLAIN_NUMBERS = {
    NumberSpec(): f"-?{_UNSIGNED}",
    NumberSpec(low=Fraction(0)): _UNSIGNED,
    NumberSpec(step=Fraction(1), is_integer=True): f"-?{_WHOLE}",
}


@lru_cache(maxsize=4096)
def number_rule(spec: NumberSpec, is_canonical: bool) -> Rule[Any] | None:
    """None if no number fits. In the canonical spelling, equal numbers have equal text."""
    if spec in _PLAIN_NUMBERS and not is_canonical:
        return lexical_rule(read_regex(Source(_PLAIN_NUMBERS[spec])), "number")
    rule = _NumberRule(spec, is_canonical)
    return rule if rule.search("") is not None else None


def trailing_zeros(text: bytes) -> Rule[Any] | None:
    """What may follow a canonical text without changing its value, if it is a short number."""
    if len(text) > _DOUBLE_DIGITS or not text.removeprefix(b"-").replace(b".", b"").isdigit():
        return None
    return _zeros(b"." in text)


@lru_cache(maxsize=2)
def _zeros(has_point: bool) -> Rule[Any]:
    point = "" if has_point else r"\."
    return lexical_rule(read_regex(Source(f"{point}0{{1,{_DOUBLE_DIGITS}}}")), "number")


def spellings(value: Fraction, is_integer: bool, is_canonical: bool) -> Iterator[bytes]:
    """Of a number that a schema lists, and that is therefore a finite decimal."""
    if isinstance(value, Double):
        shortest = repr(float(value)).encode()
        yield from [shortest] if is_canonical else [shortest, shortest.replace(b"+", b"")]
        return
    if value.denominator == 1:
        yield b"%d" % value.numerator
    else:
        yield format(Decimal(repr(float(value))), "f").encode()
    is_a_double = abs(value) < 1e308 and Fraction(repr(float(value))) == value == float(value)
    if not (is_integer or is_canonical) and (value.denominator > 1 or is_a_double):
        yield repr(float(value)).encode()


@dataclass(frozen=True)
class _Prefix:
    """Prefixes with the same signature have the same future, so one `text` stands for them all."""

    signature: tuple[Any, ...]
    text: str = field(compare=False)


class _NumberRule(Rule[_Prefix]):
    """Values are integers here: the number times ten to the power of `_places`."""

    lexical = True
    nullable = False

    def __init__(self, spec: NumberSpec, is_canonical: bool) -> None:
        super().__init__(_Prefix((), ""), SHARED, "number")
        self._is_canonical = is_canonical
        marks = [v for v in (spec.low, spec.high, spec.step, *spec.not_steps, *spec.excluded) if v]
        fine = [len(str(v.denominator)) for v in marks if v.denominator > 1]
        self._tiny = (
            max([0, *(n for n in fine if n > _DOUBLE_DIGITS)]) if spec.high or spec.step else 0
        )
        self._places = 0 if spec.is_integer else _FRACTION_DIGITS + self._tiny
        self._digits = max([MOST_DIGITS, *(len(str(math.floor(abs(v)))) + 1 for v in marks)])
        scale = 10**self._places
        inner = {v for v in spec.excluded if v not in (spec.low, spec.high)}
        is_delicate = is_canonical or inner or spec.not_steps
        self._precision = (_DOUBLE_DIGITS if is_delicate else _FRACTION_DIGITS) + self._tiny
        self._step = (spec.step * scale).numerator if spec.step else 1
        self._not_steps = [(step * scale).numerator for step in spec.not_steps]
        self._excluded = {int(v * scale) for v in inner if (v * scale).denominator == 1}
        # For texts without and with a fraction.
        self._ranges = [
            (
                _bound(spec, spec.low, 1, scale, as_double),
                _bound(spec, spec.high, -1, scale, as_double),
            )
            for as_double in (False, True)
        ]
        landmarks = {v for pair in self._ranges for v in pair if v is not None} | self._excluded
        self._landmarks: dict[tuple[bool, int], list[str]] = {}
        for value in sorted(landmarks, key=abs):
            digits = str(abs(value)).zfill(self._places + 1)
            for negative in {value < 0, value <= 0}:
                self._landmarks.setdefault((negative, len(digits) - self._places), []).append(
                    digits
                )
        self._modulus = math.lcm(self._step, *self._not_steps)

    def expand(self, key: _Prefix) -> Moves:
        whole, point, _ = key.text.removeprefix("-").partition(".")
        options = "" if whole == "0" and not point else "0123456789"
        options += "-" if not key.text else "." if whole and not point else ""
        edges = {}
        for option in options:
            prefix = self._prefix(key.text + option)
            if prefix in self._states or self.search(prefix.text) is not None:
                edges[ord(option)] = self.state(prefix)
        return Moves(edges, final=self.search(key.text) == 0)

    def distance(self, key: _Prefix) -> int:
        return self.search(key.text) or 0

    def _prefix(self, text: str) -> _Prefix:
        negative = text.startswith("-")
        whole, point, fraction = text[negative:].partition(".")
        digits = whole + fraction
        orders = tuple(
            (size, bisect_left(marks, digits), bisect_left(marks, digits + ":"))
            for (sign, size), marks in self._landmarks.items()
            if sign == negative and (size == len(whole) if point else size >= len(whole))
        )
        value = int(digits or 0)
        unit = 10 ** max(self._places - len(fraction), 0)
        ending = self._is_canonical and fraction.endswith("0")
        residue = value * unit % self._modulus
        return _Prefix(
            (
                negative,
                len(whole),
                point,
                len(fraction),
                whole == "0",
                not value,
                ending,
                orders,
                residue,
            ),
            text,
        )

    def search(self, text: str) -> int | None:
        """The fewest bytes that finish the text, or None if none can."""
        if not text:
            found = [n + len(sign) for sign in ("", "-") if (n := self._search(sign)) is not None]
            return min(found, default=None)
        return self._search(text)

    def _search(self, text: str) -> int | None:
        negative = text.startswith("-")
        whole, point, fraction = text[negative:].partition(".")
        value, best = int(whole + fraction or 0), None
        grows = not point and whole != "0"
        outer = [low if negative else high for low, high in self._ranges]
        largest = max(math.inf if v is None else -v if negative else v for v in outer)
        for more in range(not whole, self._digits - len(whole) + 1 if grows else 1):
            if best is not None and more >= best:
                break
            first, last = value * 10**more, (value + 1) * 10**more
            if not whole and more > 1:
                first = 10 ** (more - 1)
            size = len(whole) + more
            most = min(self._places, self._precision - size) if size <= _DOUBLE_DIGITS else 0
            if len(fraction) > most or (point and not most):
                break
            unit = 10 ** (self._places - len(fraction))
            span = first * unit, last * unit - 1
            if span[0] > largest:
                break
            if not (self._holds(span, negative, 0) or self._holds(span, negative, most)):
                continue
            for places in range(max(len(fraction), bool(point)), most + 1):
                if self._holds(span, negative, places):
                    cost = more + places - len(fraction) + (places > 0 and not point)
                    if cost or not (self._is_canonical and fraction.endswith("0")):
                        best = cost if best is None else min(best, cost)
                        break
        return best

    def _holds(self, span: tuple[int, int], negative: bool, places: int) -> bool:
        """Whether a number with so many decimal places has its magnitude in the span."""
        first, last = (-span[1], min(-span[0], -self._is_canonical)) if negative else span
        low, high = self._ranges[places > 0]
        first = first if low is None else max(first, low)
        last = last if high is None else min(last, high)
        step = math.lcm(self._step, 10 ** (self._places - places))
        if first > last or any(step % other == 0 for other in self._not_steps):
            return False
        start = -(-first // step) * step
        tries = range(
            start, min(last, start + (_MOST_TRIES + len(self._excluded)) * step) + 1, step
        )
        return any(v not in self._excluded and all(v % s for s in self._not_steps) for v in tries)


def _bound(
    spec: NumberSpec, bound: Fraction | None, inward: int, scale: int, as_double: bool
) -> int | None:
    """The outermost scaled value that is inside the bound, for an exact reader and for Python's."""
    if bound is None:
        return None
    is_open = bound in spec.excluded
    candidates = [(bound, is_open)]
    if abs(bound) < 1e308:
        double = float(bound)
        if as_double and is_open:
            candidates.append((Fraction(repr(math.nextafter(double, inward * math.inf))), False))
        elif Fraction(repr(double)) == bound and abs(bound) > 2**53 and "e" in repr(double):
            candidates.append((Fraction(double), is_open))
    return inward * max(
        math.floor(inward * value * scale) + 1 if strict else math.ceil(inward * value * scale)
        for value, strict in candidates
    )

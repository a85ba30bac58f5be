"""Decimals, dates, times and durations. They are strings, so their bounds become patterns."""

import datetime
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from gramdec.schema.logic.formats import FORMATS
from gramdec.schema.types.strings import Schema, both, matching

# Pydantic's name for each bound, and JSON Schema's.
BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
# A future moment must still be one when the answer is read.
_FUTURE_MARGIN = datetime.timedelta(hours=1)
# More than any two time zones differ by.
_ZONE_MARGIN = datetime.timedelta(days=2)
# Pydantic reads a JSON number as a double before it makes a decimal of it.
_DOUBLE_DIGITS = 15

_DATE = f"(?:{FORMATS['date'].narrow})"
_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_FRACTION = r"(?:\.[0-9]{1,9})?"
_ZONE = f"(?:[Zz]|[+-]{_MINUTE})"
_COUNT = "[0-9]{1,5}"
_DURATION = (
    f"-?P(?:{_COUNT}Y)?(?:{_COUNT}M)?(?:{_COUNT}W)?(?:{_COUNT}D)?"
    rf"(?:T(?:{_COUNT}H)?(?:{_COUNT}M)?(?:{_COUNT}(?:\.[0-9]{{1,6}})?S)?)?"
)


class Bound(NamedTuple):
    value: Any
    is_lower: bool
    is_inclusive: bool


def bounds_of(constraints: Mapping[str, Any]) -> list[Bound]:
    given = (name for name in BOUNDS if constraints.get(name) is not None)
    return [Bound(constraints[name], name[0] == "g", name[1] == "e") for name in given]


def numerals(pattern: str, bounds: list[Bound], lead: str = "") -> Schema:
    """Strings of a pattern that has a sign, `lead` and a plain decimal without leading zeros."""
    parts = [matching(pattern)]
    for value, is_lower, is_inclusive in bounds:
        limit = Decimal(str(value))
        if not limit.is_finite():
            continue
        # A bound either asks for a magnitude on its own side of zero, or caps it on the other.
        asks = (limit > 0) == is_lower if limit else not is_inclusive
        sign = "" if is_lower == asks else "-"
        beyond = {"pattern": f"^{sign}{lead}(?:{_larger(limit, is_inclusive == asks)})"}
        parts.append(beyond if asks else {"not": beyond})
    return both(*parts)


def _larger(limit: Decimal, or_equal: bool) -> str:
    """How the numerals begin whose magnitude is larger."""
    whole, _, fraction = f"{limit.copy_abs():f}".partition(".")
    fraction = fraction.rstrip("0")
    starts = [f"[0-9]{{{len(whole) + 1}}}"]
    starts += [f"{start}[0-9]{{{len(whole) - size}}}" for start, size in _later(whole)]
    starts += [rf"{whole}\.{start}" for start, _ in _later(fraction)]
    starts.append(rf"{whole}\.{fraction}0*[1-9]")
    if or_equal:
        starts.append(rf"{whole}\.{fraction}" if fraction else whole)
    return "|".join(starts)


def _later(text: str) -> Iterator[tuple[str, int]]:
    """For each digit, how the texts begin that first exceed this one there, and at what length."""
    for index, digit in enumerate(text):
        if digit in "012345678":
            yield f"{text[:index].replace('T', '[Tt]')}[{int(digit) + 1}-9]", index + 1


def decimal(constraints: Mapping[str, Any]) -> Schema:
    bounds, step = bounds_of(constraints), constraints.get("multiple_of")
    digits, places = constraints.get("max_digits"), constraints.get("decimal_places")
    number: Schema = {"type": "number"}
    number |= {BOUNDS[n]: float(constraints[n]) for n in BOUNDS if constraints.get(n) is not None}
    # The most digits before the point and after it.
    sizes = [(64, 64 if places is None else places)]
    if digits is not None:
        sizes = [(digits - n, n) for n in (range(digits + 1) if places is None else [places])]
    if (digits, places, step) != (None, None, None):
        number["anyOf"] = [_number_of_size(*size) for size in sizes if size[1] <= _DOUBLE_DIGITS]
        number["anyOf"] = number["anyOf"] or [_number_of_size(*sizes[0])]
    if step is not None:
        number["multipleOf"] = float(step)
        _, step_digits, exponent = Decimal(str(step)).normalize().as_tuple()
        if step_digits != (1,) or int(exponent) > 0:
            return number
        sizes = [(min(whole, _DOUBLE_DIGITS), min(n, -int(exponent))) for whole, n in sizes]
    pattern = "|".join(_numeral_of_size(*size) for size in sizes)
    return {"anyOf": [number, numerals(pattern, bounds)]}


def _number_of_size(whole: int, places: int) -> Schema:
    places = min(places, _DOUBLE_DIGITS - 1)
    limit = 10 ** max(min(whole, _DOUBLE_DIGITS - places), 0)
    size = {"multipleOf": float(f"1e-{places}"), "exclusiveMinimum": -limit}
    # Pydantic counts the 0 of a plain zero as a digit.
    return size | {"exclusiveMaximum": limit} | ({} if whole > 0 else {"not": {"const": 0}})


def _numeral_of_size(whole: int, places: int) -> str:
    fraction = rf"\.[0-9]{{1,{places}}}"
    if whole <= 0:
        return f"-?0{fraction}"
    return f"-?(?:0|[1-9][0-9]{{0,{whole - 1}}})" + (f"(?:{fraction})?" if places else "")


def duration(constraints: Mapping[str, Any]) -> Schema:
    """With bounds, a whole number of one unit."""
    bounds = bounds_of(constraints)
    if not bounds:
        return both(matching(_DURATION), {"not": {"pattern": "[PT]$"}})
    forms = []
    for lead, unit, seconds in (
        ("P", "D", 86400),
        ("PT", "H", 3600),
        ("PT", "M", 60),
        ("PT", "S", 1),
    ):
        counts = [_in_whole_units(bound, bound.value.total_seconds() / seconds) for bound in bounds]
        forms.append(numerals(f"-?{lead}(?:0|[1-9][0-9]{{0,4}}){unit}", counts, lead))
    return {"type": "string", "anyOf": forms}


def _in_whole_units(bound: Bound, count: float) -> Bound:
    if count.is_integer():
        return bound._replace(value=int(count))
    return Bound(math.ceil(count) if bound.is_lower else math.floor(count), bound.is_lower, True)


def date(constraints: Mapping[str, Any]) -> Schema:
    bounds = bounds_of(constraints)
    if tense := constraints.get("now_op"):
        bounds.append(Bound(datetime.date.today(), tense == "future", False))
    return both(matching(_DATE), *(_within(bound, bound.value.isoformat()) for bound in bounds))


def moment(constraints: Mapping[str, Any], has_date: bool) -> Schema:
    """A datetime or a time. Near a bound that has a time zone, it must be in that zone."""
    bounds = bounds_of(constraints)
    if tense := constraints.get("now_op"):
        now, is_future = datetime.datetime.now().astimezone(), tense == "future"
        bounds.append(Bound(now + _FUTURE_MARGIN * is_future, is_future, False))
    wanted = constraints.get("tz_constraint")
    zone = {None: f"{_ZONE}?", "aware": _ZONE, "naive": ""}.get(wanted)
    if zone is None:
        assert isinstance(wanted, int)
        zone = _zone(datetime.timedelta(seconds=wanted))
    day = f"{_DATE}[Tt]" if has_date else ""
    parts = [matching(f"{day}{_MINUTE}:[0-5][0-9]{'' if bounds else _FRACTION}{zone}")]
    for bound in bounds:
        if bound.value.microsecond:  # Whole seconds are all that is spelled.
            bound = bound._replace(is_inclusive=not bound.is_lower)
        exact = _within(bound, _wall_clock(bound.value))
        if (offset := bound.value.utcoffset()) is None:
            parts.append(exact)
            continue
        forms = [both(exact, {"pattern": f"{_MINUTE}:[0-5][0-9](?:{_zone(offset)})?$"})]
        if has_date and datetime.MINYEAR < bound.value.year < datetime.MAXYEAR:
            clear = bound.value + _ZONE_MARGIN * (1 if bound.is_lower else -1)
            forms.append(_within(bound, _wall_clock(clear)))
        parts.append({"anyOf": forms})
    return both(*parts)


def _wall_clock(value: Any) -> str:
    return str(value.replace(tzinfo=None).isoformat(timespec="seconds"))


def _zone(offset: datetime.timedelta) -> str:
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    spelled = f"[{'-' if offset.days < 0 else '+'}]{hours:02}:{minutes:02}"
    return spelled if offset else f"(?:[Zz]|{spelled})"


def _within(bound: Bound, text: str) -> Schema:
    """ISO 8601 sorts as text does."""
    starts = [start for start, _ in _later(text)]
    if bound.is_inclusive == bound.is_lower:
        starts.append(text.replace("T", "[Tt]"))
    later = {"pattern": f"^(?:{'|'.join(starts)})"}
    return later if bound.is_lower else {"not": later}

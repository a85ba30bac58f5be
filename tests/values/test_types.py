import collections
import dataclasses
import enum
import ipaddress
import json
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Hashable, Literal, NamedTuple  # noqa: UP035

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, Field
from typing_extensions import TypeAliasType, TypedDict

from gramdec import Grammar, GrammarError, GrammarWarning, UnsupportedError
from gramdec.constraint import grammar_for
from gramdec.grammar import automaton_of

SEEDS = 15


class Tide(enum.Enum):
    HIGH = "high"
    LOW = "low"


class Level(enum.IntEnum):
    ONE = 1


@dataclasses.dataclass
class Buoy:
    depth: int
    tide: Tide
    label: str = dataclasses.field(init=False, default="")


class Log(TypedDict):
    day: date
    buoys: list[Buoy]


class Point(NamedTuple):
    x: int
    y: int = 0


class Sail(BaseModel):
    kind: Literal["sail"] = "sail"
    masts: int


class Steam(BaseModel):
    kind: Literal["steam"] = "steam"
    funnels: int = 1
    tows: list["Boat"] = []


Boat = Annotated[Sail | Steam, Field(discriminator="kind")]
Steam.model_rebuild()
Told = Annotated[
    Annotated[Sail, pydantic.Tag("sail")] | Annotated[Steam, pydantic.Tag("steam")],
    pydantic.Discriminator(lambda value: value.get("kind")),
]
Address = TypeAliasType("Address", pydantic.IPvAnyAddress)


class Tidy(BaseModel, str_strip_whitespace=True, str_min_length=2, val_json_bytes="base64"):
    name: str = Field(alias="Name")
    data: bytes = Field(min_length=2, max_length=7)


class Exacting(BaseModel, strict=True):
    price: Decimal = Field(gt=0)
    wait: timedelta = Field(le=timedelta(hours=1))
    pair: tuple[int, float]


class Berth(BaseModel, frozen=True):
    number: int


class Tagged(BaseModel):
    tags: list[str]

    def __hash__(self):
        return len(self.tags)


def limited(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


NOON = datetime(2024, 5, 1, 12, tzinfo=timezone(timedelta(hours=2)))
UUID = "0b9e2c54-6f1d-4c3a-9a77-0d5e8f1b2c3d"

# A type, values that its grammar must take, and values that the type refuses.
TYPES = [
    (Log, [{"day": "2024-02-29", "buoys": [{"depth": 3, "tide": "low"}]}], [{"day": "2023-02-29"}]),
    (Point | None, [[1], [1, 2], None], [[], [1, 2, 3]]),
    (Boat, [{"kind": "sail", "masts": 2}], [{"masts": 2}, {}, {"kind": "sail", "funnels": 1}]),
    (Told, [{"kind": "steam"}], [{}]),
    (Tidy, [{"Name": "a b", "data": "YWJjZA=="}], [{"Name": "a ", "data": "YWJjZA=="}]),
    (Exacting, [{"price": "0.01", "wait": "PT60M", "pair": [1, 2]}], []),
    (frozenset[Any], [[1, "a"]], [[[1]]]),
    (set[Berth], [[{"number": 1}, {"number": 2}]], []),
    (set[Tagged], [[{"tags": ["a"]}]], []),
    (limited(set[tuple[int, Tide]], min_length=2), [[[1, "low"], [2, "low"]]], [[[1, "low"]] * 2]),
    (limited(dict[int, int], min_length=2), [{"1": 0, "2": 0}], [{"1": 0, "01": 0}]),
    (limited(str, pattern=r"^\D+$"), ["Zoë"], ["1", "٣"]),
    (limited(str, pattern=r"^[^\w]$"), ["!", "—"], ["a", "é"]),
    (limited(str, pattern=r"\bab\b"), ["ab c"], ["éab"]),
    (limited(str, pattern=re.compile("^[^a]b$", re.IGNORECASE)), ["cB"], ["Ab"]),
    (Hashable, [1], [[1]]),
    (dict[int, str], [{"4": "a", "-1": ""}], [{"x": "a"}]),
    (dict[limited(int, gt=-3, le=120), int], [{"-2": 0, "120": 0}], [{"-3": 0}, {"121": 0}]),
    (dict[limited(str, pattern="^a"), int], [{"ab": 1}], [{"b": 1}]),
    (dict[bool | None, int], [{"true": 1}], [{"null": 1}]),
    (dict[Level, dict[Tide, Level]], [{"1": {"low": 1}}], [{"2": {}}, {"1": {"mid": 1}}]),
    (dict[float, dict[date, int]], [{"1.5": {"2024-01-01": 1}}], [{"1.5": {"x": 1}}]),
    (collections.Counter[Decimal], [{"1.5": 1}], [{"x": 1}]),
    (collections.defaultdict[int, int], [{"1": 1}], [{"x": 1}]),
    (Decimal, ["1.50", "-3", 1.5], ["1x", ".", "NaN"]),
    (
        limited(Decimal, gt=0, max_digits=5, decimal_places=2),
        ["999.99", 0.01],
        ["0.0", 1000, 0.001],
    ),
    (
        limited(Decimal, ge=Decimal("-1.25"), lt=Decimal("10.5")),
        ["-1.25", "10.49"],
        ["10.50", "-2"],
    ),
    (limited(Decimal, max_digits=3), ["1.25", "125", 12.5], ["12.55", 1250]),
    (limited(Decimal, max_digits=2, decimal_places=2), ["0.25"], ["1.0"]),
    (limited(Decimal, multiple_of=Decimal("0.05")), [0.15], ["0.16", 0.16]),
    (limited(Decimal, multiple_of=Decimal("0.01"), le=0), ["-0.15", "0"], ["-0.155", "0.01"]),
    (Fraction, ["1/3", 0.5], ["1/0", "x"]),
    (complex, ["1+2j"], ["x"]),
    (limited(int | float, gt=3), [4, 3.5], [3]),
    (limited(str | list[int], max_length=1), ["a", [1]], ["ab", [1, 2]]),
    (Annotated[str, AfterValidator(str), Field(pattern="^a")], ["ab"], ["b"]),
    (limited(bytes, max_length=2), ["ab"], ["éé"]),
    (pydantic.Base64Str, ["aGk=", "aGV5"], ["a", "/w=="]),
    (pydantic.Base64UrlBytes, ["_w=="], ["a"]),
    (pydantic.ByteSize, ["1.5 GiB", 7], ["1 zz"]),
    (pydantic.UUID4, [UUID], [UUID.replace("-4", "-1"), UUID.replace("-9", "-1")]),
    (pydantic.HttpUrl, ["https://example.org/a?b=1", "http://[::1]:80"], ["a:b", "http://a.1"]),
    (pydantic.AnyUrl, ["mailto:a@b.org", "file:///a", "s3://a/b"], ["http://", "a://b:99999"]),
    (pydantic.KafkaDsn, ["kafka://a"], ["kafka:a"]),
    (pydantic.FileUrl, ["file:///a"], ["http://a"]),
    (pydantic.PostgresDsn, ["postgresql+asyncpg://u:p@a:5432,b/db"], ["postgres:///db"]),
    (tuple[Address, Address], [["10.0.0.1", "::1"]], [["x", "::1"]]),
    (pydantic.IPvAnyInterface, ["10.0.0.1/8", "::1/64"], ["10.0.0.1/33"]),
    (ipaddress.IPv4Network, ["10.128.0.0/9"], ["10.0.0.1/8"]),
    (ipaddress.IPv6Network, ["2001:db8::/32", "fe80::/10"], ["fe81::/10", "::1/64"]),
    (Path, ["a/b"], []),
    (re.Pattern, ["a+(b|c)"], ["("]),
    (datetime, ["2024-05-01T10:00:00", "2024-05-01T10:00:00.5Z"], ["2016-12-31T23:59:60Z"]),
    (pydantic.NaiveDatetime, ["2024-05-01T10:00:00"], ["2024-05-01T10:00:00Z"]),
    (pydantic.AwareDatetime, ["2024-05-01T10:00:00-07:00"], ["2024-05-01T10:00:00"]),
    (pydantic.PastDate, ["1999-12-31"], ["2999-01-01"]),
    (pydantic.FutureDatetime, ["2999-01-01T00:00:00Z"], [datetime.now(UTC).isoformat()]),
    (
        limited(datetime, gt=NOON, le=NOON + timedelta(days=9)),
        ["2024-05-01T12:00:01+02:00", "2024-05-05T00:00:00Z", "2024-05-10T12:00:00+02:00"],
        ["2024-05-01T12:00:00+02:00", "2024-05-01T12:30:00+03:00", "2024-05-10T11:00:00Z"],
    ),
    (limited(date, ge="2020-02-09", lt=date(2021, 1, 1)), ["2020-02-09"], ["2021-01-01"]),
    (limited(time, ge=time(9), le=time(17, 30)), ["09:00:00", "17:30:00"], ["17:30:01"]),
    (timedelta, ["P1DT2H", "-PT1.5S"], ["P", "P9999999999D"]),
    (limited(timedelta, gt=timedelta(minutes=90)), ["PT2H", "PT91M", "P1D"], ["PT90M", "-P1D"]),
]


@pytest.mark.filterwarnings("error::gramdec.GrammarWarning")
@pytest.mark.parametrize(("kind", "good", "bad"), TYPES, ids=[str(row[0])[:60] for row in TYPES])
def test_a_type_takes_all_that_its_grammar_admits(kind, good, bad):
    grammar, adapter = Grammar.from_schema(kind), pydantic.TypeAdapter(kind)
    for text in map(json.dumps, good):
        assert grammar.accepts(text), text
        assert automaton_of(grammar).parse_value(text) == adapter.validate_json(text)
    for text in map(json.dumps, bad):
        assert not grammar.accepts(text), text
        with pytest.raises((pydantic.ValidationError, ZeroDivisionError)):
            adapter.validate_json(text)
    for seed in range(SEEDS):
        adapter.validate_json(grammar.sample(seed))


def test_the_model_is_told_the_type_s_usual_schema():
    told = automaton_of(Grammar.from_schema(Exacting)).describe_schema()
    assert json.loads(told) == Exacting.model_json_schema()


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        (pydantic.FilePath, "a path that must"),
        (pydantic.ImportString, "ImportString"),
        (pydantic.Json[int], "JSON inside a string"),
        (limited(str, pattern=re.compile("a b", re.VERBOSE)), "verbose pattern"),
        (set[Sail], "no hash"),
        (frozenset[tuple[int, list[int]]], "no hash"),
        (limited(set[Decimal], min_length=2), "only in spelling"),
        (limited(dict[float, int], min_length=2), "only in spelling"),
        (pydantic.json_schema.SkipJsonSchema[int], "left out of the schema"),
        (type[int], "a class as a value"),
        (dict[tuple[int, int], int], "this type of key"),
        (enum.Enum("Size", {"A4": (210, 297)}), r"\[210, 297\]"),
        (limited(int, validation_alias=pydantic.AliasPath("a", 0)), "AliasPath"),
    ],
)
def test_what_no_grammar_can_promise_is_refused_by_name(kind, named):
    model = pydantic.create_model("Model", part=(kind, ...))
    with pytest.raises(UnsupportedError, match=named) as caught:
        grammar_for(model)
    assert caught.value.pointer.startswith(("/properties/part", "/$defs/Size"))
    with pytest.warns(GrammarWarning, match=named):
        Grammar.from_schema(model)
    with pytest.raises(UnsupportedError, match=named):
        Grammar.from_schema(list[model])
    with pytest.warns(GrammarWarning, match=named):
        Grammar.from_schema(list[model], lenient=True)


def test_a_class_that_pydantic_cannot_read_is_named():
    with pytest.raises(GrammarError, match="Grammar has no JSON Schema"):
        Grammar.from_schema(Grammar)


def test_a_choice_that_is_no_json_is_its_own_value():
    value = automaton_of(Grammar.from_choices(["yes", "7"])).parse_value
    assert (value("yes"), value("7")) == ("yes", 7)

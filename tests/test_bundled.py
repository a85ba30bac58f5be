import csv
import datetime
import io
import json
import warnings

import pytest

from gramdec import Grammar
from gramdec.bundled import bundled_grammars


@pytest.mark.parametrize("name", bundled_grammars())
def test_it_loads_without_warnings_and_samples_vary(name):
    with warnings.catch_warnings(action="error"):
        grammar = Grammar.load(name)
    samples = {grammar.sample(seed) for seed in range(8)}
    assert len(samples) > 1 and all(map(grammar.accepts, samples))


@pytest.mark.parametrize(
    ("name", "kind"), [("json", object), ("json-object", dict), ("json-array", list)]
)
def test_json_samples_parse(name, kind):
    grammar = Grammar.load(name)
    assert all(isinstance(json.loads(grammar.sample(seed)), kind) for seed in range(40))


@pytest.mark.parametrize(
    "text",
    [b"01", b"1.", b"[1,]", b'"\t"', b'"\\x"', b"NaN", b'"\xed\xa0\x80"', b'"\xc0\xaf"', b'"\xff"'],
)
def test_json_rejects(text):
    assert not Grammar.load("json").accepts(text)


def test_json_caps_every_run_of_whitespace():
    grammar = Grammar.load("json")
    marks = ["", "{", '"a"', ":", "[", "]", ",", '"b"', ":", "[", "1", ",", "{", "}", "]", "}", ""]
    assert grammar.accepts((" " * 64).join(marks))
    for gap in range(1, len(marks)):
        assert not grammar.accepts("".join(marks[:gap]) + " " * 65 + "".join(marks[gap:]))


def test_date_knows_the_calendar():
    grammar = Grammar.load("date")
    for year in (0, 1, 4, 100, 400, 1900, 2000, 2023, 2024):
        for month, day in ((month, day) for month in range(14) for day in (0, 1, 28, 29, 30, 31)):
            text = f"{year:04}-{month:02}-{day:02}"
            try:
                exists = bool(datetime.date.fromisoformat(text))
            except ValueError:
                exists = False
            assert grammar.accepts(text) == exists, text


def test_csv_accepts_what_python_writes():
    written = io.StringIO()
    csv.writer(written).writerows([["a", 'say "é", twice', ""], ["", "two\nlines", 3]])
    assert Grammar.load("csv").accepts(written.getvalue())
    assert not Grammar.load("csv").accepts('a"b,c')

"""Small grammars of every dialect, model-written after public bug reports against other engines."""

import json
from pathlib import Path

import pytest

from gramdec import Grammar

LINES = (Path(__file__).parent / "data" / "cases.jsonl").read_bytes().splitlines()


@pytest.mark.parametrize("case", [pytest.param(c, id=c["id"]) for c in map(json.loads, LINES)])
def test_case(case):
    if case["format"] == "schema":
        grammar = Grammar.from_schema(case["grammar"], extra_keys=True)
    else:
        grammar = Grammar.from_text(case["grammar"])
    assert [text for text in case["accept"] if not grammar.accepts(text)] == []
    assert [text for text in case["reject"] if grammar.accepts(text)] == []

"""Small grammars of every dialect, model-written after public bug reports against other engines."""

import json
from pathlib import Path

import pytest

from gramdec import Grammar

FILES = sorted((Path(__file__).parent / "data").glob("cases*.jsonl"))
LINES = [line for file in FILES for line in file.read_bytes().splitlines()]


@pytest.mark.parametrize("case", [pytest.param(c, id=c["id"]) for c in map(json.loads, LINES)])
def test_case(case):
    if case["format"] == "schema":
        grammar = Grammar.from_schema(case["grammar"], extra_keys=True)
    else:
        grammar = Grammar.from_text(case["grammar"], format=case["format"])
        assert grammar.format == case["format"]
        if case["id"] != "w3c-char-codes":  # It also reads as GBNF.
            assert Grammar.from_text(case["grammar"]).format == case["format"]
    assert [text for text in case["accept"] if not grammar.accepts(text)] == []
    assert [text for text in case["reject"] if grammar.accepts(text)] == []

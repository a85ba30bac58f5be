import json
from pathlib import Path

import pytest

from gramdec.doctor import Example, colours, diagnose, examples_text, parse_examples
from gramdec.errors import GrammarError
from gramdec.syntax.source import Source

DIALECTS = {
    'root = "a" .': ("ebnf", "EBNF"),
    'root ::= "a"': ("gbnf", "GBNF"),
    "root ::= 'a'": ("ebnf", "W3C's EBNF"),
    "root = 1*DIGIT / %x20": ("abnf", "ABNF"),
    'start: "a"': ("lark", "Lark"),
    'start: "a"{2}': ("lark", "llguidance's Lark"),
    "a+": ("regex", "a regex"),
    '["a", "b"]': ("choices", "a list of choices"),
    '{"type": "null"}': ("schema", "JSON Schema"),
}


@pytest.mark.parametrize("text", DIALECTS)
def test_it_says_which_dialect_it_read(text):
    diagnosis = diagnose(Source(text))
    assert (diagnosis.format, diagnosis.dialect) == DIALECTS[text]
    assert diagnosis.grammar.format == diagnosis.format


@pytest.mark.parametrize(
    "text",
    [
        'root ::= a nope\na ::= ("x"\nb ::= [z-a]\nc ::= "open\n',
        'root = a nope .\na = ("x" .\nb = "z" … "a" .\nc = "open\n',
        'root = a / nope\na = ("x"\nb = %x7A-61\nc = "open\n',
        'start: a b nope\na: ("x"\nb: /[z-a]/\nc: "open\n',
    ],
)
def test_all_errors_come_at_once(text):
    diagnosis = diagnose(Source(text))
    assert [error.line for error in diagnosis.errors] == [1, 2, 3, 4]
    assert diagnosis.grammar is None and diagnosis.dialect


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'a ::= "x" [b] <t> c* # d',
            "definition operator string pattern token name operator comment",
        ),
        ("a = %x20 / b ; c", "definition operator number operator name comment"),
        ('?a: B /c/\n%ignore "', "operator definition operator terminal pattern directive error"),
        (
            'a: %json {"b": 1}',
            "definition operator directive operator definition operator number operator",
        ),
    ],
)
def test_colours(text, expected):
    assert [span.kind for span in colours(text)] == expected.split()


def test_half_typed_grammars_get_colours_and_a_diagnosis():
    lines = (Path(__file__).parent.parent / "data" / "cases-wanted.jsonl").read_bytes().splitlines()
    for text in (case["grammar"] for case in map(json.loads, lines) if case["format"] != "schema"):
        for typed in (text[:n] for n in range(0, len(text) - 1, 5)):
            ends = [end for span in colours(typed) for end in span[:2]]
            assert ends == sorted(ends) and ends[-1:] <= [len(typed)]
            diagnosis = diagnose(Source(typed))
            assert bool(diagnosis.errors) == (diagnosis.grammar is None)


def test_examples_come_back_as_they_were_written():
    examples = [Example("a\n\u2028é\ud800"), Example("", False, {"note": "empty"})]
    assert parse_examples(Source(examples_text(examples))) == examples


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"text": "a"}', '"valid" is missing'),
        ('{"text": "a", "valid": "false"}', '"valid" must be true or false'),
        ('{"text": 1, "valid": true}', '"text" must be a string'),
        ("a", "not JSON"),
    ],
)
def test_a_wrong_example_has_its_line(line, words):
    with pytest.raises(GrammarError, match=f"^e:3:1: .*{words}"):
        parse_examples(Source('{"text": "", "valid": true}\n\n' + line, "e"))

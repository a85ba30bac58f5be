import json
import math
from fractions import Fraction

import pytest

from gramdec import Grammar

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}


def verdicts(schema, texts, **options):
    grammar = Grammar.from_schema(schema, **{"key_order": "any", "extra_keys": True} | options)
    return [text for text in texts if grammar.accepts(text)]


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        # Keys and items in disguise.
        ({"properties": {"a": INTEGER}}, ['{"a":1,"b":""}'], [r'{"\u0061":""}', '{"a":1,"a":""}']),
        ({"properties": {"a/é": False}}, ['{"a":1}'], [r'{"a\/é":1}', r'{"a/\u00e9":1}']),
        ({"minProperties": 2}, ['{"a":1,"b":1}'], ['{"a":1,"a":2}', r'{"a":1,"\u0061":2}']),
        ({"not": {"additionalProperties": INTEGER}}, ['{"a":"","b":1}'], ['{"a":"","a":1}']),
        (
            {"items": {"type": ["number", "string"]}, "uniqueItems": True},
            ['[1,10,1.5,"1","a","ab",""]', "[0,-1]"],
            ["[1,1.0]", "[0,-0]", "[10,1e1]", "[0.1,0.10]", '["a","b","a"]', r'["a","\u0061"]'],
        ),
        ({"not": {"const": "a"}}, ['"b"', r'"\u0062"'], ['"a"', r'"\u0061"']),
        # Lengths count code points.
        ({"maxLength": 1}, ['"🦉"', r'"\ud83e\udd89"', r'"\n"'], ['"ab"', r'"\ud83e"']),
        ({"pattern": "^(ab)+$", "minLength": 3, "maxLength": 5}, ['"abab"'], ['"ab"', '"ababab"']),
        # Patterns.
        ({"pattern": r"^\p{L}+\d$"}, ['"éж1"'], ['"é٣"', '"_1"', r'"a1\n"']),
        ({"pattern": r"^(?=.*\d)(?!.*--)[\w-.]+$"}, ['"a-1."'], ['"a--1"', '"a"']),
        ({"pattern": r"\bcat\b"}, ['"a cat."', '"cat"'], ['"cats"', '"bobcat"']),
        ({"pattern": "(^|/)x($|/)"}, ['"x"', '"a/x/b"'], ['"ax"']),
        ({"not": {"pattern": "^a$"}}, ['"b"'], ['"a"', r'"a\n"']),
        # Numbers that a double would round across the bound.
        ({"exclusiveMaximum": 7}, ["6.999999999999"], ["6.99999999999999999999", "7"]),
        ({"not": INTEGER}, ["1.5"], ["1.0", "1.00000000000000000001", "1e0"]),
        ({"maximum": 2**63 - 1}, [str(2**63 - 1)], [str(2**63), f"{2**63 - 2}.9"]),
        ({"multipleOf": 0.01}, ["19.99", "3", "-0.10"], ["0.001"]),
        ({"type": "number"}, ["1e307", "5e-324"], ["1e999", "1" * 65]),
        ({"minimum": 1e100}, ["1" + "0" * 101], ["9" * 100]),
        ({"exclusiveMinimum": 0, "maximum": 1e-30}, ["0." + "0" * 30 + "1"], ["0", "0.1"]),
        # Drafts.
        (DRAFT_4 | {"minimum": 1, "exclusiveMinimum": True}, ["2"], ["1"]),
        ({"items": [INTEGER], "additionalItems": STRING}, ['[1,""]'], ["[1,1]"]),
        ({"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}}, ['{"c":1}'], ['{"a":1}']),
        # References.
        ({"$defs": {"a/b": INTEGER}, "items": {"$ref": "#/$defs/a~1b"}}, ["[1]"], ['[""]']),
        ({"$defs": {"x": {"$anchor": "n"} | INTEGER}, "$ref": "#n"}, ["1"], ['""']),
        (
            {"$id": "urn:a", "$defs": {"x": {"$id": "urn:b"} | INTEGER}, "$ref": "urn:b"},
            ["1"],
            ["[]"],
        ),
        ({"type": "array", "items": {"not": {"$ref": "#"}}}, ["[1]", "[[[]]]"], ["[[]]"]),
        # Logic.
        ({"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, ["4", "9"], ["6", "5", '""']),
        ({"if": {"minimum": 5}, "then": {"const": 7}, "else": INTEGER}, ["7", "1"], ["6", "1.5"]),
        (
            {"contains": INTEGER, "minContains": 2, "maxContains": 2},
            ['[1,"",2]'],
            ["[1]", "[1,2,3]"],
        ),
        (
            {"anyOf": [{"properties": {"a": INTEGER}}, {}], "unevaluatedProperties": False},
            ['{"a":1}'],
            ['{"a":""}', '{"b":1}'],
        ),
    ],
)
def test_keywords(schema, valid, invalid):
    assert verdicts(schema, valid + invalid) == valid


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("date", ["2024-02-29"], ["2023-02-29", "2024-1-01"]),
        ("time", ["08:30:06.2+01:00", "23:59:60Z"], ["08:30:06", "24:00:00Z"]),
        ("date-time", ["1963-06-19t08:30:06z"], ["1963-06-19 08:30:06Z"]),
        ("duration", ["P1Y2M3DT4H", "P2W", "PT0S"], ["1D", "PT1D", "P1Y2W"]),
        ("email", ["a.b+c@d-e.org", '"a b"@[127.0.0.1]'], ["a..b@c", "a@-b", "a"]),
        ("idn-email", ["a@b.org"], ["a"]),
        ("hostname", ["a-b.example", "a" * 63], ["-a", "a_b", "a" * 64, "a." * 127 + "a"]),
        ("idn-hostname", ["example.org"], ["a b"]),
        ("ipv4", ["0.10.199.255"], ["256.0.0.1", "01.0.0.1", "1.2.3"]),
        (
            "ipv6",
            ["::", "1::8", "::ffff:1.2.3.4", "1:2:3:4:5:6:7:8"],
            [":::", "1::2::3", "12345::"],
        ),
        ("uri", ["https://u@[::1]:80/a%20?q#f", "urn:a:b"], ["/a", "http://a b", "a:%z", "a:é"]),
        ("uri-reference", ["", "../a", "#f"], ["\\a", "1:a"]),
        ("iri", ["http://é.org/雨"], ["é"]),
        ("iri-reference", ["é/雨"], ["a b"]),
        ("uri-template", ["/a/{b}{?c,d*}{e:3}"], ["{a", "{}"]),
        ("uuid", ["0f8fad5b-D9CB-469f-a165-70867728950e"], ["0f8fad5bd9cb469fa16570867728950e"]),
        ("json-pointer", ["", "/a~1b/"], ["a", "/~2"]),
        ("relative-json-pointer", ["0#", "2/a"], ["01", "/a"]),
        ("regex", [r"^(a|[0-9]{2,10})+\.$"], ["(a", "a**", "[z-a]"]),
    ],
)
def test_formats(name, valid, invalid):
    valid, invalid = (
        [json.dumps(text, ensure_ascii=False) for text in t] for t in (valid, invalid)
    )
    assert verdicts({"format": name}, valid + invalid) == valid
    if name != "regex" and not name.startswith("idn-"):
        assert verdicts({"not": {"format": name}}, valid + invalid) == invalid


@pytest.mark.parametrize("step", [None, Fraction(1, 4), Fraction(7)])
@pytest.mark.parametrize(("low", "high"), [(-12.5, 103), (0.05, 0.75), (-99, -7), (14, math.inf)])
def test_every_short_number_is_judged_exactly(low, high, step):
    schema = {"exclusiveMinimum": low} | ({"maximum": high} if high < math.inf else {})
    schema |= {"multipleOf": float(step)} if step else {}
    wholes = [f"{sign}{n}" for sign in ("", "-") for n in [*range(16), 91, 98, 99, 102, 103, 1001]]
    texts = [whole + rest for whole in wholes for rest in ("", ".0", ".05", ".25", ".5", ".750")]
    inside = [t for t in texts if Fraction(str(low)) < Fraction(t) <= high]
    assert verdicts(schema, texts) == [t for t in inside if not step or Fraction(t) % step == 0]


def test_no_prefix_leads_into_a_corner():
    unique = Grammar.from_schema({"items": {"enum": ["a", "b"]}, "uniqueItems": True})
    assert unique.check('["a","a').status == unique.check('["a","b",').status == "rejected"
    assert Grammar.from_schema({"minimum": 50, "maximum": 60}).check("7").status == "rejected"
    full = Grammar.from_schema({"required": ["z"], "maxProperties": 1})
    assert full.check('{"a').status == "rejected"

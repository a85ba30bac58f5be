"""Schemas as OpenAPI files, MCP servers, Zod and Gemini's SDK write them, in JSON or YAML."""

import json

import pytest

from gramdec import Grammar, GrammarError, GrammarWarning, LimitError, UnsupportedError
from gramdec.grammar import automaton_of

INTEGER = {"type": "integer"}
DRAFT_3 = {"$schema": "http://json-schema.org/draft-03/schema#"}
FLAGGED = {"properties": {"a": INTEGER | {"required": True}, "b": {"required": False}}}


def accepted(schema, texts):
    return list(filter(Grammar.from_schema(schema, extra_keys=True).accepts, texts))


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (INTEGER | {"nullable": True, "minimum": 1}, ["null", "1"], ["0", '""']),
        (INTEGER | {"nullable": False}, ["1"], ["null"]),
        ({"not": INTEGER | {"nullable": True}}, ['""'], ["null", "1"]),
        (FLAGGED, ['{"a":1}', '{"a":1,"b":1}'], ["{}", '{"b":1}']),
        (DRAFT_3 | FLAGGED | {"required": True}, ['{"a":1}'], ["{}"]),
        ({"not": FLAGGED}, ["{}", '{"a":""}'], ['{"a":1}']),
        ({"type": "ARRAY", "items": {"type": "Integer"}, "minItems": "1"}, ["[1]"], ["[]", '[""]']),
        ({"const": 1e23}, ["1e+23", "1e23"], [str(10**23)]),
        ({"const": 10**23}, [str(10**23)], ["1e+23"]),
        ({"const": 2**53}, [str(2**53), f"{2**53}.0"], [str(2**53 + 1)]),
        (INTEGER | {"not": {"const": 1e23}}, ["1"], [str(10**23), str(int(1e23))]),
    ],
)
def test_other_spellings(schema, valid, invalid):
    assert accepted(schema, valid + invalid) == valid


def test_what_only_draft_3_has_is_refused():
    with pytest.raises(UnsupportedError, match="'divisibleBy'"):
        Grammar.from_schema(DRAFT_3 | {"divisibleBy": 2})
    with pytest.warns(GrammarWarning, match="'divisibleBy' belongs to draft 3"):
        assert Grammar.from_schema({"divisibleBy": 2}).accepts("3")


@pytest.mark.parametrize(
    "beside", [INTEGER | {"enum": [1]}, {"allOf": [INTEGER]}, INTEGER | DRAFT_3]
)
def test_a_nullable_that_allows_no_null_warns(beside):
    with pytest.warns(GrammarWarning, match="#/nullable"):
        assert accepted(beside | {"nullable": True}, ["1", "null"]) == ["1"]


def pasted(definition):
    return {"$defs": {"x": definition}, "items": {"$ref": "#/$defs/x"}}


def test_a_pasted_schema_finds_its_own_definitions():
    schema = {"properties": {"a": pasted(INTEGER), "b": pasted({"type": "null"})}}
    with pytest.warns(GrammarWarning, match=r"taken as #/properties/[ab]/\$defs/x"):
        assert accepted(schema, ['{"a":[null]}', '{"a":[1],"b":[null]}']) == [
            '{"a":[1],"b":[null]}'
        ]
    schema["properties"]["c"] = {"$ref": "#/$defs/x"}
    with pytest.raises(GrammarError, match="could mean"):
        Grammar.from_schema(schema)


def test_the_roots_definition_wins_over_a_pasted_one():
    with pytest.warns(GrammarWarning, match="not the nearer"):
        schema = {"$defs": {"x": {"type": "null"}}, "items": pasted(INTEGER)}
        assert accepted(schema, ["[[1]]", "[[null]]"]) == ["[[null]]"]


def test_a_pattern_overrules_a_format_only_if_they_share_no_string():
    texts = ['"06:30"', '"06:30:00Z"']
    assert accepted({"format": "time", "pattern": "^06:30"}, texts) == texts[1:]
    with pytest.warns(GrammarWarning, match="only the pattern holds"):
        assert accepted({"format": "time", "pattern": "^06:30$"}, texts) == texts[:1]


def test_dropped_keywords_are_listed():
    schema = {"properties": {"a/b": {"pattern": r"(a)\1"}}, "required": ["a/b"]}
    with pytest.warns(GrammarWarning):
        grammar = Grammar.from_schema(schema, lenient=True)
    assert automaton_of(grammar).dropped == (("pattern", "/properties/a~1b/pattern"),)
    assert not grammar.accepts("{}")


YAML = """\
# A comment.
properties:
  no: &small {type: [integer, null], maximum: 1e1}
  200:
    <<: *small
    maximum: 0x10
  on:
    enum: [no, 2024-01-31, 12:30, 01234, 1_0, true, ~, .5, "1"]
"""
SMALL = {"type": ["integer", None], "maximum": 10}
LISTED = ["no", "2024-01-31", "12:30", "01234", "1_0", True, None, 0.5, "1"]


def test_yaml_means_the_json_that_it_looks_like():
    meant = {"properties": {"no": SMALL, "200": SMALL | {"maximum": 16}, "on": {"enum": LISTED}}}
    grammar = Grammar.from_schema(YAML)
    assert json.loads(automaton_of(grammar).describe_schema()) == meant
    assert grammar.accepts('{"no": null, "200": 16, "on": "no"}')


@pytest.mark.parametrize("text", ["type: integer\r\n", "{type: integer}", '{\t"type": "integer"}'])
def test_a_yaml_file(tmp_path, text):
    (path := tmp_path / "age.YML").write_text(text, encoding="utf-8-sig")
    grammar = Grammar.load(path, format="schema")
    assert grammar.accepts("1") and not grammar.accepts("null")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("items:\n  type: strnig", 2, "#/items/type"),
        ("items:\n\ttype: string", 2, "not tabs"),
        ("type: string\n---\ntype: integer", 2, "single document"),
        ("maximum: 1\nmaximum: 2", 2, "given twice"),
        ("const:\n  .inf", 2, "finite"),
        ("const: !!python/name:os.getcwd", 1, "tag"),
        ("items: &a\n  not: *a", 1, "its own anchor"),
        ("const: a\x00", 1, "not YAML"),
        ("# Nothing.", 1, "empty"),
        ("{type: string}", 1, "not JSON"),
        ("items:\n\xa0\xa0type: string", 2, "no-break space"),
        ("title: a\ntype:\xa0string", 2, "no-break space"),
        ("```yaml\ntype: string\n```", 1, "fence"),
        ('{"type": "string"\n// why\n}', 2, "comments"),
        ('{"enum": [1,]}', 1, "comma"),
        ("{'type': 'string'}", 1, "double quotes"),
        ('{"uniqueItems": True}', 1, "as JSON does"),
    ],
)
def test_errors_in_a_text_have_a_line_and_a_cause(text, line, words):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_schema(text)
    assert caught.value.line == line and words in str(caught.value)


def test_aliases_stop_at_a_limit():
    lines = ["a0: &a0 [1, 1]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))]
    with pytest.raises(LimitError, match="YAML_ALIAS_VALUES"):
        Grammar.from_schema("\n".join(lines))

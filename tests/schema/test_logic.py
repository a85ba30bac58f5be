"""Dynamic references, the unevaluated keywords, and logic that could explode."""

import json

import pytest
from jsonschema import Draft202012Validator

from gramdec import Grammar, GrammarError, GrammarWarning, LimitError

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
LIST = {
    "$id": "list",
    "items": {"$dynamicRef": "#item"},
    "$defs": {"item": {"$dynamicAnchor": "item"}},
}


def list_of(name, item):
    return {"$id": name, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item"} | item}}


TREE = {"$id": "tree", "$recursiveAnchor": True, "items": {"$recursiveRef": "#"}}
EITHER = {
    "anyOf": [{"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}],
    "unevaluatedProperties": False,
}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (
            {
                "prefixItems": [list_of("a", INTEGER), list_of("b", STRING), {"$ref": "list"}],
                "$defs": {"list": LIST},
            },
            ['[[1],[""],[1,""]]'],
            ['[[""]]', "[[1],[1]]"],
        ),
        (
            {"$recursiveAnchor": True, "$ref": "tree", "maxItems": 1, "$defs": {"tree": TREE}},
            ["[[[1]]]"],
            ["[[[1,1]]]"],
        ),
        ({"$ref": "tree", "maxItems": 1, "$defs": {"tree": TREE}}, ["[[[1,1]]]"], ["[1,1]"]),
        ({"contains": INTEGER, "unevaluatedItems": STRING}, ['["",1,2]'], ["[1,null]", '[""]']),
        ({"not": EITHER}, ['{"a":"","b":1}', '{"c":1}'], ['{"a":1,"b":1}', '{"a":1}', "{}"]),
    ],
)
def test_verdicts(schema, valid, invalid):
    grammar = Grammar.from_schema(schema, extra_keys=True)
    assert list(filter(grammar.accepts, valid + invalid)) == valid


def tagged(n, is_required):
    others = {f"{name}{n}": INTEGER for name in "abc"}
    return {"properties": others | {"tag": {"const": n}}, "required": ["tag"] * is_required}


@pytest.mark.parametrize("is_required_inside", [False, True])
def test_negating_many_tagged_branches_does_not_multiply(is_required_inside):
    choice = {"oneOf": [tagged(n, is_required_inside) for n in range(20)]}
    schema = {"type": "object", "required": ["tag"], "allOf": [choice]}
    texts = ['{"tag":3,"a4":""}', '{"tag":3,"a3":""}', '{"tag":20}']
    for written, valid in ((schema, texts[:1]), ({"not": schema}, texts[1:])):
        grammar = Grammar.from_schema(written, key_order="any", extra_keys=True)
        assert list(filter(grammar.accepts, texts)) == valid


def test_branches_with_optional_tags_keep_their_simplest_objects():
    choice = {"type": "object", "oneOf": [tagged(n, False) for n in range(20)]}
    with pytest.warns(GrammarWarning, match="#/oneOf: .* may be left out"):
        grammar = Grammar.from_schema(choice, key_order="any")
    assert all(grammar.accepts(f'{{"a{n}":1,"tag":{n}}}') for n in range(20))
    assert not grammar.accepts('{"a3":1}')
    for seed in range(5):
        Draft202012Validator(choice).validate(json.loads(grammar.sample(seed)))


def test_what_is_left_out_of_a_one_of_does_not_pass_its_negation():
    choice = {"oneOf": [tagged(n, False) for n in range(8)]}
    rare = {f"c{n}": "" for n in range(1, 8)}
    assert Draft202012Validator(choice).is_valid(rare)
    with pytest.raises(GrammarError, match="no value can satisfy"):
        Grammar.from_schema({"const": rare, "not": choice})


def test_dynamic_scopes_stop_at_a_limit():
    def resource(level, side):
        following = [{"$ref": f"{other}{level + 1}"} for other in "ab" if level < 30]
        return {"$id": f"{side}{level}", "$dynamicAnchor": f"x{level}", "allOf": [*following, {}]}

    definitions = {f"{side}{n}": resource(n, side) for n in range(31) for side in "ab"}
    with pytest.raises(LimitError, match="dynamic scopes"):
        Grammar.from_schema({"$ref": "a0", "$defs": definitions})


def test_many_dependencies_do_not_multiply():
    needs = {f"a{n}": [f"b{n}"] if n % 2 else {"required": [f"b{n}"]} for n in range(60)}
    grammar = Grammar.from_schema({"dependencies": needs})
    texts = ['{"a1":1,"b2":1,"b1":1}', '{"a1":1,"b2":1}', '{"a2":1}']
    assert list(filter(grammar.accepts, texts)) == texts[:1]

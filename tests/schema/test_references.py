"""Dynamic references, and what `unevaluatedItems` and `unevaluatedProperties` see."""

import pytest

from gramdec import Grammar, LimitError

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


def test_dynamic_scopes_stop_at_a_limit():
    def resource(level, side):
        following = [{"$ref": f"{other}{level + 1}"} for other in "ab" if level < 30]
        return {"$id": f"{side}{level}", "$dynamicAnchor": f"x{level}", "allOf": [*following, {}]}

    definitions = {f"{side}{n}": resource(n, side) for n in range(31) for side in "ab"}
    with pytest.raises(LimitError, match="dynamic scopes"):
        Grammar.from_schema({"$ref": "a0", "$defs": definitions})

"""Warnings about the properties and branches that no document can have."""

import warnings

import pytest

from gramdec import Grammar

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
LINK = {"type": "object", "properties": {"next": {"$ref": "#/$defs/link"}}, "required": ["next"]}


def unwritable(schema):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Grammar.from_schema(schema)
    messages = [str(warning.message) for warning in caught]
    return [line.partition(": ")[0] for line in messages if line.endswith("can never be written")]


@pytest.mark.parametrize(
    "schema",
    [
        INTEGER | {"enum": ["1"]},
        INTEGER | {"minimum": 0.2, "maximum": 0.8},
        STRING | {"pattern": "^a{5}$", "maxLength": 4},
        STRING | {"format": "uuid", "maxLength": 8},
        {"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True, "minItems": 3},
        {"enum": []},
    ],
)
def test_a_property_or_a_branch_without_a_value(schema):
    assert unwritable({"properties": {"a/b": schema, "c": INTEGER}}) == ["#/properties/a~1b"]
    assert unwritable({"items": {"anyOf": [{"type": "null"}, schema]}}) == ["#/items/anyOf/1"]


@pytest.mark.parametrize(
    "beside",
    [
        {"propertyNames": {"const": "b"}},
        {"required": ["b"], "maxProperties": 1},
        {"not": {"required": ["a"]}},
        {"dependentRequired": {"a": ["c"]}, "additionalProperties": False},
        {"allOf": [{"properties": {"b": {}}, "additionalProperties": False}]},
    ],
)
def test_a_property_that_its_object_rules_out(beside):
    assert unwritable({"properties": {"a": INTEGER, "b": INTEGER}} | beside) == ["#/properties/a"]


@pytest.mark.parametrize(
    ("schema", "pointers"),
    [
        ({"oneOf": [INTEGER, {"type": "number"}]}, ["#/oneOf/0"]),
        ({"anyOf": [INTEGER, STRING], "type": "string"}, ["#/anyOf/0"]),
        (
            {"properties": {"a": {"$ref": "#/$defs/link"}}, "$defs": {"link": LINK}},
            ["#/properties/a"],
        ),
        ({"properties": {"a": False, "b": {"not": {}}}, "anyOf": [False, True]}, []),
        ({"properties": {"a": {}, "b": {}}, "oneOf": [{"required": [k]} for k in "ab"]}, []),
        ({"not": {"properties": {"a": {"enum": []}}, "required": ["b"]}}, []),
    ],
)
def test_which_places_are_named(schema, pointers):
    assert unwritable(schema) == pointers

"""Ten times the size costs about ten times the work, counted in steps of fuel."""

import json

import pytest
from jsonschema import Draft202012Validator

from gramdec import Grammar
from gramdec.cache import SHARED
from gramdec.fuel import Fuel

INTEGER = {"type": "integer"}


def keys(count, required=False, **options):
    names = [f"key_{n}" for n in range(count)]
    schema = {"properties": dict.fromkeys(names, INTEGER), "required": names * required}
    assert Grammar.from_schema(schema, **options).accepts(json.dumps(dict.fromkeys(names, 1)))


def keys_in_any_order(count):
    keys(count, True, key_order="any")


def tagged_branches(count):
    tags = [{"properties": {"tag": {"const": n}}, "required": ["tag"]} for n in range(count)]
    assert Grammar.from_schema({"type": "object", "oneOf": tags}).accepts('{"tag": 7}')


def unique_items(count):
    grammar = Grammar.from_schema({"items": INTEGER, "uniqueItems": True})
    assert grammar.accepts(json.dumps(list(range(count))))


def sampled(schema):
    grammar = Grammar.from_schema(schema)
    text = grammar.sample(1)
    assert grammar.accepts(text)
    Draft202012Validator(schema).validate(json.loads(text))


def least_items(count):
    sampled({"type": "array", "items": INTEGER, "uniqueItems": True, "minItems": count})


def least_keys(count):
    sampled({"type": "object", "minProperties": count})


def steps(job, size):
    SHARED.clear()
    fuel = Fuel()
    before = fuel.left
    with fuel.burning():
        job(size)
    return before - fuel.left


@pytest.mark.parametrize(
    "job", [keys, keys_in_any_order, tagged_branches, unique_items, least_items, least_keys]
)
def test_work_is_near_linear(job):
    assert steps(job, 300) < 20 * steps(job, 30)


@pytest.mark.parametrize("pattern", ["", "a", "^(ab)+c$", r"^\w+( \w+)*!$"])
def test_a_long_string_makes_no_state_for_each_character(pattern):
    SHARED.clear()
    sampled({"type": "string", "pattern": pattern, "minLength": 20_000, "maxLength": 20_001})
    assert SHARED.used < 200 * 20_000


def test_a_skimmed_run_is_refused_at_its_first_wrong_character():
    grammar = Grammar.from_schema({"pattern": "^[a-zé]+[0-9]$", "maxLength": 9})
    assert [grammar.check(text).offset for text in ('"abé-de', '"abcdefghij')] == [4, 9]

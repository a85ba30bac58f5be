"""`uniqueItems` over arrays and objects, against enumerating every value."""

import json
import random
from itertools import permutations, product

import pytest
from jsonschema import Draft202012Validator

from gramdec import Grammar, GrammarError, UnsupportedError, Vocabulary
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import DEAD, Parser
from tests.support.tokens import allowed_tokens, legal_tokens

BIT, STRING, INTEGER = {"type": "integer", "enum": [0, 1]}, {"type": "string"}, {"type": "integer"}
ZERO = INTEGER | {"const": 0}


def set_of(items, **more):
    return {"type": "array", "uniqueItems": True, "items": items, **more}


def tuple_of(*items):
    return {"type": "array", "prefixItems": list(items), "items": False, "minItems": len(items)}


def record(required, **properties):
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": list(required)}


def compact(value):
    return json.dumps(value, separators=",:")


def language(schema, **options):
    """Every text of a finite grammar. Each prefix on the way must lead to one."""
    parser = Parser(automaton_of(Grammar.from_schema(schema, whitespace="compact", **options)))
    texts, todo = set(), [(b"", parser.start)]
    for text, position in todo:
        readers = [state.moves or state.expand() for state, _, _ in parser.readers(position)]
        steps = {byte: parser.step(position, byte) for moves in readers for byte in moves.edges}
        assert steps or parser.is_complete(position), text
        assert DEAD not in steps.values()
        texts |= {text.decode()} if parser.is_complete(position) else set()
        todo += [(text + bytes([byte]), after) for byte, after in steps.items()]
    return texts


@pytest.mark.usefixtures("caches")
@pytest.mark.parametrize(
    ("item", "spellings"),
    [
        (tuple_of(BIT, BIT), [[list(pair)] for pair in product([0, 1], repeat=2)]),
        (tuple_of(INTEGER | {"enum": [1, 12]}, {"const": "x"}), [[[1, "x"]], [[12, "x"]]]),
        ({"enum": [[], {}, "a", ["a"]]}, [[[]], [{}], ["a"], [["a"]]]),
        (set_of(BIT, maxItems=2, minItems=2), [[[0, 1]], [[1, 0]]]),
        ({"anyOf": [tuple_of(BIT), tuple_of(INTEGER | {"enum": [1, 2]})]}, [[[0]], [[1]], [[2]]]),
        (
            record("ab", a=BIT, b=ZERO),
            [[{"a": n, "b": 0}, {"b": 0, "a": n}] for n in (0, 1)],
        ),
        (record("", a=tuple_of(BIT)), [[{}], [{"a": [0]}], [{"a": [1]}]]),
        (
            {
                "type": "object",
                "propertyNames": {"enum": ["a", "b"]},
                "additionalProperties": ZERO,
            },
            [[{}], [{"a": 0}], [{"b": 0}], [{"a": 0, "b": 0}, {"b": 0, "a": 0}]],
        ),
    ],
)
def test_exactly_the_arrays_without_a_repeat_and_no_corners(item, spellings):
    for least in (0, len(spellings)):
        expected = {
            compact(items)
            for size in range(least, len(spellings) + 1)
            for chosen in permutations(spellings, size)
            for items in product(*chosen)
        }
        assert language(set_of(item, minItems=least), key_order="any") == expected
    with pytest.raises(GrammarError, match="no value can satisfy"):
        Grammar.from_schema(set_of(item, minItems=len(spellings) + 1))


def test_any_json_is_compared_by_value():
    grammar = Grammar.from_schema({"uniqueItems": True})
    chance = random.Random(0)

    def value(depth):
        kind = chance.randrange(4 if depth else 2)
        if kind < 2:
            return chance.choice([0, 1, 10, True, None, "", "a"])
        inner = [value(depth - 1) for _ in range(chance.randrange(3))]
        return inner if kind == 2 else dict(zip(chance.sample("ab", 2), inner, strict=False))

    for _ in range(150):
        items = [value(2) for _ in range(4)]
        is_unique = len({json.dumps(item, sort_keys=True) for item in items}) == len(items)
        assert grammar.accepts(json.dumps(items, indent=chance.choice([None, 1]))) == is_unique
    for disguised in ("[[1],[1.0]]", '[{"a":1},{"a":2,"a":1}]', r'[["a"],["\u0061"]]'):
        assert not grammar.accepts(disguised)


def test_trailing_zeros_are_allowed_and_disguise_nothing():
    grammar = Grammar.from_schema({"uniqueItems": True})
    valid = ["[1.0,2.50,-3.00,0.0]", '[{"a":10.0},{"a":1.0}]', "[[1.0,1],[1.00,2]]", "[1,1.01]"]
    invalid = ["[1.0,1]", "[2.5,2.50]", "[0,-0.0]", '[{"a":1.0},{"a":1.00}]', "[true.0]", "[1.]"]
    invalid.append(f"[{2**53}.0,{2**53 + 1}.0]")
    assert list(filter(grammar.accepts, valid + invalid)) == valid
    assert not Grammar.from_schema(set_of(INTEGER)).accepts("[1.0]")


@pytest.mark.parametrize("least", [0, 2, 3])
def test_unique_items_that_must_contain_one(least):
    schema = set_of({"enum": list("abc")}, contains={"const": "c"}, minItems=least)
    arrays = (items for size in range(least, 4) for items in permutations("abc", size))
    assert language(schema) == {compact(items) for items in arrays if "c" in items}


def test_branches_that_are_both_unique_need_no_negation_of_it():
    grammar = Grammar.from_schema({"oneOf": [set_of(STRING), set_of(INTEGER)]})
    assert list(filter(grammar.accepts, ["[1,2]", "[]", "[1,1]"])) == ["[1,2]"]


LINKED = {"$defs": {"link": record("", next={"$ref": "#/$defs/link"})}}


@pytest.mark.parametrize(
    "schema",
    [
        set_of(record("ab", a=STRING, b=INTEGER), minItems=40),
        set_of(tuple_of(*[BIT] * 4), minItems=16),
        set_of(set_of(STRING, minItems=2), minItems=5),
        set_of({"type": "object"}, minItems=5),
        LINKED | set_of({"$ref": "#/$defs/link"}, minItems=4),
        tuple_of({"type": "boolean"}, {"const": "a"}, {"type": "boolean"}) | {"uniqueItems": True},
    ],
)
def test_samples_are_valid(schema):
    grammar = Grammar.from_schema(schema)
    for seed in range(2):
        Draft202012Validator(schema).validate(json.loads(grammar.sample(seed)))


def test_a_tuple_whose_items_compete_for_values_is_refused():
    with pytest.raises(UnsupportedError, match="so few values"):
        Grammar.from_schema(tuple_of(BIT, {"const": 1}) | {"uniqueItems": True})


def test_long_and_deep_items():
    for item in ("[" * 60 + "]" * 60, compact([0] * 500)):
        grammar = Grammar.from_schema({"uniqueItems": True})
        assert grammar.check(f"[{item},{item}]").offset == 2 * len(item) + 1


def test_the_stack_shows_the_path_inside_an_item():
    stack = Grammar.from_schema(set_of(record("a", a=STRING))).check('[{"a": "x').stack
    assert stack == ("$", "[]", ".a", "string")


@pytest.mark.usefixtures("caches")
@pytest.mark.parametrize(
    ("item", "text"),
    [
        (record("a", a=STRING, b=INTEGER), '[{"a":"a"},{"a":"a","b":1},{"a":"a","b":11},{"a":"b"'),
        (tuple_of(STRING, BIT), '[["a",1],["a",0],["aa",1],["a'),
        ({"type": "object"}, '[{"a":1},{"a":1,"b":"a"},{"b":"a","a":1'),
        (set_of(STRING), '[["a"],["a","b"],["a","b"'),
    ],
)
def test_masks_equal_checking_each_token(item, text):
    pieces = ["".join(run) for size in (1, 2) for run in product('ab"01,:[]{}', repeat=size)]
    pieces += ['a"}', 'a"]', '",1]', '",0]', 'a"},{"a":"a"}', 'a"],["a"]', 'a":1}', 'a","a"']
    vocabulary = Vocabulary([b"", *(piece.encode() for piece in pieces)], [0])
    matcher = Grammar.from_schema(set_of(item)).matcher(vocabulary)
    for character in text:
        assert matcher.advance(1 + pieces.index(character))
        assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary)

"""Random schemas against the jsonschema library: the same verdicts, valid samples, no dead ends."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from gramdec import Grammar, GrammarError, LimitError, UnsupportedError
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.completion import shortest_completion

KEYS = st.sampled_from(["a", "b", "ab"])
COUNTS = st.integers(0, 3)
NUMBERS = st.sampled_from([-2, -0.5, 0, 1, 1.5, 2, 10, 25])
PATTERNS = st.sampled_from(["a", "^a", "b$", "^[ab]{2}$", "^(?!ab)", r"^\w+$", "^.*$", "^(ab)+$"])
TYPES = st.sampled_from(["null", "boolean", "integer", "number", "string", "array", "object"])
SCALARS = st.one_of(st.none(), st.booleans(), NUMBERS, st.text('ab"\n', max_size=3))
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.just("c"), inner, max_size=3)
    ),
    max_leaves=5,
)
PLAIN = {
    "type": TYPES | st.lists(TYPES, min_size=1, max_size=3, unique=True),
    "enum": st.lists(VALUES, min_size=1, max_size=3),
    "const": VALUES,
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], NUMBERS),
    "multipleOf": st.sampled_from([0.5, 2, 5]),
    **{end + size: COUNTS for end in ("min", "max") for size in ("Length", "Items", "Properties")},
    **dict.fromkeys(["minContains", "maxContains"], COUNTS),
    "pattern": PATTERNS,
    "uniqueItems": st.just(True),
    "required": st.lists(KEYS, max_size=2, unique=True),
    "dependentRequired": st.dictionaries(KEYS, st.lists(KEYS, max_size=1), max_size=2),
}


def objects_of(keywords):
    pairs = st.one_of([st.tuples(st.just(name), values) for name, values in keywords.items()])
    return st.lists(pairs, min_size=1, max_size=4).map(dict)


def around(inner):
    single = ["not", "if", "then", "else", "items", "contains", "additionalProperties"]
    single += ["propertyNames", "unevaluatedProperties", "unevaluatedItems"]
    several = st.lists(inner, min_size=1, max_size=3)
    return objects_of(
        {name: PLAIN[name] for name in ("type", "required", "uniqueItems")}
        | dict.fromkeys(["minItems", "minProperties", "maxProperties"], COUNTS)
        | dict.fromkeys(single, inner)
        | dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], several)
        | dict.fromkeys(
            ["properties", "dependentSchemas"], st.dictionaries(KEYS, inner, max_size=2)
        )
        | {"patternProperties": st.dictionaries(PATTERNS, inner, max_size=2)}
    )


SCHEMAS = st.recursive(objects_of(PLAIN) | st.booleans(), around, max_leaves=6)


@settings(max_examples=400)
@given(SCHEMAS, st.lists(VALUES, max_size=8), st.sampled_from(["any", "schema"]), st.booleans())
def test_generated_schemas(schema, values, key_order, extra_keys):
    validator = Draft202012Validator(schema)
    try:
        grammar = Grammar.from_schema(schema, key_order=key_order, extra_keys=extra_keys)
    except (UnsupportedError, LimitError):
        return
    except GrammarError as error:
        assert "no value can satisfy" in error.message
        assert not any(validator.is_valid(v) for v in values if "\\n" not in json.dumps(v))
        return
    for value in values:
        text = json.dumps(value)
        if grammar.accepts(text):
            assert validator.is_valid(value)
        elif key_order == "any" and extra_keys and "\\n" not in text:
            assert not validator.is_valid(value)
    parser = Parser(automaton_of(grammar))
    for seed in range(3):
        sample = grammar.sample(seed).encode()
        assert validator.is_valid(json.loads(sample)), sample
        prefix = sample[: len(sample) * seed // 3]
        whole = prefix + shortest_completion(parser, parser.feed(parser.start, prefix)[0])
        assert validator.is_valid(json.loads(whole)), whole

import enum
import json
from typing import Literal

import pydantic
import pytest

from gramdec import (
    GramdecError,
    Grammar,
    GrammarError,
    GrammarWarning,
    LimitError,
    UnsupportedError,
    Vocabulary,
    generate,
)
from tests.support.models import PROMPT, Scripted, encode, random_llama
from tests.support.tokens import allowed_tokens, legal_tokens, vocabulary_of

PAIR = {"properties": {"a": {"type": "integer"}, "b": {"type": "array"}}, "required": ["b"]}


def test_key_order():
    texts = ['{"a":1,"b":[]}', '{"b":[],"a":1}', '{"b":[],"b":[]}']
    assert list(map(Grammar.from_schema(PAIR).accepts, texts)) == [True, False, False]
    assert list(map(Grammar.from_schema(PAIR, key_order="any").accepts, texts)) == [
        True,
        True,
        False,
    ]


def test_extra_keys_are_left_out_only_where_the_schema_is_silent():
    text = '{"b":[],"c":1}'
    assert not Grammar.from_schema(PAIR).accepts(text)
    assert Grammar.from_schema(PAIR, extra_keys=True).accepts(text)
    for more in (
        {"additionalProperties": True},
        {"required": ["c"]},
        {"patternProperties": {"c": {}}},
    ):
        assert Grammar.from_schema(PAIR | more).accepts(text)
    assert Grammar.from_schema({"type": "object"}).accepts(text)
    assert Grammar.from_schema(PAIR | {"minProperties": 3}).accepts('{"a":1,"b":[],"c":1}')


def test_whitespace():
    value = {"a": 1, "b": [1, {}]}
    texts = [json.dumps(value, indent=4), json.dumps(value), json.dumps(value, separators=",:")]
    for style, accepted in (("flexible", texts), ("spaced", texts[1:2]), ("compact", texts[2:])):
        assert list(filter(Grammar.from_schema(PAIR, whitespace=style).accepts, texts)) == accepted
    assert Grammar.from_schema(PAIR).check("{" + " " * 129).status == "rejected"
    with pytest.raises(GramdecError, match="unknown whitespace"):
        Grammar.from_schema(PAIR, whitespace="none")


def test_large_schemas_stay_small():
    keys = [f"key{n}" for n in range(200)]
    schema = {"properties": {key: {"maxLength": 70_000} for key in keys}}
    grammar = Grammar.from_schema(schema, key_order="any")
    assert grammar.accepts(json.dumps(dict.fromkeys(reversed(keys), "x")))
    assert len(grammar._parser._positions) < 5000


def test_a_long_bounded_string_is_counted_exactly_and_in_few_steps():
    grammar = Grammar.from_schema({"minLength": 69_999, "maxLength": 70_000})
    texts = ['"' + "é" * 500 + r"\n" + "a" * (n - 501) + '"' for n in range(69_998, 70_002)]
    assert list(map(grammar.accepts, texts)) == [False, True, True, False]
    assert grammar.check(texts[3]).offset == 70_002
    assert not grammar.accepts(texts[1].encode().replace(b"\xa9", b"\xff", 1))
    assert len(grammar._parser._positions) < 300


def test_the_stack_shows_the_path():
    schema = {"properties": {"pets": {"items": {"properties": {"name": {"type": "string"}}}}}}
    stack = Grammar.from_schema(schema).check('{"pets": [{"name": "To').stack
    assert stack == ("$", ".pets", "[]", ".name", "string")


@pytest.mark.parametrize(
    ("schema", "pointer"),
    [
        ({"properties": {"a": {"$ref": "https://example.org/a.json"}}}, "/properties/a/$ref"),
        ({"items": {"pattern": r"(a)\1"}}, "/items/pattern"),
        ({"patternProperties": {"(?>a)b": False}, "type": "object"}, "/patternProperties"),
        ({"not": {"pattern": "(?s)^a.$"}}, "/not/pattern"),
        ({"minimum": 10**400}, "/minimum"),
        ({"contains": {"type": "object"}, "minContains": 2, "uniqueItems": True}, "/uniqueItems"),
        ({"not": {"format": "regex"}, "type": "string", "minLength": 0}, "/not/format"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_keyword_and_pointer(schema, pointer):
    with pytest.raises(UnsupportedError) as caught:
        Grammar.from_schema(schema)
    assert caught.value.pointer == pointer
    assert f"'{pointer.rpartition('/')[2]}'" in caught.value.message
    with pytest.warns(GrammarWarning, match="dropped") as warned:
        assert Grammar.from_schema(schema, lenient=True).sample(0)
    assert pointer in str(warned[0].message)


@pytest.mark.parametrize(
    ("schema", "pointer"),
    [
        (False, ""),
        ({"type": "strnig"}, "/type"),
        ({"properties": {"a": {"minLength": -1}}}, "/properties/a/minLength"),
        ({"properties": {"a": 5}}, "/properties/a"),
        ({"required": "a"}, "/required"),
        ({"pattern": "("}, "/pattern"),
        ({"multipleOf": 0}, "/multipleOf"),
        ({"$ref": "#/$defs/gone"}, "/$ref"),
        ({"allOf": [{"$ref": "#"}]}, ""),
        ({"maximum": float("nan")}, ""),
        (
            {"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}},
            "/properties/a",
        ),
        (
            {
                "type": "array",
                "minItems": 1,
                "items": {"type": "string", "pattern": "aa", "maxLength": 1},
            },
            "/items",
        ),
    ],
)
def test_a_malformed_or_unsatisfiable_schema_is_a_plain_error(schema, pointer):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_schema(schema)
    assert (type(caught.value), caught.value.pointer) == (GrammarError, pointer)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('{\n"type":\nstring}', 3, "not JSON"),
        ('{"maximum": 1,\n"maximum": 2}', 2, "given twice"),
        ('{\n"maximum": 1e999}', 2, "finite"),
        ('{"items":\n{"type": 3}}', 2, "#/items/type"),
    ],
)
def test_errors_in_a_schemas_text_have_a_line(text, line, words):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_text(text)
    assert caught.value.line == line and words in str(caught.value)


def test_a_keyword_that_the_draft_ignores_warns():
    with pytest.warns(GrammarWarning, match="'const' is not part of draft 4"):
        grammar = Grammar.from_schema(
            {"$schema": "http://json-schema.org/draft-04/schema", "const": 1}
        )
    assert grammar.accepts("2")


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "string", "maxLenght": 3}, "did you mean 'maxLength'"),
        ({"name": "Tom"}, "any JSON"),
    ],
)
def test_a_schema_that_says_less_than_it_seems_to_warns(schema, words):
    with pytest.warns(GrammarWarning, match=words):
        Grammar.from_schema(schema)


def test_a_one_of_of_many_constants_is_cheap_and_still_exactly_one():
    grammar = Grammar.from_schema({"oneOf": [{"const": f"v{n}"} for n in [*range(3000), 7]]})
    assert [grammar.accepts(text) for text in ('"v2999"', '"v7"')] == [True, False]


def test_explosions_stop_at_a_named_limit():
    choices = [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]
    with pytest.raises(LimitError, match="SCHEMA_ALTERNATIVES"):
        Grammar.from_schema({"allOf": choices})
    deep = {}
    for _ in range(5000):
        deep = {"not": deep}
    with pytest.raises(LimitError, match="NESTING"):
        Grammar.from_schema(deep)


def test_changing_the_dict_later_changes_nothing():
    schema = {"properties": {"a": {"const": 1}}}
    grammar = Grammar.from_schema(schema)
    schema["properties"]["a"]["const"] = 2
    assert grammar.accepts('{"a":1}')


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Pet(pydantic.BaseModel):
    kind: Literal["cat", "dog"]
    size: Size
    age: int = pydantic.Field(ge=0, le=30)
    tags: set[str] = set()
    friend: "Pet | None" = None


def test_a_pydantic_model_gives_an_instance(tokenizer):
    grammar = Grammar.from_schema(Pet)
    result = generate(random_llama(), tokenizer, PROMPT, grammar, max_tokens=40)
    assert isinstance(result.value, Pet)
    assert all(Pet.model_validate_json(grammar.sample(seed)) for seed in range(20))


def test_the_schema_can_be_added_to_the_prompt(tokenizer):
    def prompt_length(**options):
        grammar = Grammar.from_schema({"const": 1})
        return generate(
            Scripted(""), tokenizer, "Hi", grammar, raw=True, **options
        ).stats.prompt_tokens

    told = 'Hi\n\nAnswer with JSON that follows this schema:\n{"const": 1}\n'
    assert (prompt_length(), prompt_length(show_schema=True)) == (1, len(encode(told)))


SMALL = vocabulary_of(
    'ab"1,:]', 3, [b'a","a"', b'a","b"', b'":1,"a"', b'":1,"b"', b"a" * 9, b'ab":']
)


@pytest.mark.usefixtures("caches")
@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"items": {"type": "string"}, "uniqueItems": True}, '["a","ab","'),
        ({"items": {"pattern": "^(a|b+)$", "type": "string"}, "uniqueItems": True}, '["a","b"'),
        ({"items": {"type": "integer"}, "uniqueItems": True}, "[1,11,1"),
        ({"minProperties": 3}, '{"a":1,"b":1,"a'),
        ({"properties": {"a": False, "ab": {"type": "string"}}}, '{"aa":1,"ab":"'),
        ({"propertyNames": {"maxLength": 1}, "properties": {"a": False}}, '{"b":1,"'),
        ({"pattern": "^a*b{3}$", "minLength": 4, "maxLength": 14}, '"aaaaaaaaaab'),
        ({"pattern": "^[ab]{1,12}$"}, '"aaaaaaaaaa'),
    ],
)
def test_masks_equal_checking_each_token(schema, text):
    vocabulary = Vocabulary([SMALL[token] for token in range(len(SMALL))] + [b"{", b"["], [0])
    token_of = {vocabulary[token]: token for token in range(len(vocabulary))}
    matcher = Grammar.from_schema(schema, extra_keys=True).matcher(vocabulary)
    for byte in text.encode():
        assert matcher.advance(token_of[bytes([byte])])
        assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary)

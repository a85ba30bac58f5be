"""What the caches count for a schema, against what dropping them frees."""

import gc
import json
import random
import tracemalloc

import pytest

from gramdec import Grammar, limits
from gramdec.cache import SHARED
from gramdec.grammar import automaton_of
from gramdec.schema.read.document import Subschema

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def words(chance, count):
    return [
        "".join(chance.choices("abcdefgh_", k=chance.randint(2, 12))) + str(n) for n in range(count)
    ]


def keys_in_any_order(chance, count=300):
    keys = words(chance, count)
    schema = {"properties": dict.fromkeys(keys, INTEGER), "required": keys}
    return schema, dict.fromkeys(chance.sample(keys, count), 1)


def few_of_many_keys(chance):
    keys = words(chance, 4000)
    return {"properties": dict.fromkeys(keys, INTEGER)}, dict.fromkeys(chance.sample(keys, 100), 1)


def counted_keys(chance):
    return {"minProperties": 150}, dict.fromkeys(words(chance, 150), 1)


def unique_strings(chance):
    return {"items": STRING, "uniqueItems": True}, words(chance, 200)


def unique_objects(chance):
    item = {"properties": {"a": INTEGER, "b": STRING}}
    items = [{"a": chance.randrange(9), "b": word} for word in words(chance, 40)]
    return {"items": item, "uniqueItems": True}, items


def unique_nested_arrays(chance):
    return {"uniqueItems": True}, [[[word], {word: n}] for n, word in enumerate(words(chance, 20))]


def tagged_branches(chance):
    tags = words(chance, 100)
    kinds = [{"properties": {"kind": {"const": tag}}, "required": ["kind"]} for tag in tags]
    return {"items": {"oneOf": kinds}}, [{"kind": tag} for tag in tags[:5]]


def bounded_numbers(chance):
    schema = {"items": {"minimum": 0.5, "maximum": 987654.3, "multipleOf": 0.07}, "maxItems": 99}
    return schema, [7 * chance.randrange(100, 100_000) for _ in range(60)]


def bounded_strings(chance):
    return {"maxLength": 2000, "pattern": "^[a-h_0-9\n]+$"}, "\n".join(words(chance, 100))


def traced():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


@pytest.fixture
def tracing():
    SHARED.clear()
    gc.freeze()  # Collections then pass over what other tests left.
    tracemalloc.start()
    yield
    tracemalloc.stop()
    gc.unfreeze()


@pytest.mark.parametrize(
    "job",
    [
        *(keys_in_any_order, few_of_many_keys, counted_keys, tagged_branches),
        *(unique_strings, unique_objects, unique_nested_arrays, bounded_numbers, bounded_strings),
    ],
)
def test_the_count_is_near_the_memory_that_reading_takes(job, request):
    schema, value = job(random.Random(0))
    grammar, text = Grammar.from_schema(schema, key_order="any"), json.dumps(value)
    cache = automaton_of(grammar).cache
    cache.clear()
    request.getfixturevalue("tracing")
    assert grammar.accepts(text)
    held, counted = traced(), cache.used + SHARED.used
    cache.clear()
    SHARED.clear()
    assert 0.8 * held < counted < 2 * held
    assert traced() < 0.25 * held


@pytest.mark.parametrize("job", [keys_in_any_order, unique_objects])
def test_memory_stays_near_the_cap(job, monkeypatch, request):
    monkeypatch.setattr(limits, "GRAMMAR_CACHE_BYTES", cap := 1 << 19)
    schema, value = job(random.Random(1))
    grammar, text = Grammar.from_schema(schema, key_order="any"), json.dumps(value)
    assert grammar.accepts(text)
    request.getfixturevalue("tracing")
    assert grammar.accepts(text)
    assert traced() < 1.5 * cap


def test_a_grammar_does_not_keep_its_document():
    def places():
        return sum(type(one) is Subschema for one in gc.get_objects())

    Grammar.from_schema(True)
    before = places()
    grammar = Grammar.from_schema({"properties": {"a": {"items": STRING}}, "minProperties": 2})
    assert places() <= before
    assert grammar.accepts('{"a": [""], "b": {"c": 1}}')

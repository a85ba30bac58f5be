"""Each quick way to a step or a mask gives what the general way gives."""

import itertools
import random

import pytest

from gramdec import Grammar, Vocabulary
from gramdec.grammar import masker_of
from gramdec.masks import sweep, tables
from gramdec.pda.parse.parser import DEAD
from tests.support.tokens import legal_tokens


def read_by_closures(masker, position, vocabulary):
    """The legal tokens, by the parser's own steps of one byte."""
    parser = masker.parser
    legal = set(vocabulary.end_tokens) if parser.is_complete(position) else set()
    for token in range(1, len(vocabulary)):
        after = position
        for byte in vocabulary[token]:
            after = after if after is DEAD else parser.step(after, byte)
        legal |= set() if after is DEAD else {token}
    return legal


def walk(grammar, vocabulary, seed, steps):
    masker, matcher = masker_of(grammar, vocabulary), grammar.matcher(vocabulary)
    position, chance = masker.parser.start, random.Random(seed)
    for _ in range(steps):
        legal = legal_tokens(matcher)
        assert legal == read_by_closures(masker, position, vocabulary)
        assert legal == {token for token in range(len(vocabulary)) if matcher.allows(token)}
        token = chance.choice(sorted(legal))
        matcher.advance(token)
        position, _ = masker.parser.feed(position, vocabulary[token])


PARTS = [b"{", b"}", b"[", b"]", b'"', b":", b",", b"a", b"b", b"1"]
JSON_TOKENS = Vocabulary(
    [b"", b"[" * 50, b"]" * 50, b'{"ab":[1],"b', b'"a":"a","ab":', b'ab":1}', b'"a","a"', b'{"a"']
    + [b"".join(run) for n in (1, 2) for run in itertools.product(PARTS, repeat=n)],
    [0],
)
NAMED = {"properties": {"a": {"maxLength": 2}, "ab": {"type": "array"}, "b": {"enum": [1, "a"]}}}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", **NAMED, "additionalProperties": True},
        {"type": "object", **NAMED, "additionalProperties": False, "required": ["ab"]},
        {"type": "object", **NAMED, "propertyNames": {"pattern": "^(a|ab|b|ba)$"}},
        {"type": "object", **NAMED, "minProperties": 3, "additionalProperties": True},
        {"type": "object", "properties": {f"a{n:b}".replace("0", "b"): {} for n in range(70)}},
        {"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "string"}]}},
        {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        {"anyOf": [{"type": "array", "maxItems": n, "items": {"minimum": n}} for n in range(12)]},
    ],
)
def test_recursive_descent_agrees_with_the_closures(schema):
    grammar = Grammar.from_schema(schema)
    for seed in range(3):
        walk(grammar, JSON_TOKENS, seed, 8)


@pytest.mark.parametrize(
    "pattern", [r"[a-z0-9]*", r"[^c]*c?", r"\w+ \w", r"[^\u0800-\u0fff]*", r"[A-Za-c]{0,2}\d", ".*"]
)
def test_groups_of_lookalikes_are_settled_as_their_members_are(pattern, monkeypatch):
    monkeypatch.setattr(tables, "_MANY_RESTS", 0)
    monkeypatch.setattr(sweep, "_FEW_GROUPS", 0)
    parts = [c.encode() for c in "abzAZ09 éЖ\u0800\ud7ff😀"]
    parts += [b"\xe0\x80", b"\xe0\xa0", b"\xed\xa0", b"\xf4\x8f", b"\xf4\x90", b"\x80", b"\xc0"]
    pairs = [b"".join(run) for run in itertools.product(parts, repeat=2)]
    grammar = Grammar.from_text('root ::= part "0"?', rules={"part": Grammar.from_regex(pattern)})
    guarded = Grammar.from_text(f'start: "a" WORD+ "!"\nWORD: /z{pattern}/\n%ignore " "')
    for one in (Grammar.from_regex(pattern + "!"), grammar, guarded):
        walk(
            one,
            Vocabulary([b"", b"!", *parts, *pairs, *(bytes([b]) for b in b"\xa0\xbf")], [0]),
            0,
            2,
        )

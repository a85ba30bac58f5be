"""A tool's arguments in the syntaxes of chat templates."""

from itertools import product

import pytest

from gramdec import Grammar, Vocabulary
from gramdec.schema.compile import compile_schema
from gramdec.schema.notation import Arguments, Notation, Quotes
from gramdec.schema.quotes.binding import with_source
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.tree import EMPTY, Literal
from tests.support.tokens import allowed_tokens, legal_tokens

DOUBLE, SINGLE = Quotes(b'"', (b'"',), True), Quotes(b"'", (b"'",), True)
FENCE = Quotes(b"<|>", (b"<|>",))


def arguments(marks, *rest):
    return Arguments(*map(Literal, marks), *rest)


TAGS = Notation(
    (DOUBLE,),
    False,
    arguments(
        [b"</f>", b"<p=", b"<p=", b"</f>"],
        b">",
        (Quotes(b"", (b"\n</p>", b"</p>")),),
        (b"", Literal(b"</p>")),
    ),
)
PYTHON = Notation(
    (DOUBLE, SINGLE),
    False,
    arguments([b"()", b"(", b", ", b")"], b"=", (DOUBLE, SINGLE), (b"", EMPTY)),
)
FENCED = Notation(
    (FENCE,), True, arguments([b"{}", b"{", b",", b"}"], b":", (FENCE,), (b"", EMPTY))
)

SCHEMA = {
    "type": "object",
    "properties": {
        "s": {"type": "string", "minLength": 1, "maxLength": 12},
        "e": {"enum": ["a'b", "a\n", None]},
        "n": {"type": "integer", "maximum": 5},
        "o": {"type": "object", "properties": {"k": {"type": ["boolean", "string"]}}},
        "u": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
    },
    "required": ["n"],
}


def grammar_of(notation, schema=SCHEMA):
    return Grammar(compile_schema(schema, SchemaOptions(key_order="any"), notation))


CASES = [
    (
        TAGS,
        ['<p=s>a"\n<b\\\n</p><p=n>2</p></f>', '<p=n>2</p><p=e>a\n\n</p><p=o>{"k":True}</p></f>'],
        ["</f>", "<p=n>6</p></f>", "<p=n>1</p><p=s>\n</p></f>", "<p=n>1</p><p=e>a\n</p></f>"],
    ),
    (
        PYTHON,
        ["(n=1, e='a\\'b', s='\"\n', u=['a', \"b\"])", "(e=None, o={'k': 'x'}, n=1)"],
        ["()", "(n=1, n=1)", "(n=1, e='a'b')", "(n=1, u=['a', 'a'])", "(n=1, x=1)"],
    ),
    (
        FENCED,
        ["{s:<|>a<|b<|>,o:{k:<|>x<|>},n:1,u:[<|>a\n<|>,<|>a<|>]}"],
        ['{n:1,s:"a"}', '{n:1,o:{"k":true}}', "{n:1,s:<|>" + "a" * 13 + "<|>}"],
    ),
]


@pytest.mark.parametrize(("notation", "valid", "invalid"), CASES)
def test_verdicts_and_samples(notation, valid, invalid):
    grammar = grammar_of(notation)
    assert list(filter(grammar.accepts, valid + invalid)) == valid
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(10))


def test_a_listed_string_that_holds_its_own_closing_is_left_out():
    grammar = grammar_of(TAGS, {"properties": {"e": {"enum": ["a</p>b", "c"]}}})
    assert grammar.accepts("<p=e>c</p></f>") and grammar.check("<p=e>a").offset == len("<p=e>")


@pytest.mark.parametrize(
    ("notation", "call"),
    [(TAGS, "<p=q>{}</p></f>"), (PYTHON, "(q='{}')"), (FENCED, "{{q:<|>{}<|>}}")],
)
def test_quotes_come_from_the_source(notation, call):
    schema = {"properties": {"q": {"type": "string", "x-quote": True}}, "required": ["q"]}
    automaton = compile_schema(schema, SchemaOptions(), notation)
    grammar = Grammar(with_source(automaton, 'He said "no"\ntwice.'))
    texts = [call.format(text) for text in ('said "no"\ntwice', "He", "sai", "yes", "")]
    assert list(filter(grammar.accepts, texts)) == texts[:2]
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(5))


def test_undeclared_and_no_arguments():
    grammar = grammar_of(PYTHON, {"type": "object"})
    texts = ["()", "(a_1={'b c': [None]}, b='')", "(a b=1)", "(=1)"]
    assert list(filter(grammar.accepts, texts)) == texts[:2]


@pytest.mark.parametrize(("notation", "valid", "invalid"), CASES)
def test_masks_equal_checking_each_token(notation, valid, invalid):
    pieces = sorted(set(valid[0])) + ["".join(pair) for pair in product("a'\"<|>/p\n\\", repeat=2)]
    pieces += ["a" * 11, "a" * 13, "a\n</p>", "a<|>,"]
    vocabulary = Vocabulary([b"", *(piece.encode() for piece in pieces)], [0])
    matcher = grammar_of(notation).matcher(vocabulary)
    for character in valid[0]:
        assert matcher.advance(1 + pieces.index(character))
        assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary)

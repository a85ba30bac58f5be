import json
import random
import re
from typing import Annotated

import pydantic
import pytest

from gramdec import Grammar, GrammarError
from gramdec.constraint import grammar_for, needs_source
from gramdec.grammar import automaton_of
from gramdec.schema.quotes.marker import Quote
from gramdec.values.fields import fields_of

QUOTE = {"type": "string", "x-quote": True}


def spelled(value):
    return json.dumps(value, ensure_ascii=False)


def sentences(grammar, source):
    """The stretches of the source that the grammar takes."""
    stretches = {source[i:j] for j in range(len(source) + 1) for i in range(j + 1)}
    return {text for text in stretches if grammar.accepts(spelled(text).encode(errors="replace"))}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def places(constraint, source, value):
    grammar, text = grammar_for(constraint, source), spelled(value)
    assert grammar.accepts(text)
    fields = fields_of(automaton_of(grammar), text, [(len(text.encode()), None, False)])
    return {pointer: field.source for pointer, field in fields.items()}


@pytest.mark.parametrize(
    ("source", "quotes"),
    [
        (" to Zoë\n", {"to", "Zoë", "to Zoë"}),
        ('a"\\\tb', {"a", 'a"', 'a"\\', 'a"\\\tb', '"', '"\\', '"\\\tb', "\\", "\\\tb", "b"}),
        ("東京ok", {"東", "京", "東京", "ok", "京ok", "東京ok"}),
        ("ไทย", {"ไ", "ท", "ย", "ไท", "ทย", "ไทย"}),
        ("e\u0301t 👍🏽", {"e\u0301t", "👍🏽", "e\u0301t 👍🏽"}),
        ("a_1-b", {"a_1", "-", "b", "a_1-", "-b", "a_1-b"}),
        ("a \ud800 b", {"a", "b"}),
        ("a b\0c\0", {"a", "b", "a b", "c"}),
    ],
)
def test_a_quote_is_a_stretch_of_whole_words(source, quotes):
    assert sentences(Grammar.from_schema(QUOTE, source=source), source) == quotes


@pytest.mark.parametrize("seed", range(40))
def test_other_keywords_apply_beside_it_and_leave_no_dead_end(seed):
    rng = random.Random(seed)
    source = "".join(rng.choices('ab1é  ,"', k=16))
    least, most = rng.choice([0, 0, 3]), rng.choice([4, 7, 100])
    pattern = rng.choice(["", "1", "^a", "b$", "^[^ ]*$"])
    words = [word.span() for word in re.finditer(r"\w+|\S", source)]
    stretches = {source[start:end] for start, _ in words for _, end in words if start < end}
    due = {text for text in stretches if least <= len(text) <= most and re.search(pattern, text)}
    schema = QUOTE | {"minLength": least, "maxLength": most, "pattern": pattern}
    if not due:
        with pytest.raises(GrammarError, match="no quote can be taken"):
            Grammar.from_schema(schema, source=source)
        return
    grammar = Grammar.from_schema(schema, source=source)
    assert sentences(grammar, source) == due
    start = automaton_of(grammar).start.start
    todo = [(rule.start, b"") for rule, _ in start.expand().calls]
    for state, text in todo:
        rests = [
            len(one) - len(text)
            for one in map(str.encode, map(spelled, due))
            if one.startswith(text)
        ]
        assert state.distance == min(rests)
        todo += [(to, text + bytes([byte])) for byte, to in state.expand().edges.items()]


class Ticket(pydantic.BaseModel):
    product: Quote
    order: Annotated[Quote, pydantic.Field(pattern=r"^\d+$")] | None
    summary: str
    names: set[Quote]
    counts: dict[Quote, int] = {}


def test_quotes_stand_anywhere_and_know_their_place():
    source = "Kettles: the kettle 42 für Zoë"
    value = {"product": "kettle", "order": "42", "summary": "kettle", "names": ["Zoë", "the"]}
    assert places(Ticket, source, value) == {
        "/product": (13, 19),
        "/order": (20, 22),
        "/summary": None,
        "/names/0": (27, 30),
        "/names/1": (9, 12),
    }
    grammar = grammar_for(Ticket, source)
    assert grammar.accepts(spelled(value | {"counts": {"kettle 42": 1}}))
    for change in [{"product": "Kettle"}, {"names": ["Zoë"] * 2}, {"counts": {"pot": 1}}]:
        assert not grammar.accepts(spelled(value | change))
    for seed in range(20):
        ticket = Ticket.model_validate_json(grammar.sample(seed))
        assert all(text in source for text in [ticket.product, *ticket.names, *ticket.counts])


def test_a_source_without_a_quote_gives_null_or_an_error_with_its_place():
    grammar = grammar_for(record(a={"anyOf": [QUOTE, {"type": "null"}]}), " \n")
    assert {spelled(json.loads(grammar.sample(seed))) for seed in range(9)} == {'{"a": null}'}
    with pytest.raises(GrammarError, match="source is empty") as caught:
        grammar_for(record(n={"type": "integer"}, a=record(b=QUOTE)), " \n")
    assert caught.value.pointer == "/properties/a/properties/b"


def test_quotes_are_never_free_strings_for_want_of_a_source():
    grammar = Grammar.from_schema(QUOTE)
    assert needs_source(grammar)
    for use in (lambda: grammar.accepts('"a"'), grammar.sample, lambda: grammar_for(grammar)):
        with pytest.raises(GrammarError, match="needs a source"):
            use()
    bound = grammar_for(grammar, "a")
    assert not needs_source(bound)
    assert grammar_for(bound, "b") is bound is grammar_for(grammar, "a")
    assert grammar_for(list[int], "a") is grammar_for(list[int], "b")


def test_logic_sees_quotes():
    either = {"oneOf": [QUOTE, {"enum": ["none", "red"]}]}
    grammar = grammar_for(either, "a red car")
    assert [grammar.accepts(spelled(v)) for v in ("car", "none", "red", "x")] == [1, 1, 0, 0]
    grammar = grammar_for({"anyOf": [QUOTE | {"enum": ["red", "blue"]}, {"const": "x"}]}, "a red")
    assert [grammar.accepts(spelled(v)) for v in ("red", "blue", "a", "x")] == [1, 0, 0, 1]


def test_what_holds_no_quote_is_built_once_for_all_sources():
    schema = {"anyOf": [record(a=QUOTE), record(b=record(c={"enum": [1]}))]}
    first, second = (grammar_for(schema, source) for source in ("one", "two"))

    def rule_after(grammar, text):
        parser = grammar._parser
        ((state, _, _),) = parser.feed(parser.start, text)[0].parses
        return state.rule

    assert rule_after(first, b'{"b":{') is rule_after(second, b'{"b":{')
    assert first.accepts('{"a": "one"}')
    assert not second.accepts('{"a": "one"}')


def test_the_rule_suggests_the_source_s_next_byte():
    parser = grammar_for(QUOTE, "a red car, a blue one")._parser
    for text, hint in [(b'"red', ord(" ")), (b'"a ', None), (b'"one', None)]:
        ((state, _, _),) = parser.feed(parser.start, text)[0].parses
        assert state.rule.likely_byte(state.key) == hint

"""Types, quotes, fields and partial values, as an engine's caller meets them."""

import datetime
import enum
import json
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from pytest import approx

from gramdec import Engine, Field, GramdecError, Grammar, GrammarError, Quote
from tests.support.models import PROMPT, Biased, Scripted, encode, random_llama

MAIL = 'Zoë wrote: "my blue kettle\nleaks" — order 42, 東京.'


class Tide(enum.Enum):
    HIGH = "high"
    LOW = "low"


class Ticket(pydantic.BaseModel):
    product: Quote
    order: Annotated[Quote, pydantic.Field(pattern=r"^\d+$")] | None
    names: Annotated[set[Quote], pydantic.Field(min_length=2)]
    tide: Tide


@pytest.fixture(scope="module")
def engine(tokenizer):
    with Engine(random_llama(), tokenizer) as engine:
        yield engine


def scripted(tokenizer, text, constraint, **options):
    with Engine(Scripted(text), tokenizer) as engine:
        return list(engine.stream(PROMPT, constraint, **options))


@pytest.mark.parametrize(
    "kind",
    [int, tuple[datetime.date, Decimal], dict[int, Tide], set[tuple[int, bool]], pydantic.HttpUrl],
    ids=str,
)
def test_a_type_gives_its_value_and_the_last_partial_is_the_json(engine, kind):
    *_, last = engine.stream(PROMPT, kind, temp=1.0, seed=1, max_tokens=24)
    assert last.result.value == pydantic.TypeAdapter(kind).validate_json(last.result.text)
    assert last.partial == json.loads(last.result.text)


def test_a_validator_that_refuses_the_answer_speaks_when_the_value_is_read(tokenizer):
    def even(number):
        assert number % 2 == 0, "it must be even"

    result = scripted(tokenizer, "7", Annotated[int, pydantic.AfterValidator(even)])[-1].result
    with pytest.raises(GramdecError, match="it must be even"):
        _ = result.value
    assert result.fields == {"": Field(7)}


@pytest.mark.parametrize(
    ("constraint", "text", "value"),
    [
        (Tide, "low", Tide.LOW),
        (Literal["1.10", "1.20"], "1.10", "1.10"),
        (Grammar.from_choices(["yes", "not sure"]), "not sure", "not sure"),
        (Grammar.from_choices(["yes", "7"]), "7", 7),
    ],
)
def test_a_bare_answer_is_one_field(tokenizer, constraint, text, value):
    last = scripted(tokenizer, text, constraint, confidence=True)[-1]
    assert (last.result.text, last.result.value) == (text, value)
    assert last.result.fields == {"": Field(text, approx(1, abs=1e-3))}
    assert last.partial == text


def test_a_bare_answer_cut_short_has_no_field(tokenizer):
    steps = scripted(tokenizer, "not sure", Literal["not sure"], max_tokens=1, close=False)
    assert steps[-1].result.fields == {}


def test_confidence_is_the_probability_among_legal_tokens_whatever_the_sampling(tokenizer):
    model = Biased({"a": 3, "b": 1, "x": 20, None: 5})
    with Engine(model, tokenizer) as engine:
        assert engine.generate(PROMPT, Literal["a", "b"]).fields[""].confidence is None
        for options in [{}, {"temp": 2.0, "seed": 0}, {"temp": 1.0, "top_k": 1}]:
            field = engine.generate(PROMPT, Literal["a", "b"], confidence=True, **options).fields[
                ""
            ]
            assert field.confidence == approx({"a": 0.75, "b": 0.25}[field.value])


def test_confidence_changes_no_answer_and_drafts_change_no_confidence(engine):
    options = {"source": MAIL, "max_tokens": 40}
    drafted = engine.generate(PROMPT, Ticket, confidence=True, **options)
    plain = engine.generate(PROMPT, Ticket, confidence=True, draft=False, **options)
    assert drafted.text == plain.text == engine.generate(PROMPT, Ticket, **options).text
    for pointer, field in drafted.fields.items():
        assert field.confidence == approx(plain.fields[pointer].confidence, rel=1e-3, abs=0)


@pytest.mark.parametrize("think", [False, True])
def test_each_row_quotes_its_own_message_and_not_the_schema_or_the_system(engine, think):
    mails = [MAIL, "red pot", "one\0two"]
    options = {"system": "Read it.", "temp": 1.0, "seed": 3, "max_tokens": 50, "think": think}
    for mail, result in zip(mails, engine.batch(mails, Ticket, **options), strict=True):
        quotes = [f for at, f in result.fields.items() if at != "/tide" and f.value is not None]
        assert len(quotes) >= 3
        assert all(mail[slice(*f.source)] == f.value and "\0" not in f.value for f in quotes)
        assert result.fields["/tide"].source is None
        assert mail == MAIL or result.value.order is None


def test_the_source_is_the_last_user_message_unless_it_is_named(engine):
    turns = [("user", "first"), ("assistant", "second"), ("user", "third")]
    messages = [{"role": role, "content": text} for role, text in turns]
    assert engine.generate(messages, Quote).value == "third"
    assert engine.generate(messages, Quote, source=" other").fields[""].source == (1, 6)
    assert engine.generate(messages, Quote | None, source="").value is None
    with pytest.raises(GrammarError, match="needs a source"):
        engine.generate(PROMPT, Quote)
    with pytest.raises(GrammarError, match="no quote can be taken"):
        engine.generate("alone", Ticket)


def test_drafts_run_along_a_quote_that_is_not_in_the_prompt(tokenizer):
    quote = "quick brown fox jumps over one lazy dog beside an old mill in wet weather"
    text = json.dumps(quote)
    result = scripted(tokenizer, text, Quote, source=f"The {quote} and then sleeps.")[-1].result
    assert result.tokens == encode(text)
    assert result.stats.forward_passes <= len(result.tokens) / 2


def test_closing_cuts_a_quote_at_a_word_and_says_so(tokenizer):
    source = "red pot with a remarkably unwieldy handle on either side of it"
    text = json.dumps(["red pot", source[8:], "it"])
    result = scripted(tokenizer, text, tuple[Quote, Quote, Quote], source=source, max_tokens=15)
    first, second, third = result[-1].result.fields.values()
    assert first == Field("red pot", source=(0, 7))
    assert source[8:].startswith(second.value + " ")
    assert second.closed
    assert third.closed


def test_partial_values_grow_and_stay_as_they_were(tokenizer):
    text = '{"name": "blue kettle", "sizes": [12, 3]}'
    values = [step.partial for step in scripted(tokenizer, text, dict[str, str | list[int]])]
    distinct = [value for i, value in enumerate(values) if value not in values[:i]]
    assert distinct[:4] == [{}, {"name": ""}, {"name": "blue"}, {"name": "blue kettle"}]
    assert [value["sizes"] for value in distinct[4:]] == [[], [12], [12, 3]]


def test_free_text_is_its_own_value(tokenizer):
    last = scripted(tokenizer, "Hello there", None)[-1]
    assert (last.result.value, last.result.fields, last.partial) == ("Hello there", {}, None)

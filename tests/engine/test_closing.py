import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gramdec import GramdecError, Grammar, GrammarError, generate, stream_generate
from tests.support import reference
from tests.support.models import PROMPT, Scripted, encode, random_llama

ORDER = {
    "type": "object",
    "properties": {"total": {"type": "integer"}, "paid": {"type": "boolean"}},
    "required": ["total", "paid"],
}
DOCUMENT = '{"total": 1300, "paid": true}'
SMALL_MODEL = random_llama(width=2048)


def smallest_budget(tokenizer, grammar):
    try:
        stream_generate(SMALL_MODEL, tokenizer, PROMPT, grammar, max_tokens=0)
    except GramdecError as error:
        return int(str(error).split("needs ")[1].split()[0])
    return 0


def test_a_cut_answer_is_valid_and_marked(tokenizer):
    grammar = Grammar.from_schema(ORDER)
    steps = list(stream_generate(Scripted(DOCUMENT), tokenizer, PROMPT, grammar, max_tokens=12))
    result = steps[-1].result
    assert (result.finish_reason, result.value) == ("closed", {"total": 130, "paid": True})
    assert len(result.tokens) == 12
    assert [step.how == "closing" for step in steps].index(True) == 7


def test_output_that_fits_is_unchanged(tokenizer):
    budget = len(encode(DOCUMENT))
    grammar = Grammar.from_schema(ORDER)
    result = generate(Scripted(DOCUMENT), tokenizer, PROMPT, grammar, max_tokens=budget)
    assert (result.text, result.finish_reason) == (DOCUMENT, "complete")


def test_a_sentence_cut_at_the_budget_is_closed(tokenizer):
    result = generate(Scripted("1300"), tokenizer, PROMPT, Grammar.load("json"), max_tokens=3)
    assert (result.text, result.finish_reason) == ("130", "closed")


def test_the_budget_counts_tokens_and_is_checked_before_the_model_runs(tokenizer):
    needed = smallest_budget(tokenizer, Grammar.from_schema(ORDER))
    assert needed == len(encode('{"total":0,"paid":true}'))
    with pytest.raises(GramdecError, match=f"needs {needed} tokens, but max_tokens leaves 8"):
        generate(None, tokenizer, PROMPT, Grammar.from_schema(ORDER), max_tokens=8)


def test_an_enormous_sentence_is_refused_without_being_spelled(tokenizer):
    with pytest.raises(GramdecError, match="needs at least"):
        generate(None, tokenizer, PROMPT, Grammar.from_regex("a{900000000}"))


def test_far_from_the_limit_no_completion_is_searched(tokenizer, monkeypatch):
    monkeypatch.setattr("gramdec.engine.answer.closing.shortest_completion", None)
    assert generate(Scripted(DOCUMENT), tokenizer, PROMPT, Grammar.load("json")).text == DOCUMENT


@pytest.mark.filterwarnings("ignore::gramdec.GrammarWarning")
@settings(max_examples=50)
@given(rules=reference.rule_sets, seed=st.integers(0, 99))
def test_random_grammars_close_at_every_feasible_budget(tokenizer, rules, seed):
    try:
        grammar = Grammar.from_text(reference.gbnf(rules))
    except GrammarError:
        assume(False)
    least = smallest_budget(tokenizer, grammar)
    for budget in range(least, least + 6):
        model = Scripted(encode(grammar.sample(seed)) * 2)
        result = generate(model, tokenizer, PROMPT, grammar, max_tokens=budget)
        assert result.finish_reason in ("complete", "closed")
        assert grammar.accepts(result.text) and len(result.tokens) <= budget


@pytest.mark.parametrize("name", ["json-array", "arithmetic", "date", "python", "sql", "nishi"])
def test_every_dialect_closes(tokenizer, name):
    grammar = Grammar.load(name)
    for seed in range(3):
        options = {"max_tokens": 24 + 9 * seed, "temp": 1, "seed": seed}
        result = generate(SMALL_MODEL, tokenizer, PROMPT, grammar, **options)
        assert grammar.accepts(result.text) and len(result.tokens) <= options["max_tokens"]


def test_characters_that_take_many_tokens_leave_room_for_themselves(tokenizer):
    owls = {"type": "string", "pattern": "^🦉{40}$"}
    schema = {"type": "array", "prefixItems": [{"type": "string"}, owls], "minItems": 2}
    grammar = Grammar.from_schema(schema)
    model = Scripted('["' + " and" * 300)
    assert grammar.accepts(generate(model, tokenizer, PROMPT, grammar, max_tokens=200).text)


def test_an_automaton_that_hides_its_end_runs_to_length(tokenizer):
    def step(count, byte):
        return count + 1 if byte == ord("1") else None

    grammar = Grammar.from_automaton(0, step, lambda count: count == 10**9)
    result = generate(Scripted("111"), tokenizer, PROMPT, grammar, max_tokens=3)
    assert (result.text, result.finish_reason) == ("111", "length")

import pytest
from mlx_lm.tokenizer_utils import TokenizerWrapper
from transformers import AutoTokenizer

from gramdec import Grammar, generate, stream_generate
from tests.support.models import PROMPT, REAL_MODEL, WIDTH, Scripted, encode

OBJECT = Grammar.load("json-object")
PLAIN = "{{ messages[0].content }}:{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"
OPENS = "{{ messages[0].content }}:{{ '<think>\n' }}"


@pytest.fixture(scope="module", params=["one token", "several tokens"])
def thinker(request):
    tokenizer = AutoTokenizer.from_pretrained(REAL_MODEL)
    if request.param == "one token":
        tokenizer.add_tokens(["<think>", "</think>"])
    return TokenizerWrapper(tokenizer)


def think(tokenizer, script, grammar=OBJECT, **options):
    model = Scripted(script, tokenizer=tokenizer)
    return generate(model, tokenizer, PROMPT, grammar, think=True, **options)


@pytest.mark.parametrize("gap", ["", " ", "\n\n"])
def test_the_grammar_starts_after_the_marker_and_its_whitespace(thinker, gap):
    result = think(thinker, f'<think>\nNot JSON: é</b>\n</think>{gap}{{"a": 1}}')
    assert (result.thinking, result.text) == ("Not JSON: é</b>", '{"a": 1}')
    assert (result.finish_reason, result.rejections) == ("complete", 0)


def test_steps_keep_thinking_apart(thinker):
    model = Scripted("<think>Hm.</think>\n{}", tokenizer=thinker)
    steps = list(stream_generate(model, thinker, PROMPT, OBJECT, think=True))
    assert "".join(step.thinking for step in steps) == "Hm."
    assert "".join(step.text for step in steps) == "{}"
    assert {step.how for step in steps[:-1]} == {"thinking"}


def test_the_answer_is_constrained(thinker):
    result = think(thinker, "<think>Hm.</think>\nMaybe", Grammar.from_choices(["7"]))
    assert (result.text, result.rejections) == ("7", 1)


def test_a_template_may_open_the_block(thinker):
    thinker.chat_template = OPENS
    model = Scripted("Hm.</think>\n{}", len(encode("Hi:<think>\n", thinker)), thinker)
    result = generate(model, thinker, "Hi", OBJECT, think=True)
    assert (result.thinking, result.text) == ("Hm.", "{}")


@pytest.mark.parametrize(
    ("template", "rendered"),
    [(PLAIN, "Hi:<think>\n\n</think>\n\n"), (OPENS, "Hi:<think>\n\n</think>\n\n")],
)
def test_thinking_is_off_unless_asked_for(thinker, template, rendered):
    thinker.chat_template = template
    result = generate(Scripted("", tokenizer=thinker), thinker, "Hi", Grammar.from_regex("1"))
    assert result.stats.prompt_tokens == len(encode(rendered, thinker))


@pytest.mark.parametrize(
    ("script", "grammar", "answer"),
    [
        ('{"a": 1}', OBJECT, '{"a": 1}'),
        ("\n{}", OBJECT, "{}"),
        ("<b>", Grammar.from_regex("<b>"), "<b>"),
    ],
)
def test_a_model_may_skip_thinking(thinker, script, grammar, answer):
    result = think(thinker, script, grammar)
    assert (result.thinking, result.text, result.rejections) == ("", answer, 0)


def test_a_spent_budget_closes_the_block(thinker):
    result = think(thinker, "<think>" + " so" * 99, Grammar.from_regex("7"), think_budget=5)
    assert (result.thinking, result.text) == ("so so so so so", "7")


@pytest.mark.parametrize("max_tokens", range(4, 24, 3))
def test_room_is_kept_for_the_answer(thinker, max_tokens):
    grammar = Grammar.from_regex("1234")
    result = think(thinker, "<think>" + " so" * 99, grammar, max_tokens=max_tokens)
    assert result.text == "1234" and result.stats.generated_tokens <= max_tokens


def test_an_end_token_while_thinking_leads_to_the_answer(thinker):
    result = think(thinker, "<think>Hm.", Grammar.from_regex("7"))
    assert (result.thinking, result.text) == ("Hm.", "7")


def test_padding_is_not_legal_while_thinking(thinker):
    model = Scripted([*encode("<think>", thinker), WIDTH - 1], tokenizer=thinker)
    steps = stream_generate(model, thinker, PROMPT, OBJECT, think=True, max_tokens=20)
    assert all(step.token < len(thinker) for step in steps)

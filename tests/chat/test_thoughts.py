import pytest

from gramdec import Grammar
from tests.chat.families import NO_TOOLS, template, tokenizer_for
from tests.chat.replies import FAMILIES, SMALL, length, made, reply, written

THINKERS = [family for family in FAMILIES if family != "unmarked json"]


@pytest.mark.parametrize("family", THINKERS)
def test_a_thought_is_kept_apart_from_a_constrained_answer(family):
    script = written(family, "[1]", thought="Not JSON.")
    result = reply(family, script, {"type": "array"}, tools=None, think=True)
    assert (result.thinking, result.value, result.rejections) == ("Not JSON.", [1], 0)
    assert result.message == {
        "role": "assistant",
        "content": "[1]",
        "reasoning_content": "Not JSON.",
    }
    assert len(result.tokens) == len(result.logprobs) == 3


@pytest.mark.parametrize("family", ["channels", "python"])
def test_a_model_that_cannot_be_told_not_to_think_leaks_no_thought(family):
    result = reply(family, written(family, "Hello.", thought="Greet."), tools=None)
    assert (result.thinking, result.text, result.rejections) == ("Greet.", "Hello.", 0)


def test_a_template_that_only_removes_past_thoughts_is_of_a_model_that_thinks():
    tokenizer = tokenizer_for(template("{{ m.content.split('</think>')[-1] }}"))
    result = reply(tokenizer, "<think>Greet.</think>\n\nHello.", tools=None)
    assert (result.thinking, result.text) == ("Greet.", "Hello.")


@pytest.mark.parametrize("family", ["json", "tags", "channels"])
@pytest.mark.parametrize("options", [{"think_budget": 6}, {"max_tokens": 60}])
def test_a_long_thought_is_closed_in_time_for_the_answer(family, options):
    script, yes = written(family, "yes", thought="hm " * 50), Grammar.from_choices(["yes"])
    result = reply(family, script, yes, tools=None, think=True, **options)
    assert result.text == "yes" and 0 < len(result.thinking) <= min(options.values())


def test_thinking_tokens_are_counted_without_the_call():
    script = written("json", "", [("pay", SMALL)], "Owed.")
    result = reply("json", script, think=True)
    assert made(result) == [("pay", SMALL)]
    assert result.stats.thinking_tokens == length("json", "<|muse|>\nOwed.\n<|done|>\n\n")


def test_an_added_token_that_is_no_marker_is_text():
    tokenizer = tokenizer_for(NO_TOOLS, ("<table>", "</table>"))
    result = reply(tokenizer, "<table></table>", tools=None)
    assert (result.text, len(result.tokens), result.rejections) == ("<table></table>", 2, 0)

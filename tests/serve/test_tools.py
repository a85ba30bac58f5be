import json

import jsonschema
import pytest
from mlx_lm.tokenizer_utils import TokenizerWrapper
from mlx_lm.tool_parsers import json_tools
from transformers import AutoTokenizer

from tests.serve.servers import HELLO, Replay, running
from tests.support import models


def schema(kind):
    """Both tools define the same name, and differently."""
    properties = {"value": {"$ref": "#/$defs/value"}}
    return {"properties": properties, "required": ["value"], "$defs": {"value": kind}}


SCHEMAS = {"say": schema({"type": "string", "maxLength": 60}), "flip": schema({"type": "boolean"})}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": parameters}}
    for name, parameters in SCHEMAS.items()
]
FLIP = '{"name": "flip", "arguments": {"value": true}}'
SAY = '{"name": "say", "arguments": {"value": "Hi"}}'
TEMPLATE = (
    "{% for tool in tools or [] %}[{{ tool.function.name }}]{% endfor %}"
    "{% for m in messages %}{{ m.role }}: {{ m.content }}"
    "{% for call in m.tool_calls or [] %}{{ call.function.arguments.value }}{% endfor %}\n"
    "{% endfor %}assistant:"
)


@pytest.fixture(scope="module")
def native():
    """Serves a model whose markers are control tokens."""
    base = AutoTokenizer.from_pretrained(models.REAL_MODEL)
    base.add_tokens(["<tool_call>", "</tool_call>"])
    base.chat_template = TEMPLATE
    tokenizer = TokenizerWrapper(
        base,
        tool_parser=json_tools.parse_tool_call,
        tool_call_start="<tool_call>",
        tool_call_end="</tool_call>",
    )
    with running(Replay(tokenizer), tokenizer) as served:
        yield served


def calls_of(choice):
    calls = [call.function for call in choice.message.tool_calls or ()]
    calls = [(call.name, json.loads(call.arguments)) for call in calls]
    for name, arguments in calls:
        jsonschema.validate(arguments, SCHEMAS[name])
    return calls


def ask(served, says=None, **options):
    return served.chat(says, **{"tools": TOOLS, "max_tokens": 200} | options).choices[0]


def test_a_random_model_makes_a_valid_call_when_one_is_required(server):
    choice = ask(server, tool_choice="required", temperature=1, seed=0)
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert len(calls_of(choice)) == 1


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_named_tool_is_the_one_called(server, name):
    choice = ask(server, tool_choice={"type": "function", "function": {"name": name}})
    assert [called for called, _ in calls_of(choice)] == [name]


def test_auto_may_call_in_the_envelope_after_some_words(scripted):
    choice = ask(scripted, f'Sure. {{"tool_call": {FLIP}}}')
    assert (choice.message.content, calls_of(choice)) == ("Sure.", [("flip", {"value": True})])
    assert '"name": "flip"' in scripted.model.prompt


@pytest.mark.parametrize("text", ["No need.", '{{"tool": 1} {"tool_ca'])
def test_auto_may_answer_in_prose(scripted, text):
    choice = ask(scripted, text)
    assert (choice.message.content, choice.finish_reason, calls_of(choice)) == (text, "stop", [])


def test_a_call_once_opened_is_enforced(scripted):
    assert calls_of(ask(scripted, '{"tool_call": {"name": "erase", "arguments": 7}}'))


def test_none_offers_no_tools(scripted):
    text = f'{{"tool_call": {FLIP}}}'
    assert ask(scripted, text, tool_choice="none").message.content == text
    assert "flip" not in scripted.model.prompt


def test_auto_keeps_the_response_format_for_other_answers(scripted):
    options = {"response_format": {"type": "json_object"}}
    assert calls_of(ask(scripted, f'{{"tool_call": {FLIP}}}', **options))
    assert ask(scripted, '{"tool_call": 1}', **options).message.content == '{"tool_call": 1}'


def test_a_call_that_was_cut_short_is_valid_and_says_so(scripted):
    choice = ask(scripted, f'{{"tool_call": {SAY.replace("Hi", "a " * 25)}}}', max_tokens=30)
    assert (choice.finish_reason, calls_of(choice)[0][0]) == ("length", "say")


def test_native_markers_carry_parallel_calls_whole_or_streamed(native):
    text = f"Let me see.\n<tool_call>\n{FLIP}\n</tool_call>\n<tool_call>\n{SAY}\n</tool_call>"
    whole = ask(native, text)
    assert native.model.prompt.startswith("[say][flip]user: Hello")
    options = {"model": "tiny", "messages": HELLO, "max_tokens": 200}
    tools = [{**tool, "function": {**tool["function"], "strict": True}} for tool in TOOLS]
    with native.client.chat.completions.stream(tools=tools, **options) as stream:
        streamed = stream.get_final_completion().choices[0]
    for choice in (whole, streamed):
        assert (choice.message.content.strip(), choice.finish_reason) == (
            "Let me see.",
            "tool_calls",
        )
        assert calls_of(choice) == [("flip", {"value": True}), ("say", {"value": "Hi"})]
    assert len(calls_of(ask(native, parallel_tool_calls=False))) == 1


def test_a_marker_cannot_stand_within_an_argument(native):
    [(_, arguments)] = calls_of(ask(native, "<tool_call>" + SAY.replace("Hi", "</tool_call>")))
    assert "tool_call" not in arguments["value"]


def test_a_call_and_its_result_go_back_to_the_model(scripted, native):
    for served, call, told in [
        (scripted, f'{{"tool_call": {SAY}}}', f"{SAY}}}<|im_end|>\n<|im_start|>user\nThe tool"),
        (native, f"<tool_call>{SAY}</tool_call>", "assistant: Hitool: Said"),
    ]:
        message = ask(served, call).message
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Said"}
        assert ask(served, "Done.", messages=[*HELLO, message, result]).message.content == "Done."
        assert told in served.model.prompt

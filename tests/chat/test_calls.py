import json
import random

import jsonschema
import numpy as np
import pytest

from gramdec import Grammar
from gramdec.chat.events import CallArguments, CallEnd, CallStart
from gramdec.engine.answer.answer import Answer
from gramdec.engine.answer.transcript import Scored
from gramdec.engine.request import Request
from gramdec.masks.logits import unpack
from tests.chat.families import TEMPLATES, tokenizer_for
from tests.chat.replies import (
    ASK,
    FAMILIES,
    FULL,
    SCHEMAS,
    SMALL,
    TOOLS,
    length,
    made,
    reply,
    steps,
    tokenizer_of,
    tool,
    written,
)

ONE_A_TURN = ("unmarked json", "channels")
SYNTAXES = ["json", "tags", "typed tags", "python", "quote tokens"]
each_family = pytest.mark.parametrize("family", FAMILIES)


@each_family
def test_calls_are_read_as_the_template_writes_them(family):
    calls = [("pay", FULL), ("pay_all", {})][: 1 if family in ONE_A_TURN else 2]
    thought = "" if family == "unmarked json" else "Ann is owed."
    taken = steps(family, written(family, "", calls, thought), think=True)
    result = taken[-1].result
    assert (made(result), result.text, result.thinking) == (calls, "", thought)
    assert (result.finish_reason, result.rejections) == ("complete", 0)
    events = [event for step in taken for event in step.events]
    for index, call in enumerate(result.tool_calls):
        start, *pieces, end = (event for event in events if getattr(event, "index", -1) == index)
        assert (start, end) == (CallStart(index, call.id, call.name), CallEnd(index, call))
        assert json.loads("".join(piece.text for piece in pieces)) == call.arguments


@each_family
def test_a_model_with_tools_may_just_answer(family):
    result = reply(family, written(family, 'Paid {"a": 1} <b>.'))
    assert (result.text, made(result), result.rejections) == ('Paid {"a": 1} <b>.', [], 0)


@pytest.mark.parametrize("family", [*SYNTAXES, "blocks"])
def test_text_may_come_before_a_call(family):
    result = reply(family, written(family, "At once.", [("pay", SMALL)]))
    assert (result.text, made(result), result.rejections) == ("At once.", [("pay", SMALL)], 0)
    assert [call["id"] for call in result.message["tool_calls"]] == [result.tool_calls[0].id]


@pytest.mark.parametrize("family", ["json", "unmarked json", "channels"])
def test_beside_a_constraint_a_reply_is_an_answer_or_calls(family):
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    answer = reply(family, written(family, '{"name": "pay"}'), schema)
    assert (answer.value, made(answer), answer.rejections) == ({"name": "pay"}, [], 0)
    call = reply(family, written(family, "", [("pay", SMALL)]), schema)
    assert (call.text, made(call), call.rejections) == ("", [("pay", SMALL)], 0)


@pytest.mark.parametrize("family", [*FAMILIES, "plain"])
def test_whatever_the_grammar_allows_is_read_as_valid_calls(family):
    tokenizer, rng = tokenizer_of(family), random.Random(0)
    options = {"tools": TOOLS, "tool_choice": "required", "max_tokens": 600}
    request = Request.of(tokenizer, [ASK], None, options)
    # Marks come first more often, so that strings hold parts of them and values end.
    weights = np.array([1 if tokenizer.decode([t]).isalnum() else 4 for t in range(len(tokenizer))])
    names = set()
    for _ in range(8):
        answer = Answer(request)
        while not answer.is_over:
            mask = request.masker.mask(answer.transcript.position)
            legal = np.flatnonzero(unpack(mask, len(tokenizer)))
            answer.take(int(rng.choices(legal, weights[legal])[0]), Scored())
        said = tokenizer.decode(answer.history[len(request.prompt) :])
        assert answer.result.finish_reason in ("complete", "length"), said
        assert made(answer.result) or answer.result.finish_reason == "length", said
        for name, arguments in made(answer.result):
            jsonschema.validate(arguments, SCHEMAS[name])
            names.add(name)
    assert names == set(SCHEMAS)


@pytest.mark.parametrize("family", SYNTAXES)
@pytest.mark.parametrize("call", [("steal", SMALL), ("pay", {"to": "Bo", "amount": 0})])
def test_a_wrong_call_is_rejected(family, call):
    script = written(family, "", [call])
    result = reply(family, script, max_tokens=length(family, script) + 5)
    assert result.rejections and call not in made(result)


@pytest.mark.parametrize("family", ["json", "tags", "python"])
@pytest.mark.parametrize("constraint", [None, {"type": "boolean"}])
def test_a_call_that_the_budget_cuts_is_not_delivered(family, constraint):
    calls = [("pay", SMALL), ("pay", {"to": "Ann", "amount": 1300})]
    script = written(family, "", calls)
    budget = length(family, script[: script.index("1300") + 2])
    taken = steps(family, script, constraint, max_tokens=budget)
    result = taken[-1].result
    assert (made(result), result.finish_reason, result.text) == (calls[:1], "length", "")
    events = [event for step in taken for event in step.events]
    cut = "".join(e.text for e in events if isinstance(e, CallArguments) and e.index == 1)
    assert cut.startswith('{"to": "Ann"') and not cut.endswith("}")


@pytest.mark.parametrize("family", ["tags", "quote tokens"])
def test_the_marks_of_a_call_are_drafted(family):
    script = written(family, "", [("pay", SMALL)])
    result = reply(family, script, tool_choice="required")
    assert made(result) == [("pay", SMALL)]
    assert result.stats.accepted_drafts > length(family, script) / 2


def test_closing_still_finishes_an_answer_beside_tools():
    result = reply("json", '["a", "b", "c", "d"]', {"type": "array"}, max_tokens=9)
    assert (result.finish_reason, result.value[0]) == ("closed", "a")


@pytest.mark.parametrize(
    ("choice", "is_called"),
    [
        ({"type": "function", "function": {"name": "pay"}}, True),
        ({"type": "function", "name": "pay_all"}, False),
        ({"type": "allowed_tools", "mode": "auto", "tools": [{"name": "pay"}]}, True),
        ({"type": "allowed_tools", "allowed_tools": {"tools": [{"name": "pay_all"}]}}, False),
        ("none", False),
    ],
)
def test_tool_choice_narrows_the_tools(choice, is_called):
    result = reply("json", written("json", "", [("pay", SMALL)]), tool_choice=choice, max_tokens=70)
    assert ("pay" in dict(made(result)), result.rejections == 0) == (is_called, is_called)


def test_parallel_calls_can_be_turned_off():
    script = written("json", "", [("pay", SMALL), ("pay_all", {})])
    assert made(reply("json", script, parallel_tool_calls=False)) == [("pay", SMALL)]


@pytest.mark.parametrize(
    ("text", "value"),
    [("42", 42), ("true", True), ("None", None), ("[1, 'a']", [1, "a"]), ("4 2", "4 2")],
)
def test_unquoted_text_is_another_value_only_where_the_schema_takes_one(text, value):
    properties = {"any": {}, "word": {"type": "string"}}
    script = written("tags", "", [("put", {"any": text, "word": text})])
    result = reply("tags", script, tools=[tool("put", {"properties": properties})])
    assert made(result) == [("put", {"any": value, "word": text})]


@pytest.mark.parametrize(
    ("family", "script"),
    [
        ("json", '<|muse|>Hm.<|use|>{"tool":"pay","with":{"to":"Bo","amount":5}}<|used|>'),
        ("python", '<|use|>[pay(to="Bo",amount=5)]<|used|>'),
        (
            "channels",
            "<|channel|>commentary to=functions.pay <|constrain|>json<|message|>"
            '{"to":"Bo","amount":5}',
        ),
    ],
)
def test_models_may_stray_in_known_ways(family, script):
    result = reply(family, script, think=True)
    assert (made(result), result.text, result.rejections) == ([("pay", SMALL)], "", 0)


def test_a_token_may_announce_unmarked_json():
    template = "{# <|python_tag|> #}" + TEMPLATES["unmarked json"]
    script = '<|python_tag|>{"type": "function", "name": "pay_all", "given": {}}'
    result = reply(tokenizer_for(template), script)
    assert (made(result), result.rejections) == ([("pay_all", {})], 0)


@pytest.mark.parametrize("before", ["", "Sure. ", "```json\n", "Sure.\n\n```\n"])
@pytest.mark.parametrize("indent", [None, 0, 1, 4])
def test_the_plain_envelope_is_never_text(before, indent):
    envelope = json.dumps({"tool_call": {"name": "pay", "arguments": SMALL}}, indent=indent)
    said = "Sure." * before.startswith("Sure")
    result = reply("plain", before + envelope)
    assert (made(result), result.text, result.rejections) == ([("pay", SMALL)], said, 0)
    for kept in (6, 25):
        cut = reply("plain", before + envelope, max_tokens=len(before) + kept + (indent or 0))
        assert (made(cut), cut.text, cut.finish_reason) == ([], said, "length")


@pytest.mark.parametrize("text", ['```json\n{"tool": 1}\n```', "A brace: {", 'So {"tool_ca'])
def test_what_only_begins_as_an_envelope_is_text(text):
    assert reply("plain", text).text == text


@pytest.mark.parametrize("family", SYNTAXES)
def test_a_custom_tool_takes_text_in_its_grammar(family):
    definition = 'start: "say " /"[a-z]+"/ "\\n"'
    format = {"type": "grammar", "syntax": "lark", "definition": definition}
    tools = [{"type": "custom", "name": "shell", "format": format}]
    call = "shell", {"input": 'say "hi"\n'}
    taken = steps(family, written(family, "", [call]), tools=tools)
    assert (made(taken[-1].result), taken[-1].result.rejections) == ([call], 0)
    events = [event for step in taken for event in step.events]
    assert "".join(e.text for e in events if isinstance(e, CallArguments)) == 'say "hi"\n'
    script = written(family, "", [("shell", {"input": 'say "HI"\n'})])
    wrong = reply(family, script, tools=tools, max_tokens=length(family, script))
    grammar = Grammar.from_text(definition, format="lark")
    assert wrong.rejections and all(grammar.accepts(a["input"]) for _, a in made(wrong))


@pytest.mark.parametrize("family", SYNTAXES)
def test_an_argument_may_be_a_quote(family):
    tools = [tool("pay", {"properties": {"to": {"type": "string", "x-quote": True}}})]
    for name, is_quote in (("Ann", True), ("Bob", False)):
        call = "pay", {"to": name}
        result = reply(family, written(family, "", [call]), tools=tools, max_tokens=90)
        assert (call in made(result), result.rejections == 0) == (is_quote, is_quote)

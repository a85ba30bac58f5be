"""Tools in Chat Completions. What a call looks like to each model is tested with `gramdec.chat`."""

import json

import jsonschema
import openai
import pytest

from gramdec import limits
from gramdec.serve import exchange
from tests.serve.examples import (
    CUT_BUDGET,
    CUT_SHORT,
    SCHEMAS,
    THINK_TALK_CALL,
    UNENFORCEABLE,
    call,
    with_value,
)
from tests.serve.servers import HELLO, body_for


def function(name, parameters=None, **fields):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **fields}}


TOOLS = [function(name, parameters) for name, parameters in SCHEMAS.items()]
FLIP = '{"tool_call": {"name": "flip", "arguments": {"value": true}}}'


def calls_of(choice):
    calls = [call.function for call in choice.message.tool_calls or ()]
    calls = [(call.name, json.loads(call.arguments)) for call in calls]
    for name, arguments in calls:
        jsonschema.validate(arguments, SCHEMAS[name])
    return calls


def ask(served, says=None, **options):
    return served.chat(says, **{"tools": TOOLS, "max_tokens": 200} | options).choices[0]


def ask_both_ways(served, says, **options):
    """The whole choice, which the client's sum of the stream must equal."""
    whole = ask(served, says, **options)
    options = {"model": "tiny", "messages": HELLO, "tools": TOOLS, "max_tokens": 200} | options
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for chunk in served.chat(stream=True, **{k: options[k] for k in options.keys() - {"model"}}):
        state.handle_chunk(chunk)
    streamed = state.current_completion_snapshot.choices[0]
    for name in ("content", "reasoning"):
        assert getattr(streamed.message, name, None) == getattr(whole.message, name, None)
    assert (streamed.finish_reason, calls_of(streamed)) == (whole.finish_reason, calls_of(whole))
    return whole


def test_a_random_model_makes_a_valid_call_when_one_is_required(server):
    choice = ask(server, tools=TOOLS[1:], tool_choice="required", temperature=1, seed=0)
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert len(calls_of(choice)) == 1


@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "function": {"name": "flip"}},
        {
            "type": "allowed_tools",
            "allowed_tools": {"mode": "required", "tools": [function("flip")]},
        },
    ],
)
def test_only_a_chosen_tool_is_called(native, choice):
    [(name, _)] = calls_of(ask(native, call("say", True), tool_choice=choice))
    assert name == "flip"


def test_auto_may_call_in_the_envelope_after_some_words(scripted):
    choice = ask_both_ways(scripted, f"Sure. {FLIP}")
    assert (choice.message.content, calls_of(choice)) == ("Sure.", [("flip", {"value": True})])
    assert '"name": "flip"' in scripted.prompt


@pytest.mark.parametrize("text", ["No need.", '{{"tool": 1} {"tool_ca', ""])
def test_auto_may_answer_in_prose(scripted, text):
    choice = ask_both_ways(scripted, text)
    assert (choice.message.content, choice.finish_reason, calls_of(choice)) == (text, "stop", [])


def test_none_allows_no_call(native):
    assert calls_of(ask(native, call("flip", True), tool_choice="none", max_tokens=30)) == []


def test_auto_keeps_the_response_format_for_other_answers(scripted):
    options = {"response_format": {"type": "json_object"}}
    assert calls_of(ask(scripted, FLIP, **options))
    assert ask(scripted, '{"tool": 1} Bye', **options).message.content == '{"tool": 1}'


def test_thinking_text_and_parallel_calls(native):
    choice = ask_both_ways(native, THINK_TALK_CALL, reasoning_effort="low")
    assert (choice.message.reasoning, choice.message.content) == ("Hm, é.", "Let me see.")
    assert choice.finish_reason == "tool_calls"
    assert calls_of(choice) == [("flip", {"value": True}), ("say", {"value": "Hi"})]
    assert len(calls_of(ask(native, reasoning_effort="low", parallel_tool_calls=False))) == 1


def test_a_call_that_was_cut_short_is_no_call(native):
    choice = ask_both_ways(native, CUT_SHORT, max_tokens=CUT_BUDGET)
    assert (choice.finish_reason, calls_of(choice)) == ("length", [("flip", {"value": True})])


def test_a_stop_string_ends_text_and_never_a_call(native):
    choice = ask_both_ways(native, call("say", "One. Two"), stop=".")
    assert calls_of(choice) == [("say", {"value": "One. Two"})]
    choice = ask_both_ways(native, "One. Two" + call("flip", True), stop=".")
    assert (choice.message.content, choice.finish_reason, calls_of(choice)) == ("One", "stop", [])


def test_a_stream_shows_life_while_a_call_is_held_back(native, monkeypatch):
    monkeypatch.setattr(exchange, "_SECONDS_OF_SILENCE", -1)
    assert calls_of(ask_both_ways(native, call("flip", True)))
    body = {"messages": HELLO, "tools": TOOLS, "stream": True}
    assert "\n\n: working\n\n" in native.http.post("/v1/chat/completions", json=body).text


def test_a_custom_tool_takes_text_of_its_grammar_and_gets_it_back(native):
    grammar = {"type": "grammar", "grammar": {"syntax": "regex", "definition": "[1-5]/5"}}
    tools = [{"type": "custom", "custom": {"name": "rate", "format": grammar}}]
    choice = {"type": "custom", "custom": {"name": "rate"}}
    message = ask(native, call("rate", "4/5", "input"), tools=tools, tool_choice=choice).message
    [made] = message.tool_calls
    assert (made.type, made.custom.name, made.custom.input) == ("custom", "rate", "4/5")
    result = {"role": "tool", "tool_call_id": made.id, "content": "Noted"}
    ask(native, "Done.", tools=tools, messages=[*HELLO, message, result])
    assert "4/5" in native.prompt


def test_a_tools_quote_comes_from_the_user(native):
    tools = [function("cite", with_value({"type": "string", "x-quote": True}))]
    [made] = ask(native, call("cite", "Goodbye"), tools=tools).message.tool_calls
    assert json.loads(made.function.arguments) == {"value": "Hello"}


def test_a_call_and_its_result_go_back_to_the_model(scripted, native):
    for served, says in [(scripted, FLIP), (native, call("flip", True))]:
        message = ask(served, says).message
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Flipped"}
        assert ask(served, "Done.", messages=[*HELLO, message, result]).message.content == "Done."
        assert "Flipped" in served.prompt.partition('{"value": true}')[2]


def test_a_keyword_that_cannot_be_enforced_is_named_unless_strict_refuses_it(native, caplog):
    native.model.say(call("odd", "b"))
    create = native.client.chat.completions.with_raw_response.create
    reply = create(model="tiny", messages=HELLO, tools=[*TOOLS, function("odd", UNENFORCEABLE)])
    [dropped] = json.loads(reply.headers["Gramdec-Dropped-Keywords"])
    assert dropped.startswith("odd: #/$defs/value/pattern")
    assert dropped in caplog.text
    assert reply.parse().choices[0].message.tool_calls[0].function.name == "odd"
    with pytest.raises(openai.BadRequestError, match="pattern") as refusal:
        ask(native, tools=[*TOOLS, function("odd", UNENFORCEABLE, strict=True)])
    assert refusal.value.param == "tools[2]"


def test_tools_that_were_seen_are_not_compiled_again_on_any_route(native, monkeypatch):
    schemas = {f"seen{n}": with_value({"const": n}) for n in range(100)}
    shapes = {
        "/v1/chat/completions": [function(name, schema) for name, schema in schemas.items()],
        "/v1/responses": [
            {"type": "function", "name": name, "parameters": schema}
            for name, schema in schemas.items()
        ],
        "/v1/messages": [{"name": name, "input_schema": s} for name, s in schemas.items()],
    }
    for route, tools in shapes.items():
        assert native.http.post(route, json=body_for(route, tools=tools)).status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(limits, "GRAMMAR_SECONDS", 0.001)  # Too little to compile them.
            assert native.http.post(route, json=body_for(route, tools=tools)).status_code == 200
            unseen = json.loads(json.dumps(tools).replace("value", "other"))
            refusal = native.http.post(route, json=body_for(route, tools=unseen))
            assert "GRAMMAR_SECONDS" in refusal.text


def test_the_header_stays_short_and_in_ascii(native, caplog):
    tools = [function(f"öde{n}", UNENFORCEABLE) for n in range(100)]
    body = {"messages": HELLO, "tools": tools, "max_tokens": 1}
    header = native.http.post("/v1/chat/completions", json=body).headers[exchange.DROPPED_HEADER]
    assert header.isascii() and len(header) < 4000
    assert "more, which are in the server's log" in json.loads(header)[-1]
    assert "öde99" in caplog.text

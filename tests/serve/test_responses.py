import json

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

from gramdec import limits
from tests.serve.examples import CUT_BUDGET, CUT_SHORT, SCHEMAS, THINK_TALK_CALL, Cat, call
from tests.serve.servers import HELLO

ROUTE = "/v1/responses"
EVENTS = pydantic.TypeAdapter(list[ResponseStreamEvent])
TOOLS = [{"type": "function", "name": name, "parameters": p} for name, p in SCHEMAS.items()]
THINKING = {"reasoning": {"effort": "low", "summary": "auto"}}


def custom(syntax, definition):
    format = {"type": "grammar", "syntax": syntax, "definition": definition}
    return {"type": "custom", "name": "rate", "format": format}


def without_ids(response):
    unique = {"__all__": {"id", "call_id"}}
    return response.model_dump(include={"status", "output"}, exclude={"output": unique})


def streamed(served, says, **fields):
    """The events, which must fit the client's types and end as the whole response does."""
    served.model.say(says)
    body = {"input": HELLO, "max_output_tokens": 200} | fields
    events = EVENTS.validate_python(served.events(ROUTE, body))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    whole = Response.model_validate(served.http.post(ROUTE, json=body).json())
    assert without_ids(events[-1].response) == without_ids(whole)
    return events


def kinds(events):
    """In order, without repeats."""
    names = [event.type.removeprefix("response.") for event in events]
    return [name for name, before in zip(names, [None, *names], strict=False) if name != before]


def deltas(events, kind):
    return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")


def test_parse_gives_an_instance_whole_or_streamed(server):
    options = {"model": "tiny", "input": "A cat", "text_format": Cat, "max_output_tokens": 200}
    cat = server.client.responses.parse(**options).output_parsed
    with server.client.responses.stream(**options) as stream:
        assert isinstance(cat, Cat) and stream.get_final_response().output_parsed == cat
    assert '"lives"' in server.prompt


def test_the_events_of_thinking_text_and_calls(native):
    events = streamed(native, THINK_TALK_CALL, tools=TOOLS, **THINKING)

    def item(*inner):
        return ["output_item.added", *inner, "output_item.done"]

    def text(kind):
        return item("content_part.added", f"{kind}.delta", f"{kind}.done", "content_part.done")

    arguments = item("function_call_arguments.delta", "function_call_arguments.done")
    assert kinds(events) == [
        *("created", "in_progress", *text("reasoning_text"), *text("output_text")),
        *(*arguments, *arguments, "completed"),
    ]
    response = events[-1].response
    thought, _, flip, say = response.output
    assert deltas(events, "reasoning_text") == thought.content[0].text == "Hm, é."
    assert deltas(events, "output_text") == response.output_text == "Let me see."
    assert deltas(events, "function_call_arguments") == flip.arguments + say.arguments
    assert (say.name, json.loads(say.arguments)) == ("say", {"value": "Hi"})
    assert [e.item for e in events if e.type == "response.output_item.done"] == response.output
    assert 0 < response.usage.output_tokens_details.reasoning_tokens < response.usage.output_tokens


def test_a_call_that_was_cut_short_ends_incomplete_and_is_left_out(native):
    events = streamed(native, CUT_SHORT, tools=TOOLS, max_output_tokens=CUT_BUDGET)
    cut, response = events[-2].item, events[-1].response
    assert (cut.name, cut.status) == ("say", "incomplete")
    with pytest.raises(json.JSONDecodeError):
        json.loads(cut.arguments)
    assert kinds(events).count("function_call_arguments.done") == 1
    assert [item.name for item in response.output] == ["flip"]
    assert (response.status, response.incomplete_details.reason) == (
        "incomplete",
        "max_output_tokens",
    )


def test_an_empty_answer_is_an_empty_message(scripted):
    [message] = streamed(scripted, "")[-1].response.output
    assert (message.status, message.content[0].text) == ("completed", "")


@pytest.mark.parametrize("tool", [custom("regex", "4/5"), custom("lark", 'start: "4" "/5"')])
def test_a_custom_tool_takes_text_of_its_grammar(native, tool):
    events = streamed(native, call("rate", "9/5", "input"), tools=[tool], tool_choice="required")
    [made] = events[-1].response.output
    assert (made.type, made.input) == ("custom_tool_call", "4/5")
    assert deltas(events, "custom_tool_call_input") == "4/5"


def test_a_custom_call_that_was_cut_short_is_never_announced(native):
    tools = [{"type": "custom", "name": "run"}]
    events = streamed(native, call("run", "a " * 60, "input"), tools=tools, max_output_tokens=40)
    assert kinds(events) == ["created", "in_progress", "incomplete"]


def test_logprobs_come_when_they_are_included(scripted):
    events = streamed(scripted, "Two words", include=["message.output_text.logprobs"])
    tokens = events[-1].response.output[0].content[0].logprobs
    assert [token.token for token in tokens] == ["Two", " words"]


def test_a_conversation_is_the_same_sent_whole_by_reference_or_by_its_id(native):
    options = {"tools": TOOLS, "max_output_tokens": 200}
    first = native.respond(THINK_TALK_CALL, instructions="Old rules", **THINKING, **options)
    results = [
        {"type": "function_call_output", "call_id": item.call_id, "output": f"Did {item.name}"}
        for item in first.output[2:]
    ]
    references = [{"type": "item_reference", "id": item.id} for item in first.output]
    prompts = set()
    for way in (
        {"input": [*HELLO, *first.output, *results]},
        {"input": [*HELLO, *references, *results]},
        {"input": results, "previous_response_id": first.id},
    ):
        assert native.respond("Done.", instructions="New", **way, **options).output_text == "Done."
        prompts.add(native.prompt)
    [prompt] = prompts
    assert "Did say" in prompt.partition(f"assistant\n{THINK_TALK_CALL}<|im_end|>")[2]
    assert ("New" in prompt, "Old rules" in prompt) == (True, False)


def test_input_is_counted_as_it_is_read(native):
    used = native.respond("", tools=TOOLS, truncation="auto").usage.input_tokens
    count = native.client.responses.input_tokens.count
    assert count(model="tiny", input=HELLO, tools=TOOLS).input_tokens == used


def test_a_response_is_kept_until_it_is_deleted_or_crowded_out(scripted, monkeypatch):
    def is_gone(response):
        with pytest.raises(openai.NotFoundError, match="is not stored") as refusal:
            scripted.respond(previous_response_id=response.id)
        return refusal.value.param == "previous_response_id"

    assert is_gone(scripted.respond("Hi", store=False))
    deleted = scripted.respond()
    assert scripted.client.responses.retrieve(deleted.id) == deleted
    scripted.client.responses.delete(deleted.id)
    assert is_gone(deleted)

    monkeypatch.setattr(limits, "STORED_RESPONSE_BYTES", 3000)
    first = latest = scripted.respond(input="The very first")
    for _ in range(4):
        latest = scripted.respond(previous_response_id=latest.id)
    assert "The very first" in scripted.prompt
    assert is_gone(first)


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"tools": [{"type": "web_search"}]}, "tools[0].type", "not 'web_search'"),
        ({"tools": [custom("lark", "start: missing")]}, "tools[0]", "missing"),
        ({"tool_choice": {"type": "file_search"}}, "tool_choice.type", "not 'file_search'"),
        (
            {"input": [{"role": "user", "content": [{"type": "input_image"}]}]},
            "input[0].content[0].type",
            "not 'input_image'",
        ),
        ({"input": [{"type": "web_search_call"}]}, "input[0].type", "not 'web_search_call'"),
        ({"input": [{"role": "user"}]}, "input[0].content", "is required"),
        ({"input": []}, "input", "at least one"),
        ({"background": True}, "background", "not supported"),
        ({"conversation": "conv_1"}, "conversation", "not supported"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema", "is required"),
        ({"text": {"format": {"type": "json_schema", "schema": {"type": 1}}}}, "text.format", ""),
        ({"max_output_tokens": 10**9}, "input", "that the model can hold"),
    ],
)
def test_what_cannot_be_done_is_a_400_that_names_it(server, fields, param, message):
    with pytest.raises(openai.BadRequestError) as refusal:
        server.respond(extra_body=fields)
    assert refusal.value.param == param
    assert message in refusal.value.body["message"]

import re
from typing import Literal

import anthropic
import pydantic
import pytest
from anthropic.types import ErrorResponse, RawMessageStreamEvent

from tests.serve.examples import CUT_BUDGET, CUT_SHORT, SCHEMAS, THINK_TALK_CALL, call
from tests.serve.servers import HELLO

EVENTS = pydantic.TypeAdapter(list[RawMessageStreamEvent])
TOOLS = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
THINKING = {"type": "enabled", "budget_tokens": 30}


def both_ways(served, says, max_tokens=200, **options):
    """The whole message, which the client's sum of the stream must equal."""
    whole = served.message(says, max_tokens=max_tokens, **options)
    options |= {"model": "tiny", "messages": HELLO, "max_tokens": max_tokens}
    with served.claude.messages.stream(**options) as stream:
        streamed = stream.get_final_message()
    unique = {"id": True, "usage": True, "content": {"__all__": {"id", "parsed_output"}}}
    assert streamed.model_dump(exclude=unique) == whole.model_dump(exclude=unique)
    assert streamed.usage.output_tokens == whole.usage.output_tokens
    return whole


def test_parse_gives_an_instance_of_a_pydantic_model(server):
    class Coat(pydantic.BaseModel):
        colour: Literal["black", "white"]

    parse = server.claude.messages.parse
    message = parse(model="tiny", messages=HELLO, max_tokens=200, output_format=Coat)
    assert (type(message.parsed_output), message.stop_reason) == (Coat, "end_turn")


def test_thinking_text_and_calls_are_blocks(native):
    message = both_ways(native, THINK_TALK_CALL, tools=TOOLS, thinking=THINKING)
    thought, text, flip, say = message.content
    assert (thought.thinking, text.text) == ("Hm, é.", "Let me see.")
    assert (flip.name, say.input, message.stop_reason) == ("flip", {"value": "Hi"}, "tool_use")
    body = {"messages": HELLO, "max_tokens": 200, "tools": TOOLS, "thinking": THINKING}
    first, *blocks, delta, last = EVENTS.validate_python(native.events("/v1/messages", body))
    assert (first.type, delta.type, last.type) == ("message_start", "message_delta", "message_stop")
    edges = [(e.type, e.index) for e in blocks if e.type != "content_block_delta"]
    assert edges == [(f"content_block_{edge}", n) for n in range(4) for edge in ("start", "stop")]


def test_thinking_can_be_left_out_of_its_block(native):
    thinking = {"type": "adaptive", "display": "omitted"}
    thought, text = both_ways(native, "<think>Hm.</think>Yes", thinking=thinking).content
    assert (thought.thinking, text.text) == ("", "Yes")


def test_a_call_that_was_cut_short_is_no_call(native):
    message = both_ways(native, CUT_SHORT, CUT_BUDGET, tools=TOOLS)
    assert ([block.name for block in message.content], message.stop_reason) == (
        ["flip"],
        "max_tokens",
    )


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ({"type": "any"}, ["flip", "say"]),
        ({"type": "auto", "disable_parallel_tool_use": True}, ["flip"]),
        ({"type": "tool", "name": "flip"}, ["flip"]),
    ],
)
def test_a_tool_choice(native, choice, names):
    says = call("flip", True) + call("say", "Hi")
    message = native.message(says, tools=TOOLS, tool_choice=choice, max_tokens=200)
    assert [block.name for block in message.content] == names


def test_a_stop_sequence_is_named(scripted):
    message = both_ways(scripted, "One, two; three", stop_sequences=["; t", "four"])
    assert (message.content[0].text, message.stop_reason) == ("One, two", "stop_sequence")
    assert message.stop_sequence == "; t"


def test_a_history_reaches_the_template_and_is_counted(native):
    first = native.message(THINK_TALK_CALL, tools=TOOLS, thinking=THINKING, max_tokens=200)
    flip, say = ({"type": "tool_result", "tool_use_id": block.id} for block in first.content[2:])
    results = [
        flip | {"content": "Stuck", "is_error": True},
        say | {"content": [{"type": "text", "text": "Said"}]},
        {"type": "text", "text": "Go on"},
    ]
    turns = [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    system = [{"type": "text", "text": "Rules", "cache_control": {"type": "ephemeral"}}]
    options = {"messages": [*HELLO, *turns], "system": system, "tools": TOOLS}
    usage = native.message("Done.", **options).usage
    places = map(native.prompt.index, ["Rules", THINK_TALK_CALL, "Error: Stuck", "Said", "Go on"])
    assert (places := list(places)) == sorted(places)
    count = native.claude.messages.count_tokens(model="tiny", **options).input_tokens
    assert count == usage.input_tokens + usage.cache_read_input_tokens
    assert count == len(native.jobs[-1].sequence.request.prompt)


@pytest.mark.parametrize("stream", [False, True])
def test_the_clients_tool_runner_goes_on_without_a_thread(native, stream):
    @anthropic.beta_tool
    def flip(value: bool) -> str:
        """Flip it."""
        native.model.say("Done.")
        return f"Flipped to {value}"

    native.model.say(call("flip", True))
    options = {"model": "tiny", "messages": HELLO, "max_tokens": 99, "stream": stream}
    last = native.claude.beta.messages.tool_runner(tools=[flip], **options).until_done()
    assert (last.content[0].text, "Flipped to True" in native.prompt) == ("Done.", True)


def user(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (user({"type": "image"}), r"messages\[0\].content\[0\].type .* not 'image'"),
        (
            user({"type": "tool_result", "tool_use_id": "a", "content": [{"type": "image"}]}),
            r"content\[0\].content\[0\].type .* not 'image'",
        ),
        (user({"type": "thinking", "thinking": ""}), "which the assistant sends"),
        ({"tools": [{"type": "web_search_20250305", "name": "s"}]}, "not 'web_search_20250305'"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "{"}]}, "prefilling"),
        ({"container": "c"}, "container is not supported"),
        ({"regex": "a", "stop_sequences": ["b"]}, "stop_sequences cannot go with a constraint"),
    ],
)
def test_what_cannot_be_done_is_a_400_that_names_it(server, fields, message):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        server.message(extra_body=fields)
    error = ErrorResponse.model_validate(refusal.value.body).error
    assert error.type == "invalid_request_error"
    assert re.search(message, error.message)

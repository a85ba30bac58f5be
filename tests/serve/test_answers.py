import json
from typing import Literal

import pydantic
import pytest

import gramdec
from tests.serve.servers import HELLO


class Cat(pydantic.BaseModel):
    colour: Literal["black", "white"]
    lives: int = pydantic.Field(ge=1, le=9)


def test_parse_gives_an_instance_of_a_pydantic_model(server):
    reply = server.client.chat.completions.parse(
        model="tiny", messages=HELLO, response_format=Cat, max_tokens=200
    )
    choice = reply.choices[0]
    assert choice.finish_reason == "stop"
    assert choice.message.parsed == Cat.model_validate_json(choice.message.content)


def test_the_model_is_told_the_schema(scripted):
    format = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"enum": ["odd"]}}}
    assert scripted.chat("Prose.", response_format=format).choices[0].message.content == '"odd"'
    assert '"odd"' in scripted.model.prompt


def test_json_object_takes_any_keys_and_no_prose(scripted):
    reply = scripted.chat('{"a": [1]} Anything else?', response_format={"type": "json_object"})
    assert json.loads(reply.choices[0].message.content) == {"a": [1]}


@pytest.mark.parametrize(
    "constraint",
    [
        {"regex": "ab"},
        {"grammar": 'root ::= "a" "b"'},
        {"grammar": 'root = "a" "b" .'},
        {"grammar": 'start: "a" "b"'},
    ],
)
def test_grammar_and_regex_are_extra_fields(server, constraint):
    assert server.chat(extra_body=constraint).choices[0].message.content == "ab"


def test_a_stream_and_a_whole_answer_equal_a_single_run(server, model, tokenizer):
    pattern = "[a-zé ]{300}|[a-zé ]+!"
    grammar = gramdec.Grammar.from_regex(pattern)
    alone = gramdec.generate(model, tokenizer, HELLO, grammar, max_tokens=9, temp=0.8, seed=4)
    options = {"max_completion_tokens": 9, "temperature": 0.8, "seed": 4}
    options["extra_body"] = {"regex": pattern}
    whole = server.chat(**options)
    *chunks, last = server.chat(stream=True, stream_options={"include_usage": True}, **options)
    deltas = [chunk.choices[0] for chunk in chunks]
    assert (alone.finish_reason, whole.choices[0].finish_reason) == ("closed", "length")
    assert whole.choices[0].message.content == alone.text
    assert "".join(choice.delta.content or "" for choice in deltas) == alone.text
    assert [choice.finish_reason for choice in deltas] == [None] * 10 + ["length"]
    assert deltas[0].delta.role == "assistant"
    assert last.usage == whole.usage
    assert (last.usage.prompt_tokens, last.usage.completion_tokens) == (
        alone.stats.prompt_tokens,
        9,
    )


@pytest.mark.parametrize(
    ("options", "text", "reason"),
    [
        ({}, "One 🐈, two cats.\nThree", "stop"),
        ({"max_tokens": 1}, "One", "length"),
        ({"stop": ["two dogs", "ts.\nT"]}, "One 🐈, two ca", "stop"),
        ({"stop": "Three more"}, "One 🐈, two cats.\nThree", "stop"),
    ],
)
def test_plain_requests(scripted, options, text, reason):
    choice = scripted.chat("One 🐈, two cats.\nThree", **options).choices[0]
    assert (choice.message.content, choice.finish_reason) == (text, reason)
    deltas = [chunk.choices[0].delta for chunk in scripted.chat(stream=True, **options)]
    assert "".join(delta.content or "" for delta in deltas) == text
    scripted.wait_until(open=0, running=0)


def test_thinking_has_its_own_field(scripted):
    options = {"reasoning_effort": "low", "extra_body": {"regex": "yes|no"}}
    reply = scripted.chat("<think>It is blue.</think>yes", **options)
    message = reply.choices[0].message
    assert (message.reasoning, message.content) == ("It is blue.", "yes")
    assert reply.usage.completion_tokens_details.reasoning_tokens > 0
    deltas = [chunk.choices[0].delta for chunk in scripted.chat(stream=True, **options)]
    assert "".join(getattr(delta, "reasoning", "") for delta in deltas) == "It is blue."


def test_roles_and_parts_reach_the_template(scripted):
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]
    scripted.chat(
        "", [{"role": "developer", "content": "Rules"}, {"role": "user", "content": parts}]
    )
    assert "system\nRules<|im_end|>\n<|im_start|>user\nOne\nTwo" in scripted.model.prompt


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The client's view of this route.
def test_completions_use_no_template(scripted):
    scripted.model.say(" 42 or so")
    create = scripted.client.completions.create
    options = {"model": "default", "prompt": "The answer is", "extra_body": {"regex": r" \d\d"}}
    assert create(**options).choices[0].text == " 42"
    assert scripted.model.prompt == "The answer"
    assert "".join(chunk.choices[0].text for chunk in create(stream=True, **options)) == " 42"


def test_the_model_is_listed(server):
    assert [card.id for card in server.client.models.list()] == ["tiny"]
    assert server.client.models.retrieve("tiny").object == "model"

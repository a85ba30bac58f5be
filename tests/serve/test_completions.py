import json

import pytest
from openai.types import Completion

import gramdec
from tests.serve.examples import Cat
from tests.serve.servers import HELLO

SEVEN = {"enum": [7]}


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
    assert '"odd"' in scripted.prompt


def test_json_object_takes_any_keys_and_no_prose(scripted):
    reply = scripted.chat('{"a": [1]} Anything else?', response_format={"type": "json_object"})
    assert json.loads(reply.choices[0].message.content) == {"a": [1]}


@pytest.mark.parametrize(
    "constraint",
    [
        {"regex": "7"},
        {"grammar": 'root ::= "7"'},
        {"grammar": 'root = "7" .'},
        {"grammar": 'start: "7"'},
        {"json_schema": SEVEN},
        {"response_format": {"type": "json_object", "schema": SEVEN}},
        {"guided_json": SEVEN},
        {"guided_json": json.dumps(SEVEN)},
        {"guided_regex": "7"},
        {"guided_choice": ["7"]},
        {"guided_grammar": 'root ::= "7"', "guided_decoding_backend": "xgrammar"},
        {"structured_outputs": {"json": SEVEN}},
        {"structured_outputs": {"regex": "7", "json": None, "disable_any_whitespace": False}},
        {"structured_outputs": {"choice": ["7"]}},
        {"structured_outputs": {"grammar": 'start: "7"'}},
    ],
)
def test_each_spelling_of_a_constraint(scripted, constraint):
    assert scripted.chat("Prose.", extra_body=constraint).choices[0].message.content == "7"


def test_a_quote_comes_from_the_last_user_message(scripted):
    quote = {"guided_json": {"type": "string", "x-quote": True}}
    for word in ("kettle", "toaster"):
        messages = [*HELLO, {"role": "assistant", "content": "Hi"}, HELLO[0] | {"content": word}]
        reply = scripted.chat('"Hello"', messages, extra_body=quote)
        assert json.loads(reply.choices[0].message.content) == word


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
    assert [choice.finish_reason for choice in deltas] == [None] * (len(deltas) - 1) + ["length"]
    assert deltas[0].delta.role == "assistant"
    assert last.usage.total_tokens == whole.usage.total_tokens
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


def test_n_answers_differ_and_stream_as_they_come_whole(server):
    options = {"n": 3, "seed": 1, "temperature": 1, "max_tokens": 4}
    options |= {"logprobs": True, "top_logprobs": 2, "extra_body": {"regex": "[a-z ]+"}}
    whole = server.chat(**options)
    chunks = [chunk.choices[0] for chunk in server.chat(stream=True, **options)]
    assert len({choice.message.content for choice in whole.choices}) == 3
    assert whole.usage.total_tokens == whole.usage.prompt_tokens + 12
    for index, choice in enumerate(whole.choices):
        own = [chunk for chunk in chunks if chunk.index == index]
        tokens = [token for chunk in own if chunk.logprobs for token in chunk.logprobs.content]
        assert "".join(chunk.delta.content or "" for chunk in own) == choice.message.content
        assert "".join(token.token for token in tokens) == choice.message.content
        assert own[-1].finish_reason == choice.finish_reason
        for streamed, token in zip(tokens, choice.logprobs.content, strict=True):
            best, second = (other.logprob for other in token.top_logprobs)
            assert streamed.logprob == pytest.approx(token.logprob, abs=1e-3)
            assert 0 > best >= max(second, token.logprob)


def test_logprobs_cover_the_content_and_no_more(native):
    options = {"reasoning_effort": "low", "stop": " and", "logprobs": True, "top_logprobs": 1}
    choice = native.chat("<think>Hm.</think>A 🐈 and a dog", **options).choices[0]
    assert bytes(b for token in choice.logprobs.content for b in token.bytes).decode() == "A 🐈"


def test_a_bias_and_the_penalties_reach_the_sampler(server, tokenizer):
    [cat], [dog] = tokenizer.encode(" cat"), tokenizer.encode(" dog")
    assert server.chat(logit_bias={cat: 100}, max_tokens=2).choices[0].message.content == " cat cat"
    reply = server.chat(
        logit_bias={cat: 100, dog: 100}, max_tokens=2, presence_penalty=2, frequency_penalty=2
    )
    assert sorted(reply.choices[0].message.content.split()) == ["cat", "dog"]


def test_a_prompt_that_was_read_before_counts_as_cached(server):
    messages = [{"role": "user", "content": "Only this test asks this. " * 8}]
    first, second = (server.chat(messages=messages, max_tokens=1).usage for _ in range(2))
    assert first.prompt_tokens_details.cached_tokens < first.prompt_tokens - 40
    assert second.prompt_tokens_details.cached_tokens >= second.prompt_tokens - 8


@pytest.mark.parametrize(
    ("effort", "told"), [("minimal", "low"), ("medium", "medium"), ("max", "high")]
)
def test_an_effort_and_other_arguments_reach_the_template(native, effort, told):
    arguments = {"chat_template_kwargs": {"motto": "Be brief."}}
    native.chat("", reasoning_effort=effort, extra_body=arguments)
    assert native.prompt.startswith(f"effort: {told}\nBe brief.")


@pytest.mark.parametrize(
    ("fields", "thinks"),
    [
        ({}, False),
        ({"think_budget": 9}, True),
        ({"chat_template_kwargs": {"enable_thinking": True}}, True),
        ({"reasoning_effort": "none", "think_budget": 9}, False),
    ],
)
def test_what_turns_thinking_on(native, fields, thinks):
    reply = native.chat("<think>Hm.</think>yes", extra_body=fields | {"regex": "yes"})
    assert hasattr(reply.choices[0].message, "reasoning") == thinks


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
    refusal = {"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}
    messages = [{"role": "developer", "content": "Rules"}, {"role": "user", "content": parts}]
    scripted.chat("", [*messages, refusal, *HELLO])
    assert "assistant\nNo." in scripted.prompt
    assert "system\nRules<|im_end|>\n<|im_start|>user\nOne\nTwo" in scripted.prompt


def test_completions_use_no_template(scripted):
    scripted.model.say(" 42 or so")
    body = {"prompt": "The answer is", "regex": r" \d\d", "logprobs": 1}
    [choice] = Completion.model_validate(
        scripted.http.post("/v1/completions", json=body).json()
    ).choices
    assert (choice.text, scripted.prompt) == (" 42", "The answer is")
    assert choice.logprobs.tokens == [" ", "4", "2"]
    assert [list(top) for top in choice.logprobs.top_logprobs] == [[" "], ["4"], ["2"]]
    *chunks, last = (chunk["choices"][0] for chunk in scripted.events("/v1/completions", body))
    assert ("".join(chunk["text"] for chunk in chunks), last["finish_reason"]) == (" 42", "stop")
    offsets = [offset for chunk in chunks for offset in chunk["logprobs"]["text_offset"]]
    assert offsets == choice.logprobs.text_offset == [0, 1, 2]


def test_the_model_is_listed_to_both_clients(server):
    assert [card.id for card in server.client.models.list()] == ["tiny"]
    assert [card.id for card in server.claude.models.list()] == ["tiny"]
    assert server.client.models.retrieve("tiny").object == "model"


def test_a_list_of_prompts_gets_n_choices_for_each(server):
    def complete(prompt):
        options = {"n": 2, "seed": 3, "temperature": 1, "max_tokens": 2}
        body = {"prompt": prompt, "regex": "[a-z]+", "top_k": -1} | options
        reply = server.http.post("/v1/completions", json=body).json()
        return [choice["text"] for choice in reply["choices"]], reply["usage"]["prompt_tokens"]

    (first, one), (second, two) = complete("One"), complete([5, 6])
    assert complete(["One", [5, 6]]) == (first + second, one + two)
    refusal = server.http.post("/v1/completions", json={"prompt": ["a"] * 257})
    assert (refusal.status_code, "limit REQUESTS" in refusal.text) == (400, True)


@pytest.mark.parametrize("text", ["<thin ice", "A.\n\n{{ b", " <tool_call"])
def test_text_that_was_held_back_keeps_its_logprobs(native, text):
    tools = [{"type": "function", "function": {"name": "f"}}]
    choice = native.chat(text, reasoning_effort="low", logprobs=True, tools=tools).choices[0]
    spelled = "".join(token.token for token in choice.logprobs.content)
    assert spelled.strip() == choice.message.content == text.strip()


def test_a_history_may_spell_calls_in_the_older_way(native):
    called = {"role": "assistant", "function_call": {"name": "flip", "arguments": "{}"}}
    native.chat("", [*HELLO, called, {"role": "function", "name": "flip", "content": "Heads"}])
    assert "Heads" in native.prompt.partition('"name": "flip"')[2]

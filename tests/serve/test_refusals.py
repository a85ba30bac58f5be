import socket

import anthropic
import openai
import pytest
from anthropic.types import ErrorResponse
from openai.types import ErrorObject

from gramdec import limits
from gramdec.chat.template import Template
from tests.serve.servers import HELLO, ROUTES, body_for, running
from tests.support import models

CHAT = "/v1/chat/completions"
COUNTS = ["/v1/messages/count_tokens", "/v1/responses/input_tokens"]
BRIEF = {"type": "json_object"}


@pytest.fixture(scope="module")
def small_context(tokenizer):
    with running(models.random_llama(max_position_embeddings=100), tokenizer) as served:
        yield served


def refusal(reply):
    """The status and the message of an error in its API's own shape."""
    if "/messages" in reply.url.path:
        return reply.status_code, ErrorResponse.model_validate(reply.json()).error.message
    return reply.status_code, ErrorObject.model_validate(reply.json()["error"]).message


def with_schema(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def tool(**function):
    return {"type": "function", "function": {"name": "f"} | function}


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"n": 0}, "n", "at least 1"),
        ({"n": True}, "n", "must be a whole number"),
        ({"top_logprobs": 2}, "top_logprobs", "needs logprobs"),
        ({"presence_penalty": 3}, "presence_penalty", "at most 2"),
        ({"logit_bias": {"cat": 1}}, "logit_bias.cat", "is no token id"),
        ({"logit_bias": {"99999": 1}}, "logit_bias", "not a token id"),
        ({"web_search_options": {}}, "web_search_options", "not supported"),
        ({"modalities": ["audio"]}, "modalities", "not supported"),
        ({"guided_json": {}, "guided_choice": ["a"]}, "guided_choice", "give one constraint"),
        ({"guided_choice": ["a", 1]}, "guided_choice[1]", "must be a string"),
        (
            {"structured_outputs": {"structural_tag": ""}},
            "structured_outputs.structural_tag",
            "not",
        ),
        ({"reasoning_effort": "some"}, "reasoning_effort", "not 'some'"),
        ({"chat_template_kwargs": {"chat_template": "x"}}, "chat_template_kwargs", "chat_template"),
        ({"stop": [""]}, "stop", "1 to 256 characters"),
        ({"temperature": "hot"}, "temperature", "must be a number"),
        ({"max_tokens": 0}, "max_tokens", "at least 1"),
        ({"max_tokens": 10**9}, "messages", "that the model can hold"),
        ({"regex": "a{999}", "max_tokens": 2}, None, "the shortest sentence needs"),
        ({"regex": r"(a)\1"}, "regex", "regex: "),
        ({"regex": "a", "response_format": BRIEF}, "regex", "give one constraint"),
        ({"regex": "a", "stop": "b"}, "stop", "cannot go with a constraint"),
        ({"grammar": "root ::= missing"}, "grammar", "undefined rule 'missing'"),
        ({"grammar": "json.ebnf"}, "grammar", "not a file name"),
        ({"response_format": {"type": "yaml"}}, "response_format.type", "not 'yaml'"),
        (with_schema(None), "response_format.json_schema.schema", "is required"),
        (with_schema(1), "response_format.json_schema.schema", "must be a JSON Schema"),
        (with_schema({"type": "cat"}), "response_format", "cat"),
        (with_schema({"$ref": "other.json"}), "response_format", "other.json"),
        ({"tools": [tool(parameters={"required": 3}, strict=True)]}, "tools[0]", "required"),
        ({"tools": [tool(), tool()]}, "tools[1]", "'f' is used twice"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type", "not 'web_search'"),
        ({"tools": [tool(name=1)]}, "tools[0].function.name", "must be a string"),
        ({"tools": [tool()] * 129}, "tools", "limit TOOLS"),
        ({"tool_choice": "any"}, "tool_choice", "must be 'auto'"),
        ({"tools": [tool()], "tool_choice": tool(name="g")}, "tool_choice", "'g'"),
        ({"tool_choice": "required"}, "tool_choice", "no tools"),
        ({"messages": []}, "messages", "at least one"),
        ({"messages": [{"role": "user"}]}, "messages[0].content", "is required"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
            "messages[0].content[0].type",
            "image_url",
        ),
    ],
)
def test_what_cannot_be_done_is_a_400_that_names_it(server, fields, param, message):
    with pytest.raises(openai.BadRequestError) as refusal:
        server.chat(stream=True, extra_body=fields)
    assert (refusal.value.param, refusal.value.type) == (param, "invalid_request_error")
    assert message in refusal.value.body["message"]


def test_fields_that_change_nothing_are_taken(server):
    hints = {"verbosity": "low", "prompt_cache_options": {"mode": "implicit"}, "user": "u"}
    hints["prediction"] = {"type": "content", "content": "Hi"}
    reply = server.chat(max_tokens=1, stop=None, tools=[], modalities=["text"], **hints)
    assert reply.usage.completion_tokens == 1


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"\xff",
        b'{"temperature": NaN}',
        b'{"messages": [{"role": "user", "content": "\\ud800"}]}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_broken_body_is_a_400(server, body):
    for route in ROUTES:
        assert refusal(server.http.post(route, content=body))[0] == 400


@pytest.mark.parametrize("route", [*ROUTES, *COUNTS])
def test_a_prompt_far_past_the_context_is_not_all_tokenised(small_context, route, monkeypatch):
    text = "word " * 800_000
    tokenised, encode = [], Template.encode

    def counting(template, text, **options):
        tokenised.append(len(text))
        return encode(template, text, **options)

    monkeypatch.setattr(Template, "encode", counting)
    body = {"input" if "responses" in route else "messages": [HELLO[0] | {"content": text}]}
    status, message = refusal(small_context.http.post(route, json=body))
    assert (status, "limit CONTEXT_TOKENS" in message) == (400, True)
    assert 0 < sum(tokenised) < len(text) / 20


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v1/completions", {"prompt": [5] * 101}),
        (CHAT, {"messages": HELLO * 51}),
        (
            CHAT,
            {"messages": [HELLO[0] | {"content": "a " * 999}], "json_schema": {"x-quote": True}},
        ),
    ],
)
def test_no_work_is_begun_on_a_prompt_that_cannot_fit(small_context, route, body, monkeypatch):
    monkeypatch.delattr("gramdec.serve.preparation.Request")
    reply = small_context.http.post(route, json=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "context_length_exceeded")


def test_the_default_budget_shrinks_to_the_room_that_is_left(small_context):
    messages = [HELLO[0] | {"content": "word " * 60}]
    assert small_context.chat(messages=messages).usage.total_tokens == 100


def test_anthropics_budget_shrinks_too(small_context):
    message = small_context.message(messages=[HELLO[0] | {"content": "word " * 60}], max_tokens=999)
    assert message.stop_reason == "model_context_window_exceeded"
    usage = message.usage
    assert usage.input_tokens + usage.cache_read_input_tokens + usage.output_tokens == 100


def test_a_grammar_reads_no_file(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.lark").write_text('word: "classified"')
    for path in (".secret", "secret"):
        with pytest.raises(openai.BadRequestError, match="import"):
            server.chat(extra_body={"grammar": f"start: word\n%import {path}.word"})


@pytest.mark.parametrize("route", ROUTES)
def test_no_other_model_is_loaded(server, route):
    status, message = refusal(server.http.post(route, json=body_for(route, model="other")))
    assert (status, "ask for 'tiny'" in message) == (404, True)


def test_an_unknown_route_has_an_error_body(server):
    assert server.http.get("/docs").json()["error"]["message"] == "GET /docs: Not Found"


@pytest.mark.parametrize("route", ROUTES)
def test_a_body_has_a_limit(server, route, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 20)
    status, message = refusal(server.http.post(route, json=body_for(route)))
    assert (status, "REQUEST_BYTES" in message) == (413, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.example:8080"}, 403),
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
    ],
)
def test_web_pages_are_kept_out(server, headers, status):
    for route in ROUTES:
        reply = server.http.post(route, json=body_for(route), headers=headers)
        assert reply.status_code == status
        assert "access-control-allow-origin" not in reply.headers


def test_a_key_and_an_allowed_origin(model, tokenizer):
    page = "http://page.example"
    with running(model, tokenizer, api_key="open sesame", origins=(page,)) as served:
        with pytest.raises(openai.AuthenticationError):
            served.chat()
        with pytest.raises(anthropic.AuthenticationError, match="authentication_error"):
            served.message()
        served.claude.api_key = "open sesame"
        assert served.message(max_tokens=1).usage.output_tokens == 1
        assert served.http.get("/v1/models").status_code == 401
        assert served.http.get("/v1/responses/resp_1").status_code == 401
        for route in [*ROUTES, *COUNTS]:
            assert refusal(served.http.post(route, json={}))[0] == 401
        assert served.http.get("/health").status_code == 200
        asking = {"Origin": page, "Access-Control-Request-Method": "POST"}
        assert served.http.options(CHAT, headers=asking).status_code == 200
        headers = {"Origin": page, "Authorization": "Bearer open sesame", "Host": "proxy.example"}
        reply = served.http.post(CHAT, json=body_for(CHAT), headers=headers)
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, page)


def test_the_command_names_a_port_in_use_and_a_missing_extra(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "already in use" in done.stderr) == (2, True)
    monkeypatch.setattr("gramdec.cli.serve.find_spec", lambda name: None)
    assert 'pip install ".[serve]"' in cli("serve").stderr


def test_the_command_names_a_model_that_does_not_load(cli):
    done = cli("serve", "--port", 0, "-m", "no such model")
    assert (done.returncode, "is no alias" in done.stderr) == (2, True)

import socket

import openai
import pytest

from gramdec import limits
from tests.serve.servers import HELLO, running

CHAT = "/v1/chat/completions"
BODY = {"messages": HELLO, "max_tokens": 1}
BRIEF = {"type": "json_object"}


def with_schema(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def tool(**function):
    return {"type": "function", "function": {"name": "f"} | function}


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"n": 2}, "n", "not supported"),
        ({"logprobs": True}, "logprobs", "not supported"),
        ({"presence_penalty": 0.5}, "presence_penalty", "not supported"),
        ({"guided_json": {}}, "guided_json", "not supported"),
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
        (with_schema(None), "response_format.json_schema.schema", "must be a JSON Schema"),
        (with_schema({"type": "cat"}), "response_format", "cat"),
        (with_schema({"$ref": "other.json"}), "response_format", "other.json"),
        ({"tools": [tool(parameters={"required": 3})]}, "tools[0].function.parameters", "required"),
        ({"tools": [tool(), tool()]}, "tools", "'f' twice"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type", "'function'"),
        ({"tools": [tool()], "tool_choice": tool(name="g")}, "tool_choice", "'g'"),
        ({"tool_choice": "required"}, "tool_choice", "no tools"),
        ({"messages": []}, "messages", "at least one"),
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
    reply = server.chat(max_tokens=1, n=1, frequency_penalty=0, user="u", stop=None, tools=[])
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
    assert server.http.post(CHAT, content=body).status_code == 400


def test_a_grammar_reads_no_file(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.lark").write_text('word: "classified"')
    for path in (".secret", "secret"):
        with pytest.raises(openai.BadRequestError, match="import"):
            server.chat(extra_body={"grammar": f"start: word\n%import {path}.word"})


def test_no_other_model_is_loaded(server):
    with pytest.raises(openai.NotFoundError, match="ask for 'tiny'"):
        server.chat(extra_body={"model": "other"})


def test_an_unknown_route_has_an_error_body(server):
    assert server.http.get("/docs").json()["error"]["message"] == "GET /docs: Not Found"


def test_a_body_has_a_limit(server, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 20)
    reply = server.http.post(CHAT, json=BODY)
    assert (reply.status_code, "REQUEST_BYTES" in reply.text) == (413, True)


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
    reply = server.http.post(CHAT, json=BODY, headers=headers)
    assert reply.status_code == status
    assert "access-control-allow-origin" not in reply.headers


def test_a_key_and_an_allowed_origin(model, tokenizer):
    page = "http://page.example"
    with running(model, tokenizer, api_key="open sesame", origins=(page,)) as served:
        with pytest.raises(openai.AuthenticationError):
            served.chat()
        assert served.http.get("/v1/models").status_code == 401
        assert served.http.get("/health").status_code == 200
        asking = {"Origin": page, "Access-Control-Request-Method": "POST"}
        assert served.http.options(CHAT, headers=asking).status_code == 200
        headers = {"Origin": page, "Authorization": "Bearer open sesame", "Host": "proxy.example"}
        reply = served.http.post(CHAT, json=BODY, headers=headers)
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

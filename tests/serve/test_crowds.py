import json
import socket
from concurrent.futures import ThreadPoolExecutor

import anthropic
import jsonschema
import openai
import pytest

import gramdec
from gramdec import limits
from gramdec.fuel import burn
from gramdec.serve.preparation import compiled
from tests.serve.servers import ENDLESS, HELLO, ROUTES, body_for, running


def hold_a_place(served, stream, route="/v1/chat/completions"):
    """A request that goes on until its socket is closed."""
    body = json.dumps(body_for(route, 120_000, stream=stream, **ENDLESS))
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    connection = socket.create_connection(("127.0.0.1", served.port))
    connection.sendall(f"{head}\r\n\r\n{body}".encode())
    return connection


def schema_number(n):
    kinds = [{"type": "string", "maxLength": n}, {"type": "integer"}, {"enum": [n, None]}]
    return {"type": "object", "properties": {f"key{n}": kinds[n % 3]}, "required": [f"key{n}"]}


def test_sixteen_at_once_each_get_their_own_answer(server, model, tokenizer):
    """Nine are sound, three broken, and four abandoned while the others run."""
    held = [hold_a_place(server, stream=n % 2 == 0) for n in range(4)]
    server.wait_until(running=4)
    jobs = server.jobs[-4:]

    def ask(n):
        schema = {"type": f"broken{n}"} if n % 4 == 3 else schema_number(n)
        format = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
        options = {"response_format": format, "temperature": 1, "seed": n, "max_tokens": 14 + n}
        try:
            if n % 2:
                return server.chat(**options).choices[0].message.content
            chunks = server.chat(stream=True, **options)
            held[n % 4].close()
            held[n % 4 + 1].close()
            return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        except openai.BadRequestError as error:
            return error.message

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(ask, range(12)))
    server.wait_until(open=0, running=0)
    assert [job.sequence.result for job in jobs] == [None] * 4
    for n, answer in enumerate(answers):
        if n % 4 == 3:
            assert f"broken{n}" in answer
            continue
        jsonschema.validate(json.loads(answer), schema_number(n))
        grammar = gramdec.Grammar.from_schema(schema_number(n))
        options = {"temp": 1, "seed": n, "max_tokens": 14 + n, "show_schema": True}
        assert answer == gramdec.generate(model, tokenizer, HELLO, grammar, **options).text


@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_full_queue_refuses_until_a_client_hangs_up(model, tokenizer, monkeypatch, batch_size):
    monkeypatch.setattr(limits, "REQUESTS", 3)
    with running(model, tokenizer, batch_size) as served:
        held = [hold_a_place(served, False, route) for route in ROUTES]
        served.wait_until(open=3, running=batch_size)
        with pytest.raises(openai.RateLimitError, match="limit REQUESTS"):
            served.chat()
        assert served.http.post("/v1/messages", json=body_for("/v1/messages")).status_code == 429
        for connection in held:
            connection.close()
        served.wait_until(open=0, running=0)
        with pytest.raises(openai.RateLimitError):
            served.chat(n=4)
        assert served.chat(max_tokens=2).usage.completion_tokens == 2


def test_a_grammar_that_turns_costly_midway_fails_alone(server):
    def spend_all():
        server.jobs[-1].fuel.add_token = lambda: burn(10**9)

    with hold_a_place(server, stream=True):
        server.wait_until(running=1)
        for ask, budget in [
            (server.chat, {"max_tokens": 120_000}),
            (server.respond, {"max_output_tokens": 120_000}),
            (server.message, {"max_tokens": 120_000}),
        ]:
            events = ask(stream=True, extra_body=ENDLESS, **budget)
            spend_all()
            with pytest.raises((openai.APIError, anthropic.APIError), match="GRAMMAR_SECONDS"):
                list(events)
            server.wait_until(open=1, running=1)
    server.wait_until(open=0, running=0)


def test_a_costly_grammar_is_refused_and_harms_no_later_one(server, monkeypatch):
    grammar = "\n".join(f'r{n} ::= "a" r{n + 1}' for n in range(300)) + '\nr300 ::= "b"'
    with monkeypatch.context() as patch:
        patch.setattr(limits, "GRAMMAR_SECONDS", 0.0)
        with pytest.raises(openai.BadRequestError, match=r"grammar: .*limit GRAMMAR_SECONDS"):
            server.chat(extra_body={"grammar": grammar})
    assert server.chat(extra_body={"regex": "ab"}).choices[0].message.content == "ab"


def test_drafts_are_on(scripted):
    text = "the same few words, " * 4
    scripted.chat(text, extra_body={"guided_choice": [text]})
    assert scripted.jobs[-1].sequence.stats.accepted_drafts > 0


def test_a_repeated_constraint_is_compiled_once(server):
    before = compiled.cache_info().misses
    for _ in range(3):
        server.chat(extra_body={"regex": "only once"})
    assert compiled.cache_info().misses == before + 1

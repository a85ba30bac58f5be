"""A real server on a free loopback port, in a thread of the test's process."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import anthropic
import httpx2
import mlx.core as mx
import openai

from gramdec.engine.engine import Engine, driver_of
from gramdec.serve.app import make_server
from gramdec.serve.guard import Access
from tests.support import models

HELLO = [{"role": "user", "content": "Hello"}]
ENDLESS = {"regex": "[a-z]{50000}"}
PATIENCE = 300
# The least that each route for a conversation takes, and its name for the budget.
ROUTES = {
    "/v1/chat/completions": ({"messages": HELLO}, "max_tokens"),
    "/v1/responses": ({"input": HELLO}, "max_output_tokens"),
    "/v1/messages": ({"messages": HELLO}, "max_tokens"),
}


def body_for(route, budget=1, **fields):
    least, name = ROUTES[route]
    return {**least, name: budget, **fields}


@dataclass
class Served:
    model: Any
    tokenizer: Any
    jobs: list
    port: int
    http: httpx2.Client
    client: openai.OpenAI
    claude: anthropic.Anthropic

    @property
    def prompt(self):
        """The latest that the engine was given."""
        return self.tokenizer.decode(self.jobs[-1].sequence.request.prompt)

    def chat(self, says=None, messages=HELLO, **options):
        self._say(says)
        return self.client.chat.completions.create(model="tiny", messages=messages, **options)

    def respond(self, says=None, input=HELLO, **options):
        self._say(says)
        return self.client.responses.create(model="tiny", input=input, **options)

    def message(self, says=None, messages=HELLO, max_tokens=64, **options):
        self._say(says)
        create = self.claude.messages.create
        return create(model="tiny", messages=messages, max_tokens=max_tokens, **options)

    def events(self, route, body):
        """A stream's events as they were sent."""
        reply = self.http.post(route, json=body | {"stream": True})
        assert reply.headers["content-type"].startswith("text/event-stream"), reply.text
        events = []
        for frame in reply.text.removesuffix("data: [DONE]\n\n").split("\n\n")[:-1]:
            fields = dict(line.split(": ", 1) for line in frame.split("\n"))
            if "data" in fields:
                events.append(json.loads(fields["data"]))
                assert fields.get("event") == events[-1].get("type")
        return events

    def wait_until(self, **counts):
        deadline = time.monotonic() + PATIENCE
        while not counts.items() <= (health := self.http.get("/health").json()).items():
            assert time.monotonic() < deadline, health
            time.sleep(0.01)

    def _say(self, text):
        if text is not None:
            self.model.say(text)


def record_jobs(engine):
    jobs, scheduler = [], driver_of(engine).scheduler
    add = scheduler.add

    def record(job):
        jobs.append(job)
        if isinstance(engine.model, Replay):
            engine.model.begin_after(len(job.sequence.history))
        add(job)

    scheduler.add = record
    return jobs


@contextmanager
def running(model, tokenizer, batch_size=16, **access):
    """Its clients check every reply against their own types."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Engine(model, tokenizer, batch_size=batch_size) as engine,
    ):
        jobs = record_jobs(engine)
        server = make_server(engine, "tiny", 64, Access(**access))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        port = listener.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        settings = {"api_key": "none", "max_retries": 0, "_strict_response_validation": True}
        try:
            with (
                httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False) as http,
                openai.OpenAI(base_url=f"{url}/v1", **settings) as client,
                anthropic.Anthropic(base_url=url, **settings) as claude,
            ):
                yield Served(model, tokenizer, jobs, port, http, client, claude)
        finally:
            server.should_exit = True
            thread.join()


class Replay(models.Scripted):
    """Wants its script after a prompt of any length."""

    def __init__(self, tokenizer):
        super().__init__([], tokenizer=tokenizer, width=len(tokenizer))
        self.tokenizer = tokenizer
        self.say("")

    def say(self, text):
        self.script = [*models.encode(text, self.tokenizer), self.tokenizer.eos_token_id]

    def begin_after(self, prompt_length):
        self.wanted = mx.array([0] * (prompt_length - 1) + self.script)

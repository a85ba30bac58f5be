"""A real server on a free loopback port, in a thread of the test's process."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
import mlx.core as mx
import openai

from gramdec.serve.app import make_server
from gramdec.serve.guard import Access
from gramdec.serve.worker import Worker
from tests.support import models

HELLO = [{"role": "user", "content": "Hello"}]
ENDLESS = {"messages": HELLO, "regex": "[a-z]{50000}", "max_tokens": 120_000}
PATIENCE = 300


@dataclass
class Served:
    model: Any
    worker: Worker
    port: int
    http: httpx2.Client
    client: openai.OpenAI

    def chat(self, says=None, messages=HELLO, **options):
        if says is not None:
            self.model.say(says)
        return self.client.chat.completions.create(model="tiny", messages=messages, **options)

    def wait_until(self, **counts):
        deadline = time.monotonic() + PATIENCE
        while not counts.items() <= (health := self.http.get("/health").json()).items():
            assert time.monotonic() < deadline, health
            time.sleep(0.01)


@contextmanager
def running(model, tokenizer, batch_size=16, **access):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Worker(lambda: (model, tokenizer), batch_size) as worker,
    ):
        server = make_server(worker, "tiny", 64, Access(**access))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        port = listener.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
        try:
            with client, httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False) as http:
                yield Served(model, worker, port, http, client)
        finally:
            server.should_exit = True
            thread.join()


class Replay(models.Scripted):
    """Wants its script after a prompt of any length, and remembers that prompt."""

    def __init__(self, tokenizer):
        super().__init__([], tokenizer=tokenizer, width=len(tokenizer))
        self.tokenizer = tokenizer
        self.say("")

    def say(self, text):
        self.script = [*models.encode(text, self.tokenizer), self.tokenizer.eos_token_id]

    def __call__(self, tokens, cache):
        if cache[0].offset == 0:
            self.prompt = self.tokenizer.decode(tokens[0].tolist())
            self.wanted = mx.array([0] * tokens.shape[1] + self.script)
        return super().__call__(tokens, cache)

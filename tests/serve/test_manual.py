"""The examples of docs/server.md, against the real command."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import openai
import pytest

from tests.serve.servers import ENDLESS, HELLO

MANUAL = Path(__file__).parents[2] / "docs" / "server.md"
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
}
# A test run in the background passes on its indifference to Ctrl-C.
INTERRUPTIBLE = """
import signal, gramdec.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
gramdec.cli.main()
"""


def test_the_examples_run_and_the_server_stops_quietly(model_folder, tmp_path, monkeypatch):
    script = tmp_path / "examples.py"
    command = [sys.executable, "-c", INTERRUPTIBLE, "serve", "-m", model_folder, "--port", "0"]
    examples = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("serving")).split()[-1]
            for name, value in re.findall(r"([A-Z_]+)=(\S+)", MANUAL.read_text()):
                monkeypatch.setenv(name, value.replace("http://127.0.0.1:8080", url[: -len("/v1")]))
            script.write_text(examples)
            for name, value in NO_TELEMETRY.items():
                monkeypatch.setenv(name, value)
            done = subprocess.run([sys.executable, script], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            with openai.OpenAI(base_url=url) as client:
                chunks = client.chat.completions.create(
                    model="default",
                    messages=HELLO,
                    max_tokens=120_000,
                    stream=True,
                    extra_body=ENDLESS,
                )
                server.send_signal(signal.SIGINT)
                with pytest.raises(openai.APIError, match="the server is stopping"):
                    list(chunks)
            assert (server.communicate(timeout=300)[1], server.returncode) == ("", 130)
        finally:
            server.kill()
    assert re.fullmatch(
        r"(mood='\w+'\n){7}(happy|sad)\nFunction\(.*name='thermometer'.*\)\n",
        done.stdout,
        re.DOTALL,
    )

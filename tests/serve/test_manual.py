"""The examples of docs/server.md, against the real command."""

import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "server.md"


def test_the_examples_run_and_the_server_stops_quietly(model_folder, tmp_path, capsys):
    script = tmp_path / "examples.py"
    command = [sys.executable, "-m", "gramdec", "serve", "-m", model_folder, "--port", "0"]
    examples = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("serving")).split()[-1]
            script.write_text(examples.replace("http://127.0.0.1:8080/v1", url))
            runpy.run_path(script)["client"].close()
            server.send_signal(signal.SIGTERM)
            assert server.communicate(timeout=300)[1] == ""
        finally:
            server.kill()
    assert re.fullmatch(
        r"mood='\w+' is_sure=\w+\n(happy|sad)Function\(.*name='thermometer'.*\)\n",
        capsys.readouterr().out,
        re.DOTALL,
    )

"""Two ranks on loopback, each with half of the model."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

SAMPLING = ["--regex", "[a-z ]+", "--max-tokens", "8", "--temp", "1"]
THEN_COMPARE_FRESH_SEEDS = """
from gramdec.cli import main
try:
    main()
finally:
    from gramdec.engine import ranks
    from gramdec.engine.answer.sampling import fresh_seed
    ranks.require_same("the seed", str(fresh_seed()))
"""


def free_pair_of_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, suppress(OSError, OverflowError):
            port = first.getsockname()[1]
            socket.create_server(("127.0.0.1", port + 1)).close()
            return port


def start_by_hand(*commands):
    """What mlx.launch does, without its busy waiting, and with each rank's own output."""
    port = free_pair_of_ports()
    Path("hosts.json").write_text(json.dumps([[f"127.0.0.1:{port + n}"] for n in range(2)]))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [
        subprocess.Popen(
            [sys.executable, *command],
            env=os.environ | {"MLX_RANK": str(rank), "MLX_HOSTFILE": "hosts.json"},
            **pipes,
        )
        for rank, command in enumerate(commands)
    ]
    try:
        return [(*process.communicate(timeout=300), process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_run_under_the_launcher_gives_the_output_of_one_process(cli, model_folder):
    flags = ["run", "-m", model_folder, *SAMPLING, "--seed", "3", "-p", "-"]
    alone = cli(*flags, stdin=b"Name a cat.\n")
    launcher = [Path(sys.executable).with_name("mlx.launch"), "--backend", "ring", "-n", "2"]
    launcher += ["--hosts", "127.0.0.1", "--starting-port", str(free_pair_of_ports())]
    command = [*launcher, "--", sys.executable, "-m", "gramdec", *flags, "--trace", "run.trace"]
    done = subprocess.run(
        command, input="Name a cat.\n", capture_output=True, text=True, timeout=300
    )
    assert done.stdout == alone.stdout != ""
    assert done.stderr.count("closed: 8 tokens") == 1
    assert "exited" not in done.stderr
    assert Path("run.trace").exists()


def test_batch_resumes_to_the_file_of_one_process(cli, model_folder):
    rows = [{"prompt": "Hi " * n, "max_tokens": 1 + n % 4} for n in range(6)]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = ["batch", "in.jsonl", "-m", model_folder, *SAMPLING, "--batch-size", "3"]
    whole = cli(*flags).stdout
    Path("out.jsonl").write_text(whole[: whole.index('{"index": 2') + 30])
    command = ["-c", THEN_COMPARE_FRESH_SEEDS, *flags, "-o", "out.jsonl", "--resume"]
    first, second = start_by_hand(command, command)
    assert Path("out.jsonl").read_text() == whole
    assert first[1].endswith("6 rows: 5 closed, 1 error\n")
    assert second == ("", "", 2)


def test_ranks_with_different_constraints_stop(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    commands = [["-m", "gramdec", "run", "--regex", pattern] for pattern in "ab"]
    assert start_by_hand(*commands) == [
        ("", "error: the constraint is not the same on every rank\n", 2),
        ("", "error: rank 1: the constraint is not the same on every rank\n", 2),
    ]

"""Saving and replaying traces, and the command that opens them."""

import os
import pty
import select
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gramdec.engine.trace.file import header_line, read_trace, step_line
from gramdec.tui.panes.output import OutputPane

STORED = Path(__file__).parents[1] / "data" / "trace-v1.jsonl"


async def test_a_saved_trace_replays_with_the_same_screens(tui, tmp_path):
    async def screens(user):
        found = []
        for keys, step in (["home"], 1), (["right", "right"], 3), (["end"], 8):
            await user.press(*keys)
            await user.sees(f"step {step}/8")
            await user.pilot.pause()
            found.append(user.screen())
        return found

    async with tui('Sure"a", 2]') as user:
        await user.run()
        live = await screens(user)
        await user.press("s", "enter")
        await user.is_told("Saved trace.jsonl")
        await user.press("s", "enter")
        await user.sees("trace.jsonl exists")
    async with tui(replay=tmp_path / "trace.jsonl") as user:
        assert await screens(user) == live
    async with tui('Sure"a", 2]', replay=tmp_path / "trace.jsonl") as user:
        assert user.loads == []
        await user.run("end", "left", "left", "down", "down", "enter")
        assert user.text == '["a", 7]'


async def test_a_replay_plays_and_takes_typing_but_cannot_branch(tui):
    async with tui(replay=STORED) as user:
        await user.sees('"name": "Felicia"', "■ complete · step 19/19")
        await user.press("space")
        await user.until(lambda: not user.session.run.is_moving)
        await user.sees("step 19/19")
        await user.press("home", "down", "down", "down", "enter")
        await user.is_told("A replay has no model")
        await user.press("t", "1")
        await user.sees("matches", within="TreePane")
        await user.press("escape", "a")
        await user.sees('/name "Felicia"')
        assert user.loads == []


async def test_a_trace_of_another_tokenizer_keeps_its_steps(tui, tmp_path):
    path = tmp_path / "other.jsonl"
    path.write_text(STORED.read_text().replace('{"token":107,', '{"token":108,'))
    async with tui("7", replay=path) as user:
        await user.press("home", "right", "down", "enter")
        await user.sees("The run failed: these steps were made with another")
        await user.press("u")
        await user.sees("step 2/19")


async def test_a_cut_trace(tui, tmp_path):
    path = tmp_path / "cut.jsonl"
    path.write_bytes(STORED.read_bytes()[:-30])
    async with tui(replay=path) as user:
        await user.sees("The trace stops early, after 18 whole steps.")
        await user.sees("paused · step 18/18")


async def test_a_step_in_a_long_run_draws_only_the_rows_in_view(tui, tmp_path, monkeypatch):
    trace = read_trace(STORED)
    steps = [replace(trace.steps[n % 18], text=f"{n} ") for n in range(5000)]
    path = tmp_path / "long.jsonl"
    path.write_text(header_line(trace.setup) + "".join(map(step_line, steps)))
    async with tui(replay=path) as user:
        await user.sees("step 5,000/5,000", "4998 4999", "278 of 278")
        await user.press("p")
        await user.sees("step 4,987/5,000", "›4987 wanted")
        drawn, draw = [], OutputPane.row
        monkeypatch.setattr(OutputPane, "row", lambda self, n: drawn.append(n) or draw(self, n))
        await user.press("home")
        await user.sees("▸0 1 2 3")
        assert len(set(drawn)) < 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--replay", "none.jsonl"], "none.jsonl: No such file"),
        (["--replay", STORED, "-g", "json"], "--replay takes the grammar"),
        (["-g", "jsno"], "did you mean 'json'?"),
        (["-g", "no/new.ebnf"], "there is no folder no"),
        (["--schema", "none.py:Cat"], "none.py: no such file"),
        (["--examples", "."], "this is not a file"),
        (["-m", "nothing"], "'nothing' is no alias"),
        (["--temp", "-1"], "temp must be at least 0"),
        ([], "tui needs a terminal"),
    ],
)
def test_wrong_calls(cli, arguments, message):
    done = cli("tui", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["--replay", STORED], b"icia"),
        (["--choice", "tabby", "--choice", "ginger"], b"ginger"),
        (["-g", "new.ebnf"], b"empty"),
    ],
)
def test_in_a_terminal_it_starts_without_mlx_and_quits(arguments, shown):
    without_mlx = "import sys; sys.modules['mlx'] = None; from gramdec.cli import main; main()"
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", without_mlx, "tui", *arguments]
    size = {"COLUMNS": "100", "LINES": "30"}
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, env=os.environ | size, **ends) as process:
        try:
            output = b""
            while shown not in output:
                assert select.select([ours], [], [], 120)[0], output
                output += os.read(ours, 65536)
            os.write(ours, b"\x11")
            while process.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 65536)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert process.returncode == 0


def test_importing_it_starts_no_thread():
    code = "import threading, gramdec.tui.app, gramdec.tui.opening; print(threading.active_count())"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"

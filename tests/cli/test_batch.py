import fcntl
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gramdec

WORDS = "[a-z ]+"


def write_rows(path, rows):
    lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    Path(path).write_text("\n".join(lines) + "\n")


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def loaded(model_folder):
    return gramdec.load(model_folder)


@pytest.fixture
def batch(cli, model_folder, loaded, monkeypatch):
    monkeypatch.setattr("gramdec.engine.load.load", lambda *_, **__: loaded)

    def run(*arguments, **keywords):
        flags = ["-m", model_folder, "--regex", WORDS, "--max-tokens", 4, "--temp", 1]
        return cli("batch", *flags, *arguments, **keywords)

    write_rows("in.jsonl", [{"prompt": f"Word {n}"} for n in range(4)])
    return run


@pytest.fixture
def finished(batch):
    assert batch("in.jsonl", "-o", "out.jsonl").returncode == 0
    return Path("out.jsonl").read_bytes()


def test_rows_equal_single_runs_with_the_seed_that_they_record(batch, loaded):
    done = batch("-", "--seed", 10, "--system", "Be brief.", stdin=b"Same\nSame\n")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "2 rows: 2 closed")
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Same"}]
    for index, row in enumerate(parsed(done.stdout)):
        grammar = gramdec.Grammar.from_regex(WORDS)
        alone = gramdec.generate(*loaded, chat, grammar, max_tokens=4, temp=1, seed=10 + index)
        assert row == {
            "index": index,
            "text": alone.text,
            "finish_reason": "closed",
            "thinking": "",
            "tokens": alone.tokens,
            "rejections": alone.rejections,
            "stats": {
                "prompt_tokens": alone.stats.prompt_tokens,
                "generated_tokens": 4,
                "thinking_tokens": 0,
            },
            "seed": 10 + index,
            "digest": row["digest"],
        }


def test_rows_carry_their_own_settings_and_bad_ones_stop_nothing(batch):
    Path("secret.lark").write_text('word: "secret"')
    rows = [
        {"id": "a", "prompt": "Hi", "choices": ["only"], "label": [1], "seed": 99},
        "{broken",
        {"prompt": "Hi", "schema": {"const": {"k": 1}}, "max_tokens": 30},
        {"id": 7, "prompt": "Hi", "regex": "(\x1b[31m"},
        {"messages": [{"role": "user", "content": "Hi"}], "grammar": 'root = "x" "y" .'},
        {"prompt": "Hi", "max_tokens": "many"},
        {"prompt": "Hi", "grammar": "json.ebnf"},
        {"prompt": "Hi", "grammar": "start: word\n%import .secret.word"},
        {"prompt": "Hi", "max_tokens": 2, "regex": None},
    ]
    write_rows("in.jsonl", rows)
    done = batch("in.jsonl", "--batch-size", 2)
    out = parsed(done.stdout)
    assert done.returncode == 2
    assert [row["index"] for row in out] == list(range(9))
    assert [n for n, row in enumerate(out) if row["finish_reason"] == "error"] == [1, 3, 5, 6, 7]
    assert [out[0][key] for key in ("id", "text", "data", "seed")] == [
        "a",
        "only",
        {"label": [1]},
        99,
    ]
    assert out[1]["error"].startswith("line 2: not JSON")
    assert json.loads(out[2]["text"]) == {"k": 1}
    assert (out[3]["id"], out[4]["text"], len(out[8]["tokens"])) == (7, "xy", 2)
    assert "max_tokens must be a whole number" in out[5]["error"]
    assert "not a file name" in out[6]["error"]
    assert "\x1b" not in done.stderr


def test_a_constraint_is_needed_unless_rows_bring_theirs(batch, cli, model_folder):
    assert "give one constraint" in cli("batch", "in.jsonl").stderr
    write_rows("in.jsonl", [{"prompt": "Hi", "regex": "a"}, {"prompt": "Hi"}])
    good, bad = parsed(cli("batch", "in.jsonl", "-m", model_folder).stdout)
    assert (good["text"], bad["finish_reason"]) == ("a", "error")


def test_resuming_from_any_cut_gives_the_same_file(batch, finished):
    first_line = finished.index(b"\n") + 1
    for cut in (0, 5, first_line - 1, first_line, first_line + 40, len(finished)):
        Path("out.jsonl").write_bytes(finished[:cut])
        assert batch("in.jsonl", "-o", "out.jsonl", "--resume").returncode == 0
        assert Path("out.jsonl").read_bytes() == finished


def test_a_killed_batch_resumes_to_the_same_file(batch, model_folder):
    write_rows("in.jsonl", ["{broken", *({"prompt": f"Word {n}"} for n in range(60))])
    flags = ["in.jsonl", "--batch-size", "2", "-o"]
    batch(*flags, "whole.jsonl")
    shared = ["-m", model_folder, "--regex", WORDS, "--max-tokens", "4", "--temp", "1"]
    out = Path("out.jsonl")
    command = [sys.executable, "-m", "gramdec", "batch", *shared, *flags, out]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out.exists() and out.read_bytes().count(b"\n") > 3):
            time.sleep(0.005)
        process.kill()
    assert out.read_bytes().count(b"\n") > 3
    assert batch(*flags, out, "--resume").returncode == 2
    assert out.read_bytes() == Path("whole.jsonl").read_bytes()


def test_rows_added_to_the_input_are_resumed_even_if_it_was_saved_otherwise(batch, finished):
    text = Path("in.jsonl").read_text() + '{"prompt": "More"}\n'
    Path("in.jsonl").write_bytes(text.replace("\n", "\r\n\r\n").encode("utf-16"))
    assert batch("in.jsonl", "-o", "out.jsonl", "--resume").returncode == 0
    assert Path("out.jsonl").read_bytes().startswith(finished + b'{"index": 4, ')


@pytest.mark.parametrize(
    ("file", "change", "flags", "message"),
    [
        (
            "in.jsonl",
            lambda d: d.replace(b"Word 2", b"Else"),
            [],
            "line 3 of the input has changed",
        ),
        ("in.jsonl", lambda d: d.splitlines()[0], [], "the input now has only 1 rows"),
        ("in.jsonl", bytes, ["--seed", 1], "an option has changed"),
        ("in.jsonl", bytes, ["--regex", "a"], "the constraint"),
        ("out.jsonl", lambda d: d.partition(b"\n")[2], [], "the rows have been edited"),
        ("out.jsonl", lambda d: b"my notes", [], "not a row that gramdec batch wrote"),
    ],
)
def test_resume_refuses_what_does_not_match(batch, finished, file, change, flags, message):
    Path(file).write_bytes(change(Path(file).read_bytes()))
    before = Path("out.jsonl").read_bytes()
    done = batch("in.jsonl", "-o", "out.jsonl", "--resume", *flags)
    assert (done.returncode, Path("out.jsonl").read_bytes()) == (2, before)
    assert message in done.stderr


def test_nothing_is_overwritten_unasked(batch, finished):
    Path("out.jsonl").write_text("mine")
    assert "out.jsonl exists" in batch("in.jsonl", "-o", "out.jsonl").stderr
    assert "is an input" in batch("in.jsonl", "-o", "./in.jsonl", "--overwrite").stderr
    with open("out.jsonl") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run" in batch("in.jsonl", "-o", "out.jsonl", "--overwrite").stderr
    assert Path("out.jsonl").read_text() == "mine"
    batch("in.jsonl", "-o", "out.jsonl", "--overwrite")
    assert Path("out.jsonl").read_bytes() == finished


def test_overwrite_waits_until_the_model_has_loaded(cli, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    Path("out.jsonl").write_text("mine")
    flags = ["--regex", "a", "-m", tmp_path, "-o", "out.jsonl", "--overwrite"]
    assert "cannot load the model" in cli("batch", "-", *flags, stdin=b"Hi").stderr
    assert Path("out.jsonl").read_text() == "mine"

import json
import re
import signal
import subprocess
import sys

import mlx.core as mx
import pytest

from gramdec import Grammar
from gramdec.cli.run import fill_in_bare_aligned
from tests.support.models import Scripted, encode


@pytest.fixture
def scripted(monkeypatch, tokenizer):
    """Makes `--model` a model that follows the script after a raw one-token prompt."""

    def use(script):
        monkeypatch.setattr(
            "gramdec.engine.load.load", lambda *_, **__: (Scripted(script, 1), tokenizer)
        )
        assert len(encode("Hi")) == 1
        return "run", "--raw", "--no-show-schema", "-p", "Hi"

    return use


def test_run_prints_the_result_alone(cli, scripted):
    done = cli(*scripted('{"a": 1}'), "-g", "json")
    assert (done.returncode, done.stdout) == (0, '{"a": 1}\n')
    assert re.fullmatch(r"complete: 6 tokens, 0 rejected, .* tokens/s\n", done.stderr)


@pytest.mark.parametrize(
    ("flags", "code", "stdout", "remark"),
    [
        (["--max-tokens", "3"], 0, "[1]\n", "may be wrong"),
        (["--max-tokens", "3", "--no-close"], 3, "[1,\n", "unfinished"),
        (["--strategy", "observe"], 1, "[1, two]\n", "output:1:6: unexpected 'w'"),
    ],
)
def test_exit_codes_follow_the_finish_reason(cli, scripted, flags, code, stdout, remark):
    done = cli(*scripted("[1, two]"), "-g", "json", *flags)
    assert (done.returncode, done.stdout) == (code, stdout) and remark in done.stderr


def test_run_warns_when_the_prompt_fights_the_grammar(cli, scripted):
    warning = cli(*scripted("I would rather not say"), "-g", "date").stderr
    assert "above all in the rule 'month_day', so the prompt is fighting the grammar" in warning


def test_only_the_answer_goes_to_standard_output(cli, scripted):
    call = (*scripted("<think>Hm.</think>\nyes"), "--choice", "yes", "--choice", "no", "--think")
    assert cli(*call).stdout == "yes\n"
    fields = json.loads(cli(*call, "--json").stdout)
    assert (fields["text"], fields["thinking"], fields["finish_reason"]) == (
        "yes",
        "Hm.",
        "complete",
    )


@pytest.mark.parametrize("flags", [[], ["--aligned"], ["--aligned", "asap"]])
def test_several_samples(cli, scripted, flags):
    done = cli(*scripted("1"), "--regex", "[12]", *flags, "-n", "3", "--seed", "0")
    assert (done.returncode, done.stdout) == (0, "1\n1\n1\n")


def test_a_model_folder_a_system_prompt_and_standard_input(cli, model_folder, tmp_path):
    (tmp_path / "s.json").write_text('{"enum": [["a", null]]}')
    flags = ["--schema", "s.json", "--whitespace", "compact", "--system", "Be brief.", "-p", "-"]
    assert cli("run", "-m", model_folder, *flags, stdin=b"Hello").stdout == '["a",null]\n'


def test_an_adapter_changes_the_answer(cli, model_folder, tmp_path):
    settings = {"rank": 2, "scale": 50.0, "dropout": 0.0, "keys": ["mlp.down_proj"]}
    config = {"num_layers": 1, "lora_parameters": settings}
    (tmp_path / "adapter_config.json").write_text(json.dumps(config))
    layer = "model.layers.1.mlp.down_proj"
    weights = {f"{layer}.lora_a": mx.ones((32, 2)), f"{layer}.lora_b": mx.ones((2, 16))}
    mx.save_safetensors(str(tmp_path / "adapters.safetensors"), weights)
    call = ("run", "-m", model_folder, "--regex", "[a-z]{30}", "-p", "Hi")
    plain, adapted = cli(*call), cli(*call, "--adapter-path", tmp_path)
    assert adapted.returncode == 0 and adapted.stdout != plain.stdout


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("run", "give one constraint"),
        ("run -g json --regex a", "give one constraint"),
        ("run -g missing.ebnf", "no such file"),
        ("run -g json --temp -1", "temp must be"),
        ("run -g json -m smollm2-135", "did you mean 'smollm2-135m'"),
        ("run -g json -m .", "no config.json"),
        ("run -g json --adapter-path nowhere", "holds no adapter"),
        ("run -g json --aligned --top-k 3", "--top-k cannot be combined"),
        ("run -g json --lenient", "need a schema"),
        ("check -g json --start nope", "no rule 'nope'"),
        ("check -g json missing.txt", "missing.txt: No such file"),
        ("sample -g json -n 0", "-n"),
        ("grammars jsn", "did you mean"),
    ],
)
def test_a_wrong_call_exits_2_with_a_short_message(cli, call, words):
    done = cli(*call.split())
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_check_explains_a_refusal(cli):
    done = cli("check", "-g", "json", "-", stdin=b'{"a": [1,\n  2 \x1b]}')
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        r"<stdin>:2:5: unexpected '\x1b'",
        r"    2 \x1b]}",
        "      ^",
        "  inside:   root > value > object > member > value > array > ws",
        '  expected: ",", "]" or whitespace',
    ]


@pytest.mark.parametrize(
    "data", [b"yes\n", b"yes\r\n", b"\xef\xbb\xbfyes", "yes\r\n".encode("utf-16")]
)
def test_check_forgives_what_editors_add_and_says_so(cli, data):
    done = cli("check", "-g", "yes-no", "-", stdin=data)
    assert done.returncode == 0 and done.stdout.startswith("<stdin>: ok (")
    assert cli("check", "-g", "yes-no", "--exact", "-", stdin=data).returncode == 1


def test_sample_repeats_with_a_seed(cli):
    expected = [Grammar.load("date").sample(seed) for seed in (7, 8)]
    assert cli("sample", "-g", "date", "-n", "2", "--seed", "7").stdout.split() == expected


def test_listings_and_version(cli):
    assert re.search(r"^yes-no\.ebnf +\"yes\" or \"no\"\.$", cli("grammars").stdout, re.MULTILINE)
    assert re.search(r"Qwen3-1\.7B-4bit .*untested", cli("models").stdout)
    assert re.fullmatch(r"gramdec \d+\.\d+\.\d+\n", cli("--version").stdout)


def test_check_loads_neither_mlx_nor_a_model():
    command = [sys.executable, "-X", "importtime", "-m", "gramdec", "check", "-g", "json"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "gramdec.grammar" in imported
    assert not re.search(r"\| +(mlx|numpy|transformers|textual|fastapi)\b", imported)


@pytest.mark.parametrize("interruption", ["closed pipe", "ctrl-c"])
def test_run_stops_quietly(model_folder, interruption):
    flags = ["-m", model_folder, "--regex", "[a-z ]{99999}", "--max-tokens", "999999", "-p", "Hi"]
    with subprocess.Popen(
        [sys.executable, "-m", "gramdec", "run", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.read(1)
        if interruption == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == (130 if interruption == "ctrl-c" else 141)


def test_a_positional_prompt_and_the_temperature_by_its_full_name(cli, scripted):
    *call, _, prompt = scripted("1")
    assert cli(*call, prompt, "--regex", "[12]", "--temperature", "0.1").stdout == "1\n"
    assert "give the prompt once" in cli(*call, prompt, "-p", prompt, "--regex", "1").stderr


def test_confidence_comes_with_each_field(cli, scripted):
    call = (*scripted('{"a": 1}'), "-g", "json", "--confidence")
    field = json.loads(cli(*call, "--json").stdout)["fields"]["/a"]
    assert field == {
        "value": 1,
        "confidence": pytest.approx(1, abs=1e-3),
        "source": None,
        "closed": False,
    }
    assert "1.00  /a\n" in cli(*call).stderr
    call = (*scripted("no"), "--choice", "yes", "--choice", "no", "--confidence", "--json")
    assert json.loads(cli(*call).stdout)["probabilities"] == {"yes": 0, "no": 1}


TYPES = """
from __future__ import annotations
from typing import Literal
import pydantic
class Cat(pydantic.BaseModel):
    coat: Coat
class Coat(pydantic.BaseModel):
    colour: Literal["grey"]
COUNT = 3
if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        (TYPES, ":Cat", '{"coat":{"colour":"grey"}}'),
        (TYPES, "", "name the type too"),
        (TYPES, ":Catt", "did you mean 'Cat'"),
        (TYPES, ":COUNT", "neither a type nor a schema"),
        ("x = 1\ny = (", ":x", "json.py:2: SyntaxError"),
        ("\nimport nowhere", ":x", "json.py:2: ModuleNotFoundError"),
    ],
)
def test_a_schema_from_a_python_file(cli, tmp_path, monkeypatch, text, name, words):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "json.py").write_text(text)
    done = cli("sample", "--schema", f"json.py{name}", "--whitespace", "compact")
    assert words in done.stdout + done.stderr


def test_a_python_file_may_import_from_its_package_and_print(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (package := tmp_path / "cat_shop").mkdir()
    (package / "__init__.py").write_text("ONE = {'const': True}")
    (package / "models.py").write_text("import cat_shop\nfrom . import ONE\nprint('noise')")
    assert cli("sample", "--schema", "cat_shop/models.py:ONE").stdout.split() == ["true"]


@pytest.mark.parametrize(("after", "is_bare"), [("asap", False), ("-n", True), ("Hi you", True)])
def test_aligned_may_stand_before_the_prompt(after, is_bare):
    assert (fill_in_bare_aligned(["--aligned", after])[0] == "--aligned=exact") is is_bare


def test_help_gives_a_switch_no_type(cli):
    for command in ([], ["run"], ["batch"]):
        assert "<bool>" not in cli(*command, "--help").stdout
    assert "--install-completion" in cli("--help").stdout

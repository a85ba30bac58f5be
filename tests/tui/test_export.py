"""A run's command and program give the run's own answer."""

import asyncio
import subprocess

import pytest

import gramdec
from gramdec.cli.flags import ConstraintFlags, ModelFlags
from gramdec.tui.opening import open_grammar

PROMPT = "it's \x1b $HOME\n\"é\\"
EDITED = 'root = "\'$a" { `\\` } | "GRAMMAR" .\n'
# Prints what a shell hands to gramdec: the arguments, then standard input.
SHOW = "gramdec() { printf '%s\\0' \"$@\"; cat; }\n"


async def finished(session):
    task = asyncio.create_task(session.keep_moving())
    session.start()
    while session.run.is_moving:
        await asyncio.sleep(0.01)
    task.cancel()
    assert session.run.is_finished, session.run.failure
    return await session.export()


@pytest.mark.parametrize(
    ("flags", "edited"),
    [
        (ConstraintFlags("date"), None),
        (ConstraintFlags("date"), EDITED),
        (ConstraintFlags(regex="[a-z]{3} "), None),
        (ConstraintFlags(choice=["a b", "-c'"]), None),
        (ConstraintFlags(schema="s.json", whitespace="compact"), '{"enum": [[1, 2], [3, 4]]}'),
    ],
)
def test_exports_repeat_the_run(flags, edited, model_folder, tokenizer, cli, tmp_path, monkeypatch):
    loaded = gramdec.load(model_folder)
    monkeypatch.setattr("mlx_lm.load", lambda *arguments, **keywords: loaded)
    (tmp_path / "s.json").write_text("{}")
    options = {"temp": 2.0, "max_tokens": 14, "draft": False}
    session, _ = open_grammar(flags, ModelFlags(str(model_folder)), options, PROMPT, "Hi", None)
    session.workbench.edit(edited or session.workbench.grammar.text)
    export = asyncio.run(finished(session))

    program = {"print": lambda text: None}
    exec(export.python(), program)
    assert program["result"].text == session.run.text

    assert "\x1b" not in export.command()
    shown = subprocess.check_output(
        ["bash", "-c", SHOW + export.command()], stdin=subprocess.DEVNULL
    )
    *arguments, given = shown.decode().split("\0")
    assert arguments[-1] == PROMPT
    (tmp_path / "stdin").write_text(given)
    done = cli(*(argument.replace("/dev/stdin", "stdin") for argument in arguments))
    assert done.stdout.removesuffix("\n") == session.run.text, done.stderr

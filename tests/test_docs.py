"""The examples in the docs run, with a tiny random model in place of the default one."""

import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from gramdec import limits
from gramdec.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a terminal, a port or a launcher, and have tests of their own.
ONLY_PARSED = ("gramdec tui", "gramdec serve", "mlx.launch")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture(autouse=True)
def tiny_default_model(monkeypatch, model_folder):
    monkeypatch.setattr("gramdec.engine.load.resolve_model", lambda _: str(model_folder))


@pytest.mark.parametrize("page", [p for p in pages_with("python") if p.id != "server.md"])
def test_python_examples(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    assert runpy.run_path(str(script)).keys() & {"gramdec", "Grammar"}


@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell_examples(page, cli):
    for line in "".join(blocks(page, "sh")).splitlines():
        before, command, arguments = line.partition("gramdec ")
        if line.startswith(("echo", "printf")):
            piped = subprocess.check_output(before.removesuffix("| "), shell=True)
        else:
            piped = b""
        if line.startswith(ONLY_PARSED):
            name, *flags = shlex.split(arguments, comments=True)
            typer.main.get_command(build_app()).commands[name].make_context(name, flags)
        elif command and (not before or before.endswith("| ")):
            done = cli(*shlex.split(arguments, comments=True), stdin=piped)
            assert done.returncode == 0, (line, done.stderr)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [title.lower().replace(" ", "-") for title in titles], anchor


def test_every_limit_is_documented_with_its_value():
    lines = [line for page in PAGES for line in page.read_text().splitlines()]
    for name, value in vars(limits).items():
        if name.isupper():
            spellings = (f"{value:,}", f"{value:g}", f"{value / 2**20:g} MiB")
            rows = [line for line in lines if f"`{name}`" in line]
            assert any(spelling in row for row in rows for spelling in spellings), name

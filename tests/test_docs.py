"""The examples in the docs run, with a tiny random model in place of the default one.

A page runs in a folder of its own. A block with a `title` is written to that file first, then its
`sh` blocks run, and then its `python` blocks as one program. Any other example is a failure.
"""

import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import typer

from gramdec import limits
from gramdec.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w*)(?: title="([\w.-]+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
# Its programs need a server, which tests/serve/test_manual.py starts, with its `export` lines.
RUN_BY_THE_SERVERS_TESTS = "server.md"


class NotUnderstoodError(Exception):
    pass


@pytest.fixture(autouse=True)
def tiny_default_model(monkeypatch, model_folder):
    monkeypatch.setattr("gramdec.engine.load.resolve_model", lambda _: str(model_folder))
    monkeypatch.setattr(sys, "path", list(sys.path))


def run_page(text, cli, has_server=False):
    """Gives how many examples there were."""
    blocks = FENCE.findall(text)
    if re.search(r"```|~~~", FENCE.sub("", text)):
        raise NotUnderstoodError("a fence")
    for language, title, body in blocks:
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "json":
            assert [json.loads(line) for line in body.splitlines()]
        elif language not in ("sh", "python") and not is_output(language, body):
            raise NotUnderstoodError(body)
    for line in code(blocks, "sh").replace("\\\n", "").splitlines():
        if not (has_server and line.startswith("export ")):
            run_line(line, cli)
    if not has_server:
        Path("examples.py").write_text(code(blocks, "python"), encoding="utf-8")
        runpy.run_path("examples.py")
    return len(blocks)


def code(blocks, wanted):
    return "".join(body for language, title, body in blocks if language == wanted and not title)


def is_output(language, body):
    return language == "text" and not re.search(r"(?m)^(\$|>>>|gramdec|make|pip|python) ", body)


def run_line(line, cli):
    piped = b""
    if line.startswith(("echo ", "printf ")):
        producer, _, line = line.partition(" | ")
        piped = subprocess.check_output(producer, shell=True)
    match shlex.split(line, comments=True):
        case []:
            pass
        # These need a terminal, a port or a launcher, and have tests of their own.
        case ["gramdec", "tui" | "serve" as name, *flags]:
            parse_only(name, flags)
        case ["mlx.launch", *rest]:
            name, *flags = rest[rest.index("gramdec") + 1 :]
            parse_only(name, flags)
        case ["gramdec", *arguments]:
            stated = re.search(r"# exits with (\d)", line)
            done = cli(*arguments, stdin=piped)
            assert done.returncode == (int(stated[1]) if stated else 0), (line, done.stderr)
        case ["make", *arguments]:
            subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True)
        case ["python", "-m", module, *_] if module.startswith("tests.benchmarks."):
            import_module(module)  # It takes minutes, and data that is not ours.
        case ["pip", "install", what] if found := re.fullmatch(r"\.(?:\[(\w+)\])?", what):
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            assert found[1] in (None, *project["optional-dependencies"])
        case _:
            raise NotUnderstoodError(line)


def parse_only(name, flags):
    typer.main.get_command(build_app()).commands[name].make_context(name, flags)


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in p.read_text()], ids=lambda p: p.name)
def test_examples(page, cli):
    assert run_page(page.read_text(encoding="utf-8"), cli, page.name == RUN_BY_THE_SERVERS_TESTS)


@pytest.mark.parametrize(
    "text",
    [
        "```py\nimport gramdec\n```",
        "```sh\ncurl example\n```",
        "```text\ngramdec run\n```",
        "```\ngramdec run\n```",
        "- A list:\n  ```sh\n  gramdec run\n  ```",
    ],
)
def test_an_example_that_would_not_run_is_a_failure(text, cli):
    with pytest.raises(NotUnderstoodError):
        run_page(text, cli)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, (page.name, anchor)


def test_the_readme_leads_to_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ] == []


def test_every_limit_is_documented_with_its_value():
    lines = [line for page in PAGES for line in page.read_text().splitlines()]
    for name, value in vars(limits).items():
        if name.isupper():
            spellings = (f"{value:,}", f"{value:g}", f"{value / 2**20:g} MiB")
            rows = [line for line in lines if f"`{name}`" in line]
            assert any(spelling in row for row in rows for spelling in spellings), name

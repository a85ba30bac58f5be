"""The package as a whole: installed elsewhere, and with its imports flowing one way."""

import ast
import json
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from inspect import isfunction
from pathlib import Path

import gramdec
from tests.support.models import REAL_MODEL

ROOT = Path(__file__).parent.parent
# Each of these imports only from those before it, and from the plain modules at the top.
LAYERS = [
    *("syntax", "regular", "pda", "schema", "masks", "values", "grammar", "doctor", "chat"),
    *("engine", "serve", "cli", "tui"),
]


def test_installed_from_a_wheel_it_prints_json_from_the_real_model(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "*.safetensors")
    )
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.rmtree(source)
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {"bin", "gramdec"}
    for folder, installed in (("gramdec", site / "gramdec"), ("tui", site / "gramdec" / "tui")):
        files = [path.relative_to(ROOT / folder) for path in (ROOT / folder).rglob("*.py")]
        assert [file for file in files if not (installed / file).exists()] == []

    model = ["--model", REAL_MODEL] if sys.platform == "darwin" else []
    done = subprocess.run(
        [sys.executable, site / "bin" / "gramdec", "run", "--grammar", "json.ebnf", *model],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout).keys() == {"name", "age"}
    assert "no --prompt given" in done.stderr


def imports():
    """For each module, those that it imports anywhere, even for types alone."""
    paths = {
        ".".join(("gramdec", *path.relative_to(base).with_suffix("").parts)): path
        for base, folder in ((ROOT / "gramdec", ""), (ROOT, "tui"))
        for path in (base / folder).rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {}
    for name, path in paths.items():
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        graph[name] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                inner = (f"{module}.{alias.name}" for alias in node.names)
                graph[name] |= {other if other in paths else module for other in inner}
    return graph


def test_imports_flow_one_way():
    def layer(module):
        folder = [*module.split("."), None][1] if module.startswith("gramdec") else None
        return LAYERS.index(folder) if folder in LAYERS else None

    graph = imports()
    for module, others in graph.items():
        if (own := layer(module)) is not None:
            assert [other for other in others if (layer(other) or 0) > own] == [], module
            assert own >= LAYERS.index("masks") or not any(o.startswith("mlx") for o in others)
    TopologicalSorter(graph).prepare()  # It raises on a circle.


def test_every_public_name_has_a_docstring():
    for name in gramdec.__all__:
        public = getattr(gramdec, name)
        members = [m for key, m in vars(public).items() if isfunction(m) and key[0] != "_"]
        assert all(member.__doc__ for member in [public, *members]), name


def test_gramdec_leaves_the_process_as_it_found_it():
    program = """
import gc, threading, warnings
def state():
    return threading.active_count(), list(warnings.filters), gc.get_threshold()
gc.set_threshold(999)  # A pace of the program's own.
before = state()
import gramdec
assert gramdec.Grammar.from_regex("[[a]+[a&&b]").sample() and gramdec.Grammar.load("sql").sample()
assert gramdec.Grammar.from_schema({"type": "string", "pattern": "^[[a]$"}).sample()
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_public_names():
    assert set(gramdec.__all__) == {
        *("Grammar", "Verdict", "Vocabulary", "Matcher", "Result", "Step"),
        *("load", "generate", "stream_generate", "batch_generate", "sample_aligned"),
        *("logits_processor", "GramdecError", "GrammarError", "UnsupportedError", "LimitError"),
        *("GrammarWarning", "Engine", "Options", "Choice", "Field", "Quote", "ToolCall"),
    }
    assert all(getattr(gramdec, name).__name__ == name for name in gramdec.__all__)

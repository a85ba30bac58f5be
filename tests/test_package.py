"""The package as a whole: installed elsewhere, and with its imports flowing one way."""

import ast
import json
import os
import shutil
import subprocess
import sys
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


def test_imports_flow_one_way():
    wrong = []
    for index, folder in enumerate(LAYERS):
        for path in (ROOT / "gramdec" / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("gramdec."):
                    part = node.module.split(".")[1]
                    if part in LAYERS[index + 1 :]:
                        wrong.append(f"{folder}/{path.name} imports {part}")
    assert wrong == []


def test_the_public_names():
    assert set(gramdec.__all__) == {
        *("Grammar", "Verdict", "Vocabulary", "Matcher", "Result", "Step"),
        *("load", "generate", "stream_generate", "batch_generate", "sample_aligned"),
        *("logits_processor", "GramdecError", "GrammarError", "UnsupportedError", "LimitError"),
        *("GrammarWarning", "Engine", "Options", "Choice", "Field", "Quote", "ToolCall"),
    }
    assert all(getattr(gramdec, name).__name__ == name for name in gramdec.__all__)

import io
import subprocess
import sys

import pytest

from tests.support import models


@pytest.fixture(scope="session")
def tokenizer():
    return models.smol_tokenizer()


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """A tiny random model with the real tokenizer, on disk."""
    return models.save_model(models.random_llama(), tmp_path_factory.mktemp("model"))


@pytest.fixture
def cli(monkeypatch, capsysbinary, tmp_path):
    """Runs `gramdec` in this process, in a scratch folder: `cli("check", "-g", "json")`."""
    from gramdec.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        arguments = [str(argument) for argument in arguments]
        monkeypatch.setattr(sys, "argv", ["gramdec", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsysbinary.readouterr()
        return subprocess.CompletedProcess(arguments, stop.value.code, out.decode(), err.decode())

    return run

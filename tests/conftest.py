import gc
import io
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from gramdec import limits
from gramdec.engine.scheduling.costs import FixedCosts
from tests.support import models

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def fixed_costs():
    """No test may depend on a clock, so engines draft by fixed costs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gramdec.engine.engine.MeasuredCosts", FixedCosts)
        yield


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

    yield run
    gc.unfreeze()


@pytest.fixture(params=["roomy", "starved"])
def caches(request, monkeypatch):
    """Runs a test twice: the second time, every cache is dropped at every step."""
    if request.param == "starved":
        monkeypatch.setattr(limits, "GRAMMAR_CACHE_BYTES", 1)
        monkeypatch.setattr(limits, "SHARED_CACHE_BYTES", 1)

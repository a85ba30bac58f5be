import pytest

from tests.serve.servers import Replay, running
from tests.support import models


@pytest.fixture(scope="session")
def model():
    return models.random_llama()


@pytest.fixture(scope="session")
def server(model, tokenizer):
    with running(model, tokenizer) as served:
        yield served


@pytest.fixture(scope="session")
def scripted(tokenizer):
    """Its model says what the test tells it to, as far as the constraint lets it."""
    with running(Replay(tokenizer), tokenizer) as served:
        yield served

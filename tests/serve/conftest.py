import pytest
from mlx_lm.tokenizer_utils import TokenizerWrapper
from transformers import AutoTokenizer

from tests.serve.servers import Replay, running
from tests.support import models

# Thinking in a block, and each call as JSON between two control tokens.
TEMPLATE = """\
{% if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}<|im_end|>
{% endif %}{% if reasoning_effort is defined %}effort: {{ reasoning_effort }}
{% endif %}{{ motto }}{% for m in messages %}<|im_start|>{{ m.role }}
{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}\
{% for call in m.tool_calls or [] %}<tool_call>\
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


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
    with running(Replay(tokenizer), tokenizer, batch_size=1) as served:
        yield served


@pytest.fixture(scope="session")
def native():
    """As `scripted`, with a chat template that knows of thinking and tools."""
    base = AutoTokenizer.from_pretrained(models.REAL_MODEL)
    base.add_tokens(["<tool_call>", "</tool_call>", "<think>", "</think>"])
    base.chat_template = TEMPLATE
    tokenizer = TokenizerWrapper(base)
    with running(Replay(tokenizer), tokenizer, batch_size=1) as served:
        yield served

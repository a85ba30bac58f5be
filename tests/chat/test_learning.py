import json

import pytest

from gramdec.chat.description import describe
from tests.chat.families import END, NO_TOOLS, TEMPLATES, calling, tokenizer_for
from tests.chat.replies import SMALL, made, reply


@pytest.mark.parametrize("family", TEMPLATES)
def test_each_kind_of_format_is_learnt(family):
    topics = describe(tokenizer_for(TEMPLATES[family]))
    assert topics["calls"].startswith("in the model's own format"), topics


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        (NO_TOOLS, "does not show calls"),
        (calling("<|use|>{{ f.name }}"), "does not show a call's arguments"),
        (calling("<|use|>{{ f.arguments | tojson }}{{ f.name }}"), "only after its arguments"),
        (
            TEMPLATES["tags"].replace("(k, v)", "(k, v | e)"),
            "a call with each type of argument",
        ),
        (
            TEMPLATES["json"].replace("in messages", 'in messages if m.role != "tool"'),
            "does not show a tool's result",
        ),
    ],
)
def test_a_format_that_fails_its_proof_gives_way_to_plain_json(template, reason):
    tokenizer = tokenizer_for(template)
    assert reason in describe(tokenizer)["because"]
    script = json.dumps({"tool_call": {"name": "pay", "arguments": SMALL}})
    assert made(reply(tokenizer, script)) == [("pay", SMALL)]


def test_inspect_needs_only_a_tokenizer(cli, tmp_path):
    tokenizer = tokenizer_for(TEMPLATES["tags"].replace(END, "<|over|>"))
    tokenizer.save_pretrained(tmp_path)
    ends = tokenizer.convert_tokens_to_ids(["<|over|>"])
    (tmp_path / "config.json").write_text(json.dumps({"eos_token_id": ends}))
    done = cli("models", "--inspect", tmp_path)
    assert done.stdout.splitlines() == [
        "thinking  <|muse|>THOUGHT<|done|>",
        "answer    TEXT",
        "tools     listed by the chat template",
        "calls     in the model's own format, several a turn",
        "example   <|use|><do=NAME>",
        "          <arg=KEY>",
        "          VALUE",
        "          </arg>",
        "          </do><|used|>",
    ]


def test_inspect_says_why_calls_are_plain_or_a_model_is_missing(cli, model_folder, tmp_path):
    assert "does not show calls" in cli("models", "--inspect", model_folder).stdout
    done = cli("models", "--inspect", tmp_path)
    assert done.returncode == 2 and str(tmp_path) in done.stderr

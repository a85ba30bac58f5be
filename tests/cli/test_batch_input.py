import json

import pytest

from gramdec import GramdecError
from gramdec.cli.batch.read.files import read_file

PROMPTS = ["Café?", "one\u2028line", 'Say "hi"']
ROWS = [{"prompt": prompt} for prompt in PROMPTS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
PLAIN = "\n".join(PROMPTS) + "\n"


def read_rows(data, name):
    return read_file(data, name)["rows"]


def prompts(data, name):
    return [row.get("problem") or row["fields"]["prompt"] for row in read_rows(data, name)]


@pytest.mark.parametrize(("text", "name"), [(LINES, "p.jsonl"), (LINES, "p.txt"), (PLAIN, "p")])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("\n" + text.replace("\n", " \n\t\n")).encode(),
        lambda text: text.replace("\n", "\n\ufeff").encode(),
        lambda text: text.rstrip("\n").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, name, save):
    assert prompts(save(text), name) == PROMPTS


@pytest.mark.parametrize("name", ["p.json", "<stdin>"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(PROMPTS),
        json.dumps(PROMPTS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        ",\n".join(map(json.dumps, ROWS)),
        f"```json\n{json.dumps(ROWS)}\n```",
        f"# My prompts\n{LINES}// The end",
    ],
)
def test_other_shapes_of_json(text, name):
    assert prompts(text.encode(), name) == PROMPTS


def test_plain_lines_that_look_a_little_like_json_stay_as_they_are():
    lines = ["[INST] Hi", '"Quoted"', "{x} or {y}?", "42"]
    assert prompts("\n".join(lines).encode(), "p.txt") == lines


def test_numbers_exported_from_a_table_with_gaps():
    [row] = read_rows(b'{"prompt": "a", "seed": NaN, "max_tokens": 12.0}', "p.jsonl")
    assert json.dumps(row["fields"]) == '{"prompt": "a", "max_tokens": 12}'


def test_a_line_may_be_a_whole_chat():
    chat = [{"role": "user", "content": "Hi"}]
    assert read_rows(json.dumps(chat).encode(), "p.jsonl")[0]["fields"] == {"messages": chat}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"prompt": "a"', "not JSON: Expecting ',' delimiter at column 15"),
        ("7", "a row is an object"),
        ('{"text": "a"}', "either 'prompt' or 'messages'"),
        ('{"Prompt": "a"}', "did you mean 'prompt'?"),
        ('{"prompt": "a", "max_token": 3}', "did you mean 'max_tokens'?"),
        ('{"prompt": "a", "temperature": 1}', "cannot set 'temperature'"),
        ('{"prompt": "a", "prompt": "b"}', "'prompt' is given twice"),
        ('{"prompt": "a", "regex": "a", "choices": ["a"]}', "one constraint"),
        ('{"messages": [{"role": "User", "content": "a"}]}', "'User' is no role"),
        ('{"prompt": 3}', "'prompt' must be a string"),
        ('{"prompt": " "}', "the prompt is empty"),
        ('{"messages": "Hi"}', "'messages' must be a list"),
        pytest.param('{"a":' * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_row_is_named_and_its_neighbours_are_kept(line, problem):
    first, bad, last = read_rows(f'"x"\n\n{line}\n"y"'.encode(), "p.jsonl")
    assert (first["fields"], last["fields"]) == ({"prompt": "x"}, {"prompt": "y"})
    assert bad["place"] == "line 3"
    assert problem in bad["problem"]


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"\n \n", "p.txt", "p.txt holds no prompts"),
        (b"[]", "p.json", "p.json holds no prompts"),
        ("ok\ncafé".encode("cp1252"), "p.txt", "p.txt:2:4: this is not UTF-8"),
        (b'[\n {"prompt": "a"},\n {"prompt": "b"},\n]', "p.json", "p.json:4: not JSON"),
        (b"PK\3\4", "p.xlsx", "export it as CSV"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_whole(data, name, message):
    with pytest.raises(GramdecError, match=message):
        read_rows(data, name)

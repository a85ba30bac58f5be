import csv
import io
import json
import math
from pathlib import Path

import pytest

import gramdec
from gramdec.cli.batch.write.columns import field_paths
from gramdec.cli.batch.write.file import OutputFile

SHEET = 'Order;Note\r\n007;"Rain in Köln; 2,5 kg"\r\n008;=SUM(A1)\r\n009;\r\n010;"Two\nlines"\r\n'
QUOTED = {"properties": {"word": {"type": "string", "x-quote": True}}, "required": ["word"]}


@pytest.fixture(scope="module")
def loaded(model_folder):
    return gramdec.load(model_folder)


@pytest.fixture
def batch(cli, model_folder, loaded, monkeypatch):
    monkeypatch.setattr("gramdec.engine.load.load", lambda *_, **__: loaded)
    Path("in.csv").write_bytes(SHEET.encode("utf-8-sig"))

    def run(*arguments, schema=None, source="in.csv", template="Copy: {note}"):
        if schema:
            closed = {"type": "object", "additionalProperties": False} | schema
            Path("s.json").write_text(json.dumps(closed))
            arguments += ("--schema", "s.json", "--no-show-schema", "--whitespace", "compact")
        flags = ["--template", template] if template else []
        return cli("batch", source, "-m", model_folder, "--raw", *flags, *arguments)

    return run


def table(name="out.csv", separator=";"):
    text = Path(name).read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))


def constants(**values):
    return {"properties": {k: {"const": v} for k, v in values.items()}, "required": [*values]}


def test_a_sheet_comes_out_as_it_went_in_with_quotes_and_confidences(batch):
    done = batch("-o", "out.csv", "--confidence", "--max-tokens", 16, schema=QUOTED)
    assert done.returncode == 0
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfOrder;Note;word;word.confidence;")
    rows = table()
    assert [row["Order"] for row in rows] == ["007", "008", "009", "010"]
    assert [row["Note"] for row in rows[1:]] == ["=SUM(A1)", "", "Two\nlines"]
    assert [rows[2][key] for key in ("word", "finish_reason")] == ["", "empty"]
    answered = [*rows[:2], rows[3]]
    assert all(row["word"] and row["word"].lstrip("'") in row["Note"] for row in answered)
    unsure = sum(float(row["word.confidence"]) < 0.5 for row in answered)
    assert f"1 empty; {unsure} unsure" in done.stderr


def test_a_quote_is_placed_in_its_own_cell(batch):
    Path("in.csv").write_text("a,b\n,  one\ntwo,\nthree,four\n")
    done = batch("--max-tokens", 16, schema=QUOTED, template="Copy {a} and {b}")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(rows) == 3
    for row in rows:
        field = row["fields"]["/word"]
        assert row["data"][field["column"]][slice(*field["source"])] == field["value"]


def test_nested_fields_are_dotted_and_no_cell_is_a_formula(batch):
    schema = constants(Order="=1+1", at=" @x", minus=-2.5, tags=["-a", 1], no=None, **{"+k": True})
    schema["properties"]["to"] = {"$ref": "#/$defs/to"}
    schema["required"].append("to")
    schema["$defs"] = {
        "to": {"type": "object", "additionalProperties": False} | constants(zip="01")
    }
    assert batch("-o", "out.tsv", schema=schema).returncode == 0
    row = table("out.tsv", "\t")[0]
    assert list(row.items())[2:-1] == [
        *{"Order (2)": "'=1+1", "at": "' @x", "minus": "-2.5", "tags": '["-a", 1]'}.items(),
        *{"no": "", "'+k": "true", "to.zip": "01", "finish_reason": "complete"}.items(),
        ("remark", ""),
    ]


def test_text_from_outside_a_sheet_becomes_no_formula(batch):
    Path("mail").mkdir()
    Path("mail/=a.txt").write_text("Hi")
    batch("--choice", "-x", "-o", "out.csv", source="mail", template=None)
    assert Path("out.csv").read_text().splitlines()[1].startswith("'=a.txt,'-x,complete,,")


def test_no_formula_follows_another_separator_and_a_number_stays_one(batch):
    batch("-o", "out.csv", schema=constants(a="x,=1", b="-5", c="-5+1"))
    assert ';"x,=1";-5;\'-5+1;' in Path("out.csv").read_text()


def test_json_values_come_out_as_they_went_in(batch):
    row = {"n": -1, "note": ["a"], "none": None}
    Path("in.jsonl").write_text(json.dumps(row))
    assert json.loads(batch("--choice", "a", source="in.jsonl").stdout)["data"] == row


def test_a_column_has_the_confidence_of_what_is_within_or_above_it(batch):
    schema = constants(**{"a/b": [1, 2], "to": None})
    schema["properties"]["to"] |= {"properties": {"x": {}, "y": {}}}
    batch("-o", "out.csv", "--confidence", schema=schema)
    row = table()[0]
    assert all(row[f"{name}.confidence"] for name in ("a/b", "to.x", "to.y"))


def test_a_row_past_the_context_is_an_error_and_the_others_go_on(batch, monkeypatch):
    monkeypatch.setattr("gramdec.limits.CONTEXT_TOKENS", 10)
    batch("--choice", "a", "-o", "out.csv")
    assert [row["finish_reason"] for row in table()] == ["error", "complete", "empty", "complete"]
    assert "line 2: the prompt has" in table()[0]["remark"]


def test_ctrl_c_says_how_to_go_on(batch, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gramdec.cli.batch.answering._record", interrupt)
    done = batch("--choice", "a", "-o", "out.csv")
    assert done.returncode == 130 and "0 of 4 rows; out.csv keeps" in done.stderr


def test_arguments_in_an_ascii_locale(batch):
    def mangled(text):
        return text.encode().decode("ascii", "surrogateescape")

    Path("in.csv").write_bytes("Größe\n5\n".encode())
    for flag in ("--choice", "--regex"):
        done = batch(flag, mangled("é"), template=mangled("Ü {Größe}"))
        assert json.loads(done.stdout)["text"] == "é"
    assert "not UTF-8" in batch("--choice", "\udce9").stderr


def test_what_closing_cut_is_named(batch):
    schema = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
    done = batch("-o", "out.csv", "--max-tokens", 6, schema=schema)
    assert [table()[0][key] for key in ("finish_reason", "remark")] == ["closed", "cut short: text"]
    assert "3 rows cut short" in done.stderr


def test_each_label_gets_a_column_with_its_probability(batch, loaded):
    assert (
        batch("--choice", "yes", "--choice", "no", "--confidence", "-o", "out.csv").returncode == 0
    )
    row = table()[1]
    with gramdec.Engine(*loaded) as engine:
        choice = engine.choose("Copy: =SUM(A1)", ["yes", "no"], raw=True)
    assert row["answer"] == choice.label
    assert row["answer.confidence"] == row[f"{choice.label}.probability"]
    for label, share in choice.probabilities.items():
        assert math.isclose(float(row[f"{label}.probability"]), share, abs_tol=1e-3)
    refused = batch("--choice", "yes", "--confidence", "--temp", 1)
    assert refused.returncode == 2 and "takes no --temp" in refused.stderr


def test_resuming_a_table_from_any_cut_gives_the_same_file(batch):
    flags = ["--choice", 'é"\n', "-o", "out.csv", "--resume"]
    batch(*flags)
    whole = Path("out.csv").read_bytes()
    tricky = [n + step for n, byte in enumerate(whole) if byte in b'\xc3"\r' for step in (0, 1)]
    for cut in sorted({1, 2, 20, *tricky[:14], *tricky[-10:], len(whole) - 9, len(whole)}):
        Path("out.csv").write_bytes(whole[:cut])
        done = batch(*flags)
        assert (done.returncode, Path("out.csv").read_bytes()) == (0, whole), (cut, done.stderr)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("in.csv", b"008", b"8", "line 3 of the input has changed"),
        ("in.csv", b"008;", b"new;row\r\n008;", "rows have been moved, added or removed"),
        ("out.csv", b"Order", b"Mine", "not the columns that this run writes"),
        ("out.csv", b"008;", b"my note\r\n008;", "out.csv:3: cannot resume: this is not a row"),
        ("out.csv", b'lines"', b"lines", "this is not a row"),
    ],
)
def test_resume_refuses_a_table_that_does_not_match(batch, file, old, new, message):
    batch("--choice", "a", "-o", "out.csv")
    Path(file).write_bytes(Path(file).read_bytes().replace(old, new))
    before = Path("out.csv").read_bytes()
    done = batch("--choice", "a", "-o", "out.csv", "--resume")
    assert (done.returncode, Path("out.csv").read_bytes()) == (2, before)
    assert message in done.stderr


def test_a_missing_column_is_refused_before_the_model_loads(cli, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    Path("in.csv").write_text(SHEET)
    done = cli(
        "batch", "in.csv", "-m", tmp_path, "--regex", "a", "--template", "{X}", "-o", "o.csv"
    )
    assert "the columns are 'Order', 'Note'" in done.stderr and not Path("o.csv").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failed_write_names_the_file_and_resume():
    file = OutputFile("/dev/full")
    with pytest.raises(gramdec.GramdecError, match=r"cannot write /dev/full: No space.*--resume"):
        file.write("row")
    file.close()


def test_the_columns_of_a_schema():
    node = {
        "properties": {"name": {}, "next": {"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}}
    }
    members = {
        "node": {"$ref": "#/$defs/n"},
        "either": {"oneOf": [{"properties": {"a": {}}}, {"properties": {"a": {}, "b": {}}}]},
        "mixed": {"anyOf": [{"properties": {"a": {}}}, {"type": "string"}]},
        "map": {"type": "object", "additionalProperties": {"type": "integer"}},
    }
    paths = field_paths({"properties": members, "$defs": {"n": node}})
    assert [".".join(path) for path in paths] == [
        *("node.name", "node.next", "either.a", "either.b", "mixed", "map")
    ]
    assert field_paths({"type": "array"}) == field_paths(True) == [()]

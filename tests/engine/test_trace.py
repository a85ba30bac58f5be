import json
import math
from pathlib import Path

import pytest

import gramdec
from gramdec import Grammar
from gramdec.engine.engine import driver_of
from gramdec.engine.request import Request
from gramdec.engine.running import stream
from gramdec.engine.trace.file import header_line, read_trace, step_line
from gramdec.engine.trace.inspection import Inspected, Inspection
from gramdec.errors import GramdecError
from tests.support import models

STORED = Path(__file__).parents[1] / "data" / "trace-v1.jsonl"
LINES = STORED.read_text().splitlines(keepends=True)


def details(model, tokenizer, **options):
    grammar = gramdec.Grammar.load("json")
    inspection = Inspection(Request.of(tokenizer, models.PROMPT, grammar, options))
    with gramdec.Engine(model, tokenizer) as engine:
        events = stream(driver_of(engine), inspection.job())
        return [event.detail for event in events if isinstance(event, Inspected)]


def test_a_stored_version_1_trace_opens():
    trace = read_trace(STORED)
    assert "".join(step.text for step in trace.steps) == '{\n  "name": "Felicia",\n  "age": 3\n}'
    assert (trace.setup.grammar.file, trace.setup.options["max_tokens"]) == ("json.ebnf", 40)
    first = trace.steps[0]
    assert (first.rejection.refused, first.rejection.probability) == ("```", 0.5548)
    assert first.parse.stack == ("root", "value", "object")
    assert (first.legal_share, first.legal_count) == (0.2182, 280)
    assert trace.steps[-1].finish_reason == "complete"


@pytest.mark.parametrize(
    "constraint", [["-g", "json"], ["--regex", "[a-f]{9}"], ["--choice", "é", "--choice", "ü"]]
)
def test_run_records_what_it_prints_and_prints_the_same(cli, model_folder, constraint):
    call = ["run", *constraint, "-m", model_folder, "-p", "Hi", "--max-tokens", 9]
    call += ["--temp", 1, "--seed", -3]
    done = cli(*call, "--trace", "t.jsonl")
    assert (done.returncode, done.stdout) == (0, cli(*call).stdout)
    trace = read_trace(Path("t.jsonl"))
    text = "".join(step.text for step in trace.steps)
    assert done.stdout in (text, text + "\n")
    stored = trace.setup.grammar
    assert Grammar.from_text(stored.text, format=stored.format).accepts(text)
    assert (trace.setup.prompt, trace.setup.options["seed"]) == ("Hi", -3)
    assert trace.setup.model == model_folder.name
    written = header_line(trace.setup) + "".join(map(step_line, trace.steps))
    assert written == Path("t.jsonl").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--trace", "old"], "old exists already"),
        (["--trace", "no/t"], "no/t: No such file"),
        (["--trace", "t", "-n", 2], "--trace records one run"),
        (["--trace", "t"], "'nothing' is no alias"),
    ],
)
def test_run_checks_the_file_before_the_model_and_leaves_none(cli, flags, message):
    Path("old").write_text("mine")
    done = cli("run", "-g", "json", "-m", "nothing", *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old": "mine"}


def test_the_figures_agree_with_the_matcher(tokenizer):
    vocabulary = gramdec.Vocabulary.from_tokenizer(tokenizer)
    matcher = gramdec.Grammar.load("json").matcher(vocabulary)
    for step in details(models.Scripted('{"a": 1}'), tokenizer):
        assert step.legal_count == sum(word.bit_count() for word in matcher.mask().tolist())
        assert all(c.legal == matcher.allows(c.token) for c in step.candidates)
        best = step.candidates[0]
        assert (best.token, best.rank) == (step.token, 1)
        assert best.probability == pytest.approx(1 / (1 + models.WIDTH * math.exp(-20)), abs=1e-4)
        assert matcher.advance(step.token)


def test_lines_do_not_grow_with_the_stack(tokenizer):
    model = models.Scripted(models.encode("[") * 200)
    steps = details(model, tokenizer, max_tokens=200, close=False)
    assert steps[-1].parse.depth == 401
    assert len(step_line(steps[-2])) < len(step_line(steps[20])) + 100


def test_a_trace_cut_anywhere_opens_up_to_its_last_whole_step(tmp_path):
    path = tmp_path / "cut"
    for length in range(0, len(LINES[3]) - 1, 37):
        path.write_text("".join(LINES[:3]) + LINES[3][:length])
        assert read_trace(path).steps == read_trace(STORED).steps[:2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_trace_saved_again_by_an_editor(tmp_path, encoding):
    path = tmp_path / "saved"
    path.write_text("".join(LINES) + "\n", encoding=encoding, newline="\r\n")
    assert read_trace(path) == read_trace(STORED)


def test_unknown_fields_are_skipped(tmp_path):
    path = tmp_path / "later"
    path.write_text("".join(json.dumps(json.loads(line) | {"new": 1}) + "\n" for line in LINES))
    assert read_trace(path) == read_trace(STORED)


@pytest.mark.parametrize(
    ("line", "old", "new", "message"),
    [
        (1, '"gramdec_trace":1', '"gramdec_trace":2', "this trace has version 2"),
        (1, '"gramdec_trace":1', '"prompts":1', "this is not a trace"),
        (1, '"top_p":1.0', '"top_p":7', "top_p must be between 0 and 1"),
        (1, '"seed":null', '"seed":"x"', "seed must be a whole number"),
        (1, "{", "", "this line is not JSON"),
        (2, "{", "[" * 100_000, "this line is not JSON"),
        (2, '"how":"masked"', '"how":["x"]', "'how' must be one of own, masked"),
        (2, '"piece":"{",', "", "'piece' is missing"),
        (2, '"probability":0.1801', '"probability":NaN', "'candidates[1].probability' must be"),
        (2, '"depth":3', '"depth":true', "'parse.depth' must be a whole number"),
        (2, '"span":[144,196]', '"span":7', "'parse.span' must be a list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_traces(tmp_path, line, old, new, message):
    lines = LINES.copy()
    lines[line - 1] = lines[line - 1].replace(old, new, 1)
    path = tmp_path / "bad"
    path.write_text("".join(lines))
    with pytest.raises(GramdecError) as error:
        read_trace(path)
    assert f"bad:{line}: {message}" in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "the trace is empty"), ("".join(LINES * 2), "21: the run has")],
    ids=["empty", "two runs"],
)
def test_no_run_or_two(tmp_path, content, message):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(GramdecError, match=message):
        read_trace(tmp_path / "bad")

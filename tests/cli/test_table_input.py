import csv
import io

import pytest

from gramdec import GramdecError
from gramdec.cli.batch.read.files import read_file, read_folder
from gramdec.cli.batch.read.template import Template

HEADER = ["Order", "Subject", "Body Text"]
ROWS = [
    ["007", "Köln; rain, 2,5 kg", 'She said "no"'],
    ["008", "=SUM(A1)", "Two\n\nlines | here"],
    [" 009", "Tab\there", ""],
]
PROMPTS = ['Köln; rain, 2,5 kg: She said "no"', "=SUM(A1): Two\n\nlines | here", "Tab\there: "]


def saved(rows=(HEADER, *ROWS), separator=",", end="\r\n", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **dialect).writerows(rows)
    return text.getvalue()


def read(data, template="{Subject}: {Body Text}", name="in.csv", encoding=None):
    data = data.encode() if isinstance(data, str) else data
    return read_file(data, name, template and Template.parse(template), encoding)


def prompts(*arguments, **keywords):
    return [row["fields"].get("prompt") for row in read(*arguments, **keywords)["rows"]]


SAVINGS = {
    "plain": saved(),
    "semicolons": saved(separator=";"),
    "tabs": saved(separator="\t"),
    "bars": saved(separator="|"),
    "named separator": "sep=;\r\n" + saved(separator=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "byte order mark": saved().encode("utf-8-sig"),
    "utf-16": saved(separator="\t").encode("utf-16"),
    "old Mac": saved().replace("\r\n", "\n").replace("\n", "\r"),
    "no last line end": saved().rstrip(),
    "title": 'Orders, "May" 2026; draft\n\n' + saved(),
    "title in quotes": '"May" orders\n' + saved(),
    "padded title": saved([["Orders", "", ""], ["", "", ""], HEADER, *ROWS]),
    "title like a column": saved([["Subject"], HEADER, *ROWS]),
    "empty rows": saved([[], HEADER, ["", "", ""], ROWS[0], [" "], *ROWS[1:], [], ["", ""]]),
    "trailing separators": saved([[*row, "", ""] for row in (HEADER, *ROWS)]),
    "short rows": saved([HEADER, *ROWS[:2], ROWS[2][:2]]),
    "joined files": saved([HEADER, ROWS[0]]) + "\ufeff" + saved([HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("how", SAVINGS)
def test_a_sheet_reads_the_same_however_it_was_saved(how):
    given = read(SAVINGS[how])
    assert [row["fields"]["prompt"] for row in given["rows"]] == PROMPTS
    assert [list(row["cells"].values()) for row in given["rows"]] == ROWS
    assert given["layout"]["header"] == HEADER
    assert prompts(SAVINGS[how], None) == prompts(saved(), None)


@pytest.mark.parametrize("header", [" ORDER , subject,body_text", "order,SUBJECT,BodyText"])
def test_a_header_matches_in_any_case_and_spacing(header):
    assert prompts(f"{header}\n{saved(ROWS)}") == PROMPTS


def test_spaces_after_separators_are_no_part_of_a_cell_if_the_header_has_them():
    assert prompts('Order, Subject, Body Text\n1, "a, b", c\n') == ["a, b: c"]


def test_a_lone_column_keeps_its_commas():
    assert prompts('Note\nRain, heavy\n"Two\nlines"\n', "{note}") == ["Rain, heavy", "Two\nlines"]
    assert prompts("Note\nRain, heavy\nSun\n", None) == ["Rain, heavy", "Sun"]


@pytest.mark.parametrize("template", [None, "{note}"])
@pytest.mark.parametrize(
    "cells", [["Good, cheap", "Bad, slow"], ["a; b", "c, d", "e | f", "g\th"], ["x", "note"]]
)
def test_no_row_of_a_lone_column_is_lost(cells, template):
    text = "\n".join(["Note", *cells])
    assert prompts(text, template) == cells
    assert read(text, template)["layout"]["separator"] == ","


@pytest.mark.parametrize("cells", [['"Hi" she said', "x"], ['"Hi she said', 'it is 5"', "x"]])
def test_a_tsv_without_quoting_keeps_its_quotes(cells):
    text = "id\tnote\n" + "".join(f"1\t{cell}\n" for cell in cells)
    assert prompts(text, "{note}", "in.tsv") == cells


def test_what_is_left_out_is_said():
    assert read("Cats\nprompt,n\na,1\nPrompt,N\nb,2\n", None)["notes"][1:] == [
        "in.csv: what stands above it is taken for a title, and left out",
        "in.csv: the header's repeat on line 4 is left out",
        "in.csv: the model sees only 'prompt'; name other columns in --template",
    ]


def test_a_table_pasted_from_a_chat():
    assert prompts("```csv\n# Made today\nnote\nrain\n```\n", None) == ["rain"]
    assert prompts("```\n| id | note |\n|---|:-:|\n| 1 | rain |\n```\n", "{note}") == ["rain"]


def test_without_a_template():
    assert prompts("a,b\nx,y\nz,Prompt\n", None) == ["a: x\nb: y", "a: z\nb: Prompt"]
    assert prompts("id,Prompt\n1,Hi\n", None) == ["Hi"]
    given = read("Cats\n\n,name,age\n0,Tom,3\n", None)
    assert given["rows"][0]["fields"] == {"prompt": "column 1: 0\nname: Tom\nage: 3"}
    assert given["notes"][0] == "in.csv: the header is on line 3: 'column 1', 'name', 'age'"


def test_a_template_has_escapes_and_fills_in_nothing_twice():
    assert prompts("a.b,c\n{c},x\n", r'{{"k": {a.b}}}\n{ c }') == ['{"k": {c}}\nx']


def test_a_row_whose_named_cells_are_empty_gets_no_prompt():
    assert prompts("id,note\n1, \n2,x\n", "Say {note}") == [None, "Say x"]


def test_a_template_takes_json_keys_and_plain_lines_too():
    rows = '{"id": 1, "text": "a", "seed": [1]}\n{"id": 2, "text": "b"}'
    assert prompts(rows, "{text}{seed}", "in.jsonl") == ["a[1]", "b"]
    assert prompts("a, b\nc\n", "Say {prompt}", "in.txt") == ["Say a, b", "Say c"]
    assert prompts("x\ty\n1\t2\n", "{y}", "<stdin>") == ["2"]


def test_a_legacy_encoding_is_named_and_then_read():
    data = saved().encode("cp1252")
    with pytest.raises(GramdecError, match=r"in\.csv:2:7: .*--encoding"):
        read(data)
    assert prompts(data, encoding="cp1252") == PROMPTS


@pytest.mark.parametrize(
    ("text", "template", "message"),
    [
        (
            saved(),
            "{Subjct}",
            "in.csv:1: .*'Order', 'Subject', 'Body Text'; did you mean 'Subject'",
        ),
        ("Title\n" + saved(separator=";"), "{Nope}", "in.csv:2: .*are 'Order', 'Subject'"),
        (saved(), '{"a": 1} {Order}', "write {{ and }} for braces"),
        (saved(), "Subject", "names no column"),
        ("note,NOTE\na,b\n", "{Note}", "could be any of the columns 'note', 'NOTE'"),
        ("note,note\na,b\n", "{note}", "in.csv:1: .*named 'note'"),
        ("a,b\n1,2\n3,rain, heavy\n", "{b}", "in.csv:3: this row has 3 cells"),
        ('a,b\n1,"open\n2,x\n', "{b}", "in.csv:2: a cell in double quotes never ends"),
        ('a,b\n1,2\n3,"Hi" she said\n', "{b}", "in.csv:3: .* goes on after its end"),
        ("007,rain\n008,sun\n", None, "in.csv:1: this does not look like a header"),
        ("a,b\nc,d\ne,f,g\nh,i,j\n", None, "in.csv:3: this row has 3 cells"),
        ("a,b\n1,2\nb,a\n3,4\n", "{a}", "in.csv:3: .*its columns differ"),
        ("a,b\n1,2\n\na,b,c\n3,4,5\n", "{a}", "in.csv:1: .*its columns differ"),
        ("Cats\n\nName\nTom\n", None, "in.csv:1: .*may be a title"),
        ("a,b\n1,\0\n", "{a}", "in.csv:2:3: a NUL character"),
        ("a,b\n", "{a}", "holds no prompts"),
        ("\n \n", "{a}", "holds no rows"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, template, message):
    with pytest.raises(GramdecError, match=message):
        read(text, template)


def test_a_folder_has_a_row_for_each_file(tmp_path):
    (tmp_path / "more").mkdir()
    files = {"10.txt": b"ten\r\n", "2.txt": "two".encode("utf-16"), "more/a.md": b"a", "e.txt": b""}
    for name, data in (files | {".DS_Store": b"\0", "x.pdf": b"%PDF\xff", "o.csv": b"o"}).items():
        (tmp_path / name).write_bytes(data)
    rows = read_folder(tmp_path, None, None, tmp_path / "o.csv")["rows"]
    assert {row["cells"]["file"]: row["fields"].get("prompt") for row in rows} == {
        "2.txt": "two",
        "10.txt": "ten",
        "e.txt": None,
        "more/a.md": "a",
        "x.pdf": None,
    }
    assert [row["place"] for row in rows[:2]] == ["2.txt", "10.txt"]
    assert "not UTF-8" in rows[-1]["problem"]
    with pytest.raises(GramdecError, match="is an input"):
        read_folder(tmp_path, None, None, tmp_path / "2.txt")

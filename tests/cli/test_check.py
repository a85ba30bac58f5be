import pytest


def test_without_a_text_it_says_that_none_was_checked(cli):
    done = cli("check", "-g", "json.ebnf", stdin=b"junk\n")
    assert done.returncode == 0
    assert done.stdout.startswith("read as EBNF: the grammar is sound, but no text was checked")


def test_warnings_leave_the_exit_code_alone(cli, tmp_path):
    (tmp_path / "g").write_text('root ::= e ws\ne ::= e e | "a"\nws ::= " "*\nspare ::= "b"')
    done = cli("check", "-g", "g", "--text", "aa ")
    assert (done.returncode, done.stdout) == (0, "<text>: ok\n")
    assert [" ".join(line.split()[:6]) for line in done.stderr.splitlines()] == [
        "warning: g:2:1: rule 'e' is ambiguous:",
        "warning: g:3:1: rule 'ws' allows unbounded",
        "warning: g:4:1: rule 'spare' is never",
        "read as GBNF: the grammar has",
    ]


def test_every_error_is_listed(cli, tmp_path):
    (tmp_path / "g").write_text("root ::= one two\nother ::= (")
    done = cli("check", "-g", "g", "--text", "a")
    assert (done.returncode, done.stdout, done.stderr.count("error: g:")) == (2, "", 3)
    assert done.stderr.endswith("read as GBNF: 3 errors\n")


def test_texts_are_taken_as_they_are(cli):
    done = cli("check", "-g", "yes-no", "--text", "yes", "--text", "no\n", "--text", "")
    heads = [line for line in done.stdout.splitlines() if line.startswith("<")]
    assert done.returncode == 1
    assert heads == [
        "<text 1>: ok",
        r"<text 2>:1:3: unexpected '\n'",
        "<text 3>:1:1: the text ends too early",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_examples(cli, tmp_path, encoding):
    rows = '{"text": "yes", "valid": true}\r\n\r\n{"text": "é", "valid": false}\r\n'
    (tmp_path / "e").write_bytes(rows.encode(encoding))
    done = cli("check", "-g", "yes-no", "--examples", "e")
    assert (done.returncode, done.stdout) == (0, "e: 2 of 2 examples passed\n")

    rows += '{"text": "no", "valid": false}\n{"text": "nope", "valid": true}'
    (tmp_path / "e").write_bytes(rows.encode(encoding))
    done = cli("check", "-g", "yes-no", "--examples", "e")
    lines = done.stdout.splitlines()
    assert done.returncode == 1 and lines[-1] == "e: 2 of 4 examples passed"
    assert lines[:3] == [
        'e:4: "no" should be refused, but is valid',
        "e:5: this should be valid, but is refused",
        "<text>:1:3: unexpected 'p'",
    ]


def test_an_empty_examples_file_is_no_pass(cli, tmp_path):
    (tmp_path / "e").write_text("\n")
    assert "no text was checked" in cli("check", "-g", "yes-no", "--examples", "e").stdout
    assert cli("check", "-g", "yes-no", "--examples", "missing").returncode == 2


def test_tree(cli, tmp_path):
    (tmp_path / "g").write_text('root ::= "(" root ")" | item\nitem ::= [^()]')
    done = cli("check", "-g", "g", "--tree", "--text", "(\x1b)")
    assert done.stdout == '<text>: ok\nroot\n  "("\n  root\n    item "\\x1b"\n  ")"\n'
    done = cli("check", "-g", "g", "--tree", "--text", "(" * 2000 + "x" + ")" * 2000)
    assert '[2001] item "x"' in done.stdout


def test_an_argument_is_utf8_in_any_locale(cli):
    undecoded = "é".encode().decode("ascii", "surrogateescape")
    assert cli("check", "--regex", "é", "--text", undecoded).stdout == "<text>: ok\n"


def test_accents_that_only_look_alike_are_named_as_the_cause(cli):
    done = cli("check", "--regex", "\u00e9", "--text", "e\u0301")
    assert done.returncode == 1 and done.stdout.endswith("as in Unicode's NFC\n")

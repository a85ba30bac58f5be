import re

import pytest

from gramdec import Grammar


@pytest.mark.parametrize(
    ("source", "accepted", "rejected"),
    [
        ('root = "a" [ "b" ] { "c" } .', ["a", "abcc"], ["", "abb", "a b"]),
        ('root = { "a" } | "b" .', ["", "aa", "b"], ["ab"]),
        ('root = "[a-z]" .', ["[a-z]"], ["b"]),
        ('root = "a" … "c" "0" ... "2" \'x\' .. \'z\' .', ["b1y"], ["d1y"]),
        (r'root = "\xc3\xa9\u00e9\101\t" `\n"` .', ['ééA\t\\n"'], []),
        (r'root = "\xc3" "\x80" … "\xbf" .', ["é"], ["Ã©"]),
        ('(* iso *) root = "a", tail; tail = ; // end', ["a"], [""]),
        ('/* c */ root = "a"? "b"* "c"+ "d"{2,3} .', ["cdd", "abbcddd"], ["cd", "cdddd"]),
        ('digit = "1" . number = digit digit .', ["11"], ["1"]),
        ('other = "o" start . start = "s" .', ["s"], ["os"]),
        ('a = "x" b . b = "y" [ a ] .', ["xy", "xyxy"], ["y"]),
        ('root = a-b\na-b = "no stops"', ["no stops"], [""]),
        ('root ::= "ab"{2} [^a-y]', ["ababz", "abab\n"], ["abbz", "ababa"]),
        ('root ::= . "a"{,2}+ | ', ["", "\naaaaa"], ["ab"]),
        (r'root ::= "\xe9\u00e9\U0001F600" [\[\]\-] [a-]', ["éé😀]-"], ["éé😀\\-"]),
        ('# c\nroot ::= a_b # d\n  | "#"\na_b ::= [#]"x"', ["#", "#x"], ["x"]),
        ('["yes", "no", ""]', ["yes", ""], ["y"]),
        (r"\d+-\w", ["12-é", "٣-a"], ["12-"]),
    ],
)
def test_the_dialect_is_told_from_the_content(source, accepted, rejected):
    grammar = Grammar.from_text(source)
    assert all(map(grammar.accepts, accepted))
    assert not any(map(grammar.accepts, rejected))


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(?i)straße|k", r"(?s).a", r".a", r"(?a)\w+", r"[^\W\d]\s?", r"^a$|^b\Z", r"a{2,}?b??"),
        *(r"(?x) a \  b  # c", r"(?i:[^a])b", r"(?P<x>a|)+", r"[]a]+", r"\N{DEGREE SIGN}|\101"),
    ],
)
def test_a_regex_means_what_python_says(pattern):
    grammar = Grammar.from_regex(pattern)
    texts = ["", "a", "b", "A", "aa", "aab", "Ab", "bb", "\na", "é", "é ", "1", "a b", "]a", "°"]
    for text in [*texts, "STRAßE", "\u212a"]:
        assert grammar.accepts(text) == bool(re.fullmatch(pattern, text)), text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("g.ebnf", '# é\nroot ::= "é"\n  "x"\n'),
        ("g.txt", '// é\nroot = "é"\n  "x" .\n'),
        ("g", "\néx\n  \n"),
    ],
)
def test_files_read_the_same_however_they_were_saved(tmp_path, encoding, name, source):
    (tmp_path / name).write_bytes(source.replace("\n", "\r\n").encode(encoding))
    assert Grammar.load(tmp_path / name).sample() == "éx"


def test_the_start_rule_can_be_chosen():
    with pytest.warns(UserWarning, match="'root' is never used"):
        assert Grammar.from_text('root = x x . x = "x" .', start="x").sample() == "x"


def test_choices_may_be_prefixes_of_each_other():
    grammar = Grammar.from_choices(["up", "upper", "a.b"])
    assert list(filter(grammar.accepts, ["up", "upp", "upper", "axb", "a.b"])) == [
        "up",
        "upper",
        "a.b",
    ]

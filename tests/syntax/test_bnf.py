"""XGrammar's GBNF, W3C's EBNF and ABNF, and how they are told from their look-alikes."""

import ipaddress

import pytest

from gramdec import Grammar, GrammarError, GrammarWarning, UnsupportedError
from tests.lark.helpers import assert_language

DISPATCH = 'a ::= "1"\nroot ::= TagDispatch(\n  ("<a>", a),\n  {}\n)'
GBNF = [
    (r'root ::= [^] ( ) "\e\?\/\'"', ["\n\x1b?/'"], ["\x1b?/'"]),
    (r'root ::= [] | [\^\$\*\|\-] "\a\b\v"', ["|\a\b\v", "-\a\b\v"], ["", "\\\a\b\v"]),
    ('root ::= (("a" root_1)) (=("b"))\nroot_1 ::= ("" | ([a-z] root_1))', ["a", "abc"], [""]),
    ('root ::= x{2, 3} y{ 1 , -1 }\nx ::= "x"\ny ::= "y"', ["xxy", "xxxyy"], ["xy", "xx"]),
    ('root ::= a.b a.a\na.b ::= "x"\na ::= "y"', ["xy?y"], ["xyy"]),
    ('root ::= h "!"\nh[lazy] ::= [a-z]* "z"', ["az!"], ["azz!"]),
    (r'root ::= Regex("^\\d+.$")', ["12\n"], ["٣a"]),
    (DISPATCH.format("excludes=()"), ["", "x<a>1y<a>1", "<a"], ["<a>", "<a>2"]),
    (DISPATCH.format("loop_after_dispatch=false"), ["x<a>1", "x"], ["<a>1y"]),
    (DISPATCH.format('excludes=("</e>",)'), ["</e<a>1"], ["</e>", "<a>1</e>"]),
    (DISPATCH.format("stop_eos=true, stop_str=()"), ["<a>1."], ["<a>"]),
    ("root ::= <think> !</think>* </think> [0-9]", ["<think>a b</think>1"], ["<think>1"]),
]
W3C = [
    ("[1] doc ::= C+ /* c */ [ WFC: No < ]\n[2a] C ::= #x9 | [#x41-Z] // d", ["\tAZ"], ["a", ""]),
    ("c ::= '<' ((C - '-') | '-' (C - '-'))* '->'\nC ::= [#x20-#x7e]", ["<a-b->"], ["<a--b->"]),
    ("d ::= [^<&]* - ([^<&]* ']]>' [^<&]*)", ["a]]", ""], ["a]]>b", "<"]),
    ("p ::= [-'()#@] '\"' \"'\" '\\' [nr]", ["#\"'\\n"], ["#\"'\n"]),
    ("p ::= 'a' [a-c] - 'b' - 'c' | #x1F600", ["aa", "😀"], ["ab", "ac"]),
    ("p ::= w - (('X' | 'x') 'ml') w-2?\nw ::= [a-zX]+\nw-2 ::= '!'", ["xm", "xmls!"], ["Xml"]),
]
ABNF = [
    ('a = "x" / "y"\r\n    / "z" ; more\r\n', ["Z", "x"], ["xy"]),
    ('a = 3*5"ab" 0<prose> *1b\nb = %b1100001 / %d98.99', ["ababABbc"], ["abab", "abababBC"]),
    ('a = %i"x" %S"Y" %X41 "-"', ["XYA-", "xYA-"], ["XyA-", "XYa-"]),
    ("   a = B\n   b = 2digit hexdig\n", ["12f", "12F"], ["1f", "12g"]),
    ('a = 1*DIGIT\nDIGIT = "x"', ["X"], ["1"]),
    ('a = 1*ALPHA\nALPHA =/ "_"', ["a_"], ["1"]),
    ('a = "\\" "" DQUOTE CRLF %x80-10FFFF', ['\\"\r\né'], ['\\"\né']),
    ('a = "k" / %x31 %x32', ["K", "12"], ["\u212a", "k2"]),
    ('greeting = "hi" SP name\nname = 1*ALPHA', ["HI Ann"], ["hi "]),
]
SAMPLES = {"gbnf": GBNF, "ebnf": W3C, "abnf": ABNF}


@pytest.mark.parametrize(
    ("format", "text", "accept", "reject"),
    [(format, *row) for format, rows in SAMPLES.items() for row in rows],
)
def test_the_language(format, text, accept, reject):
    grammar = Grammar.from_text(text, format=format)
    assert_language(grammar, accept, reject)
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(5))
    try:
        assert Grammar.from_text(text).format == format
    except GrammarError as error:
        assert "two dialects" in error.message and format == "abnf"


def test_abnf_addresses_are_pythons():
    grammar = Grammar.from_text("""
address = octet 3("." octet)
octet   = DIGIT / %x31-39 DIGIT / "1" 2DIGIT
octet   =/ "2" %x30-34 DIGIT / "25" %x30-35
""")
    for last in [*map(str, range(300)), "01", ""]:
        try:
            is_valid = bool(ipaddress.IPv4Address(f"1.2.3.{last}"))
        except ValueError:
            is_valid = False
        assert grammar.accepts(f"1.2.3.{last}") == is_valid, last


@pytest.mark.filterwarnings("ignore::gramdec.GrammarWarning")
@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ('root ::= "a" #x20 "b"', {"gbnf": "a", "ebnf": "a b"}),
        ('root ::= [#x41] "b"', {"gbnf": "#b", "ebnf": "Ab"}),
        ("root ::= 'a\\n'", {"ebnf": "a\\n"}),
        ('root = 2*"a"', {"ebnf": "aa", "abnf": "aaa"}),
        ('root = "a" *"b"', {"ebnf": "aab", "abnf": "abb"}),
    ],
)
def test_a_text_with_two_readings_asks_for_the_format(text, readings):
    with pytest.raises(GrammarError, match=r"^1:\d+: this reads in two dialects.*--format"):
        Grammar.from_text(text)
    for format, sentence in readings.items():
        assert Grammar.from_text(text, format=format).accepts(sentence)


def test_a_suffix_settles_what_the_content_leaves_open(tmp_path):
    for name in ("g.ebnf", "g.gbnf"):
        (tmp_path / name).write_text('root ::= "a" #x20 "b"')
    assert Grammar.load(tmp_path / "g.ebnf").sample() == "a b"
    with pytest.warns(GrammarWarning, match="#x20 is a character only in W3C"):
        assert Grammar.load(tmp_path / "g.gbnf").sample() == "a"
    (tmp_path / "g.abnf").write_text('root = "a"')
    assert Grammar.load(tmp_path / "g.abnf").accepts("A")
    assert not Grammar.from_text('root = "a"').accepts("A")


@pytest.mark.parametrize("name", ["t.lark", "t.gbnf", "t.ebnf", "t.abnf", "T.LARK"])
@pytest.mark.parametrize("text", ['start; "a" | "b"', "a+", "(?x) a"])
def test_a_file_named_for_rules_is_never_a_regex(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(GrammarError, match=r":1:\d+: "):
        Grammar.load(tmp_path / name)


@pytest.mark.parametrize(
    ("format", "text", "words"),
    [
        ("abnf", "a = <any prose>", "1:5: the prose <any prose>"),
        ("abnf", "a = 1#DIGIT", "1:5: HTTP's list operator #"),
        (None, "root = ? any character ? ;", "1:8: a special sequence"),
        (None, '<p> ::= "a" <q>\n<q> ::= "b"', "1:1: BNF's <p>"),
        (None, "<p> ::= 'a'", "1:1: BNF's <"),
        (None, "p ::= 'a' { 'b' }", "1:11: ISO's repetition"),
        (None, "p ::= 'a' [http://example.org/#q]", "1:11: a reference to another specification"),
        (None, "p ::= ('a' p? 'b') - 'ab'", "1:1: .*must be regular"),
        (None, 'root[max_tokens=3] ::= "a"', "the attribute 'max_tokens'"),
        (None, DISPATCH.format('stop_str=("x",)'), "2:10: .*stop_str"),
    ],
)
def test_the_unsupported_is_refused_by_name(format, text, words):
    with pytest.raises(UnsupportedError, match=words):
        Grammar.from_text(text, format=format)

"""What one terminal matches, and where it may end."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gramdec import Grammar, GrammarError, UnsupportedError
from tests.lark.helpers import assert_language, assert_masks_equal_checks, lark, vocabulary_from

TEXTS = ["".join(t) for n in range(1, 5) for t in itertools.product("ab-", repeat=n)]
ATOMS = ["a", "b", "-", "[ab]", ".", r"\b", r"\B", "$", "^", "(?<=a)", "(?<![ab])"]
FORMS = ["{}{}", "(?:{}|{})", "(?:{})*{}", "(?:{})*?{}", "(?:{})+?{}", "(?:{})??{}", "(?={}){}"]
FORMS += ["{}(?!{})", "(?:{}){{1,2}}{}"]
regexes = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(regexes)
def test_a_terminal_matches_what_python_matches_first(pattern):
    pattern = f"[ab-]{pattern}"
    expected = [t for t in TEXTS if (m := re.match(pattern, t)) and m.end() == len(t)]
    try:
        grammar = lark(f"start: /{pattern}/")
    except GrammarError as error:
        assert "no sentence" in str(error) and expected == []
    else:
        assert [text for text in TEXTS if grammar.accepts(text)] == expected


@settings(max_examples=150, deadline=None, derandomize=True)
@given(regexes)
def test_a_regex_with_lookarounds_matches_what_python_matches_whole(pattern):
    expected = [text for text in TEXTS if re.fullmatch(pattern, text)]
    try:
        grammar = Grammar.from_regex(pattern)
    except GrammarError as error:
        assert "matches no text" in str(error) and expected == []
    else:
        assert [text for text in TEXTS if grammar.accepts(text)] == expected


def test_a_lookahead_refuses_a_prefix_as_soon_as_it_is_doomed():
    grammar = Grammar.from_regex(r"(?=.*\d)(?=.*[A-Z])\w{4}")
    assert [grammar.check(t).status for t in ("ab", "abc", "abC1")] == [
        "prefix",
        "rejected",
        "complete",
    ]
    assert_masks_equal_checks(grammar, "aéC1", vocabulary_from(["aéC1abc1D"], size=30))


def test_a_terminal_may_count_far():
    grammar = lark('start: A+ "if"\nA: /(?!.*__)[a-z_]{2,30000}(?<!_)/\n%ignore " "')
    assert_language(grammar, ["ab c_d if", "a" * 50 + " if"], ["a if", "ab a__b if", "a_ if"])
    assert_masks_equal_checks(grammar, "ab c_d if", vocabulary_from(["ab c_d__x if"], size=30))


WS = '\n%ignore " "'
CASES = {
    "lazy": (r"start: /<.*?>/+", ["<a><b>", "<>"], ["<a>b>"]),
    "escaped string": (
        "start: ESCAPED_STRING\n%import common.ESCAPED_STRING",
        [r'"a\"b"', r'"a\\"'],
        [r'"a\"', '"a"b"', r'"a\\"b"'],
    ),
    "flags": (r'start: "ask"i /a.é/is', ["AsKa\nÉ"], ["aſka\né"]),
    "every split without ignored whitespace": (r'start: /.+/ "]]"', ["a]]b]]"], ["]]"]),
    "no split inside a word": ('start: "int" N\nN: /[a-z]+/' + WS, ["int x"], ["intx"]),
    "an unexpected rival counts only in a word": (
        'start: "<" "<" N ">" ">" | N ">>" N\nN: /[a-z]+/' + WS,
        ["<<a>>", "a>>b"],
        ["a> >b"],
    ),
    "an expected rival is longer": ('start: "-" "-" "a" | "--" "b"' + WS, ["- -a", "--b"], ["--a"]),
    "a rival that fails later": (
        'start: (I | F) (".." I | "else")?\nI: /\\d+/\nF: /\\d+(\\.\\d+|e\\d)/' + WS,
        ["1..2", "1.5..2", "1else", "1e5else"],
        ["1.2.3"],
    ),
    "a keyword is no name where it is expected": (
        'start: "if" N | N "=" N\nN: /[a-z]+/' + WS,
        ["if if", "iff = if", "i = x"],
        ["if = x"],
    ),
    "priority keeps a name": ('start: "if" N | N "="\nN.2: /[a-z]+/' + WS, ["if =", "if a"], []),
    "priority makes keywords": (
        'start: K N | N "="\nK.2: "if" | "do"\nN: /[a-z]+/' + WS,
        ["do a"],
        ["do ="],
    ),
    "a line comment runs to its newline": (
        'start: "a" "b"\n%ignore /#.*/\n%ignore /\\s/',
        ["a#x\nb#", " a b "],
        ["a#xb"],
    ),
    "ignored and meaningful": (
        'start: ("a" NL)+\nNL: /\\n/\n%ignore /[ \\n]/',
        ["a\n\n a \n"],
        ["a a\n"],
    ),
    "lookahead past the end": (
        r'start: (/f(?=\()/ | /g(?!\()/) "()"?' + WS,
        ["f()", "g", "g ()"],
        ["f", "f ()", "g()"],
    ),
    "lookbehind before the start": (
        r"start: /[a1+]/? /(?<![a-z])-\d/ | /[1+]/ /\bif\b/",
        ["-1", "1-1", "+if"],
        ["a-1", "1if"],
    ),
    "line anchors": (r'start: (/^#/m | "a" | "\n")+', ["#a\n#"], ["a#", "##"]),
    "a terminal that can be empty": ('start: "a" /b*/ "c"' + WS, ["ac", "a bb c"], ["ab bc"]),
    "two names for one pattern": (
        'start: "(" A ")" | "(" B "]"\nA: /\\w+/\nB: /\\w+/' + WS,
        ["(é)", "(é]"],
        ["(a b)"],
    ),
    "overlapping terminals expect apart": (
        'start: A "*" "*" "a" | B "**" "b"\nA: /[xy]/\nB: /[xz]/' + WS,
        ["x**a", "x**b"],
        ["z**a"],
    ),
}


@pytest.mark.parametrize(("source", "accept", "reject"), CASES.values(), ids=CASES)
def test_language_and_masks(source, accept, reject):
    grammar = lark(source)
    assert_language(grammar, accept, reject)
    vocabulary = vocabulary_from(accept + reject, size=60)
    for text in accept:
        assert_masks_equal_checks(grammar, text, vocabulary)
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(5))


ARITHMETIC = r"""
start: sum
sum: sum "+" term | term
term: term ("*" | "/") /[0-9]+/ | /[0-9]+/
%ignore /\/\*.*?\*\//s
"""


def test_a_partial_comment_stays_alive_under_every_split():
    grammar, text = lark(ARITHMETIC), b"/**/1+1"
    slices = {text[a:b] for a, b in itertools.combinations(range(len(text) + 1), 2)}
    vocabulary = vocabulary_from([], extra=slices, size=0)
    token_of = {vocabulary[token]: token for token in range(len(vocabulary))}
    for size in range(len(text)):
        for cuts in itertools.combinations(range(1, len(text)), size):
            matcher = grammar.matcher(vocabulary)
            for a, b in itertools.pairwise([0, *cuts, len(text)]):
                assert matcher.advance(token_of[text[a:b]])
            assert matcher.is_complete
    assert_masks_equal_checks(grammar, text.decode(), vocabulary)
    assert grammar.check("/**").status == "prefix"
    assert not grammar.accepts("/*a*/b*/1")


@pytest.mark.parametrize(
    "ignore", ['" "', "/[ \\n]+/", "/[ ,]/", "/\\s+|#.*/", '" "\n%ignore /\\n+/']
)
def test_runs_of_ignored_whitespace_are_bounded(ignore):
    grammar = lark(f'start: "a" "b"\n%ignore {ignore}')
    assert grammar.accepts(" " * 512 + "a" + " " * 512 + "b" + " " * 512)
    assert grammar.check("a" + " " * 600).offset == 513
    assert grammar.check("a" + " \n" * 300).status == "rejected"
    vocabulary = vocabulary_from([" a b"], extra=[b" " * 40, b" " * 40 + b"b"], size=5)
    assert_masks_equal_checks(grammar, "a" + " " * 511 + "b", vocabulary, every=32)


def test_a_line_comment_does_not_begin_where_it_could_never_end():
    grammar = lark('start: ("a" "=" "b" "\\n")+\n%ignore /#.*/' + WS)
    assert grammar.accepts("a = b # fine\n# also")
    assert grammar.check("a = #").status == "rejected"


def test_samples_hold_little_that_could_be_taken_for_a_comment():
    grammar = lark('start: (DOC | "a" | "b")+\nDOC: /<<\\w*>/\n%ignore /<.*?>/' + WS)
    text = "".join(grammar.sample(seed) for seed in range(50))
    assert 0 < text.count(">") < text.count("a") / 10


def test_overlapping_terminals_do_not_double_the_parses_at_every_level():
    grammar = lark('start: A "(" start ")" | B "(" start ")" | "1"\nA: /[fg]/\nB: /[fh]/' + WS)
    assert grammar.accepts("f(" * 40 + "1" + ")" * 40)


def test_a_token_may_hold_hundreds_of_terminals():
    grammar = lark('start: "-" start | "(" start ")" | "1"' + WS)
    extra = [b"-" * 600, b"(" * 600 + b"1", b"-" * 600 + b")", b"-" * 50 + b"1)"]
    assert_masks_equal_checks(grammar, "(1)", vocabulary_from([], extra=extra, size=0))


@pytest.mark.parametrize(
    ("terminal", "message", "column"),
    [
        (r'"x" /(a)\1/', "a backreference cannot be enforced", 12),
        (r"/a(?>b)/", "an atomic group cannot be enforced", 6),
        (r"/(?<=ab)c/", "a lookbehind that sees over one character before the terminal", 1),
        (r"/(?=a)/", "a lookaround that reads no text", 1),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(terminal, message, column):
    with pytest.raises(UnsupportedError, match=message) as caught:
        lark(f"start: A\nA: {terminal}")
    assert (caught.value.line, caught.value.column) == (2, column)

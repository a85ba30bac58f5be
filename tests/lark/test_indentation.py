import random

import lark as lark_package
import pytest
from lark.indenter import PythonIndenter

from gramdec import GrammarError, UnsupportedError
from tests.lark.helpers import assert_language, assert_masks_equal_checks, lark, vocabulary_from

DECLARE = "\n%declare _INDENT _DEDENT\n_NEWLINE: /(\\n[\\t ]*)+/\n"
OUTLINE = r"""
start: _NEWLINE? node+
node: value _NEWLINE [_INDENT node+ _DEDENT] | "!" _NEWLINE _INDENT node~2..3 _DEDENT
value: /[a-z]/ | "(" value* ")"
_NEWLINE: (/\n[\t ]*/ | COMMENT)+
COMMENT: /#[^\n]*/
%declare _INDENT _DEDENT
%ignore /[\t ]+/
%ignore COMMENT
"""


def test_random_outlines_are_judged_as_larks_indenter_does():
    grammar = lark(OUTLINE)
    oracle = lark_package.Lark(OUTLINE, parser="lalr", postlex=PythonIndenter())
    indents = ["", "", " ", "  ", "  ", "    ", "\t", " " * 8]
    lines = ["a", "a", "b #c", "!", "(a\n b)", "( #c\n\n)", "", "#c"]
    chance, accepted = random.Random(0), 0
    for _ in range(1500):
        body = (chance.choice(indents) + chance.choice(lines) for _ in range(chance.randint(0, 5)))
        text = "\n".join(["a", *body]) + "\n"
        try:
            expected = bool(oracle.parse(text))
        except lark_package.LarkError:
            expected = False
        assert grammar.accepts(text) == expected, text
        accepted += expected
    assert 300 < accepted < 1200


def test_masks_equal_checks():
    text = "a\n  !\n   b #c\n\n   (a\nb)\n  \t#d\n  c\n\td\n        e\nf\n"
    assert_masks_equal_checks(lark(OUTLINE), text, vocabulary_from([text], size=150))


def test_the_first_line_is_indented_only_if_it_is_blank():
    assert_language(lark(OUTLINE), ["  \na\n", " # note\na\n"], [" a\n"])


def test_a_terminal_does_not_swallow_wrong_indentation():
    grammar = lark('start: (/[^\\n:]+/ _NEWLINE | ":" _NEWLINE _INDENT start _DEDENT)+' + DECLARE)
    assert_language(grammar, ["a b\n:\n  c d\ne\n"], ["a\n b\n", ":\n a\n  b\n", ":\n  a\n b\n"])


def test_the_end_of_the_text_closes_blocks():
    grammar = lark('start: "a" (_NEWLINE _INDENT start _DEDENT)? "b"?' + DECLARE)
    assert_language(grammar, ["a\n a\n  a"], ["a\n a\n  abb"])


def test_blank_lines_and_columns_are_bounded():
    grammar = lark(OUTLINE)
    assert_language(grammar, ["a" + "\n" * 500, "a\n" + " " * 512 + "b\n"], [])
    assert grammar.check("a" + "\n" * 600).status == "rejected"
    assert grammar.check("a\n" + " " * 600).status == "rejected"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('start: "a" _NEWLINE _INDENT b\nb: "b" _NEWLINE _DEDENT' + DECLARE, "not in one sequence"),
        ('start: "(" b _NEWLINE _INDENT "a" _DEDENT\nb: ")"' + DECLARE, "does not pair"),
        ('start: "a" "\\n" _INDENT "b" _DEDENT' + DECLARE, "called _NEWLINE or _NL"),
        (
            'start: _NL _INDENT "b" _DEDENT\n_NL: /\\n/\n%declare _INDENT _DEDENT',
            "must match a line break and any indentation",
        ),
    ],
)
def test_layouts_that_cannot_be_enforced_are_refused(source, message):
    with pytest.raises(UnsupportedError, match=message):
        lark(source)


def test_an_indent_must_follow_a_newline():
    with pytest.raises(GrammarError, match="must follow a newline"):
        lark('start: "a" _INDENT "b" _NEWLINE _DEDENT' + DECLARE)

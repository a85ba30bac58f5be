import functools
import warnings

import lark
import pytest
from hypothesis import given, settings
from lark.indenter import PythonIndenter

from gramdec import GramdecError, Grammar, GrammarError
from gramdec.bundled import bundled_grammars
from gramdec.fuel import Fuel
from tests.support import reference


def shape(node):
    if isinstance(node, lark.Tree):
        return (str(node.data), *map(shape, node.children))
    return node and str(node)


def places(tree):
    tokens = tree.scan_values(lambda value: isinstance(value, lark.Token))
    return [(t.start_pos, t.end_pos, t.line, t.column) for t in tokens]


SHAPED = r"""
?start: statement+
statement: "let" NAME [":" type] "=" sum ";"   -> assign
         | "print" _list{sum} ";"
         | "do" [NAME "," NAME] flag~2 /!+/ ";"
?sum: product | sum _PLUS product -> add
?product: atom | product STAR atom
?atom: INT | NAME | "(" sum ")" | "-" atom -> negate
!flag: "+" | "off"
type: "int" | "[" type "]"
_list{item}: item | _list{item} "," item
_PLUS: "+"
STAR: "*"
NAME: /[é-ü]+/
%import common (INT, WS, CPP_COMMENT)
%ignore WS
%ignore CPP_COMMENT
"""


def test_a_lark_grammar_gives_lark_s_own_tree():
    grammar, oracle = Grammar.from_text(SHAPED), lark.Lark(SHAPED, parser="lalr")
    by_hand = ["// é\nlet é: [int] = -(1+2)*3;\nprint 1, 2, 3; do +off!!; // end", "print 12;"]
    for text in [*by_hand, *map(grammar.sample, range(40))]:
        tree, due = grammar.parse(text), oracle.parse(text)
        assert tree == due
        assert places(tree) == places(due)


def test_indentation_is_read_as_lark_s_indenter_does():
    program = (
        "# top\nclass A(B):\n    def f(self, x=[1,\n  2]):\n        if x:  # why\n\n"
        "\t    return not x\n        else: pass\n    y = 'é'\n"
        "print(A)\nwhile 1:\n  for a in b:\n   a\n"
    )
    rules = "%import python (file_input, COMMENT, _NEWLINE, _INDENT, _DEDENT)\n"
    rules += "start: file_input\n%ignore /[\\t \\f]+/\n%ignore COMMENT\n"
    oracle = lark.Lark(rules, parser="lalr", postlex=PythonIndenter())
    assert Grammar.from_text(rules, format="lark").parse(program) == oracle.parse(program)


@pytest.mark.parametrize(
    ("rules", "text", "due"),
    [
        ('start: INT INT -> two | INT -> one\n%ignore " "', "12", ("one", "12")),
        ("start: INT INT -> two | INT -> one", "12", ("one", "12")),
        ('start: INT INT | "x"', "123", ("start", "12", "3")),
        ('start: NAME -> name | "if" -> word\n%ignore " "', "if", ("word",)),
        ('start: "int" NAME -> typed | NAME\n%ignore " "', "intx", ("start", "intx")),
        ('start: "-" "-" -> twice | "--" -> once\n%ignore " "', "--", ("once",)),
        ("start: a | b\na: INT\nb.2: INT", "1", ("start", ("b", "1"))),
        ('start: "a" /(?<=a)b/ /c*/', "ab", ("start", "b", "")),
    ],
)
def test_terminals_are_split_as_the_grammar_reads_them(rules, text, due):
    grammar = Grammar.from_text(f"{rules}\n%import common.INT\nNAME: /[a-z]+/", format="lark")
    assert shape(grammar.parse(text)) == due


def test_other_dialects_give_a_node_for_each_rule_with_its_place():
    text = "é+(2+\n34)"
    rules = 'root ::= term ("+" _gap term)*\nterm ::= [0-9é]+ | "(" root ")"\n_gap ::= "\\n"?'
    tree = Grammar.from_text(rules).parse(text)
    inner = ("root", ("term", "2"), "+", ("_gap", "\n"), ("term", "34"))
    assert shape(tree) == ("root", ("term", "é"), "+", ("_gap",), ("term", "(", inner, ")"))
    for node in tree.iter_subtrees():
        assert text[node.meta.start_pos : node.meta.end_pos] == "".join(node.scan_values(bool))
    last = next(node.meta for node in tree.find_data("term") if node.children == ["34"])
    assert (last.line, last.column, last.end_line, last.end_column) == (2, 1, 2, 3)


@pytest.mark.parametrize(
    ("rules", "text", "due"),
    [
        ('root ::= a b\na ::= "x"*\nb ::= "x"*', "xx", ("root", ("a", "xx"), ("b",))),
        ('root ::= a | b\na ::= "x"\nb ::= "x"', "x", ("root", ("a", "x"))),
        ('root ::= root "x" | root | ""', "xx", ("root", ("root", ("root",), "x"), "x")),
        ('root ::= a{2,3} "x"\na ::= "x"', "xxx", ("root", ("a", "x"), ("a", "x"), "x")),
        ('root ::= ("x"?){900000,}', "xx", ("root", "xx")),
        ('root ::= "a" b?\nb ::= "b" root', "aba", ("root", "a", ("b", "b", ("root", "a")))),
    ],
)
def test_earlier_options_and_longer_repetitions_win(rules, text, due):
    assert shape(Grammar.from_text(rules, format="gbnf").parse(text)) == due


@pytest.mark.filterwarnings("ignore::gramdec.GrammarWarning")
@settings(max_examples=60)
@given(reference.rule_sets)
def test_each_node_holds_a_sentence_of_its_rule(rules):
    grammar_of = functools.cache(lambda name: Grammar.from_text(reference.gbnf(rules), start=name))
    for text in reference.sentences(rules):
        tree = grammar_of("root").parse(text)
        assert "".join(tree.scan_values(bool)) == text
        for node in tree.iter_subtrees():
            assert grammar_of(node.data).accepts(text[node.meta.start_pos : node.meta.end_pos])


def test_lazy_rules_and_substrings_are_tokens():
    rules = 'start: t w\nt[lazy]: /(?s:.*)!/\nw: %regex {"substring_words": "a red car"}'
    tree = Grammar.from_text(rules, format="lark").parse("so!red car")
    assert shape(tree) == ("start", ("t", "so!"), ("w", "red car"))


def test_grammars_without_rules():
    assert shape(Grammar.from_regex("a+").parse("aa")) == ("regex", "aa")
    assert shape(Grammar.from_choices(["a", "b"]).parse("b")) == ("choice", "b")
    tree = Grammar.from_schema({}).parse('{"a\\"": [1e3, {}, true], "b": {"c": null}}')
    assert shape(tree) == (
        "object",
        ("pair", ("string", '"a\\""'), ("array", ("number", "1e3"), ("object",), ("true",))),
        ("pair", ("string", '"b"'), ("object", ("pair", ("string", '"c"'), ("null",)))),
    )
    assert (tree.children[1].meta.start_pos, tree.children[1].meta.end_pos) == (25, 41)


@pytest.mark.parametrize("outer", ['root ::= "é" part part "7"', 'root: "é" part part "7"'])
def test_an_embedded_grammar_gives_its_own_tree_in_place(outer):
    numbers = Grammar.from_text('start: INT "+" INT\n%import common.INT\n%ignore " "')
    for part, text, due in [
        (numbers, "é1 + 2 3+477", ("start", "3", "47")),
        (Grammar.from_schema({"type": "array"}), "é[][7]7", ("array", ("number", "7"))),
        (Grammar.from_regex(r"-\d+"), "é-1-777", "-77"),
        (Grammar.from_automaton(0, lambda n, _: n + 1, lambda n: n == 2), "éabcd7", "cd"),
    ]:
        tree = Grammar.from_text(outer, rules={"part": part}).parse(text)
        assert shape(list(tree.find_data("part"))[1]) == ("part", due)
        for token in tree.scan_values(bool):
            assert text[token.start_pos : token.end_pos] == token


def test_tokens_and_replaced_terminals():
    rules = 'start: <think> %json {"type": "integer"} NAME'
    grammar = Grammar.from_text(rules, format="lark", rules={"NAME": Grammar.from_regex("x+")})
    tree = grammar.parse("<think>12xx")
    assert list(tree.scan_values(bool)) == ["<think>", "12", "xx"]
    assert tree.children[-1] == lark.Token("NAME", "xx")
    tree = Grammar.from_text("root ::= a <end>\na ::= !<end>+", format="gbnf").parse("hi<end>")
    assert shape(tree) == ("root", ("a", "hi"), "<end>")


@pytest.mark.parametrize("name", sorted(bundled_grammars()))
def test_every_sentence_of_a_bundled_grammar_has_a_tree(name):
    with warnings.catch_warnings(action="ignore"):
        grammar = Grammar.load(name)
    for text in map(grammar.sample, range(4)):
        tree = grammar.parse(text)
        tokens = list(tree.scan_values(bool))
        assert all(text[token.start_pos : token.end_pos] == token for token in tokens)
        assert grammar.format == "lark" or "".join(tokens) == text


def test_a_text_that_is_no_sentence_is_refused_with_its_place():
    grammar = Grammar.from_text('root ::= "é\\n" "ab"')
    with pytest.raises(GrammarError, match=r'2:2: the text does not fit.*expected "b"'):
        grammar.parse("é\nax")
    with pytest.raises(GrammarError, match="2:1: the text ends too soon"):
        grammar.parse("é\n")
    with pytest.raises(GramdecError, match="as a string"):
        grammar.parse(None)


@pytest.mark.parametrize(
    ("rules", "opening", "closing"),
    [
        ('root ::= "(" root ")" | "x"', "(", ")"),
        ('root ::= "x" | "x," root', "x,", ""),
        ('root ::= "x" | root ",x"', "", ",x"),
        ('start: "x" | "(" start ")"\n%ignore " "', "( ", ")"),
    ],
)
def test_deep_trees_need_no_recursion_and_linear_work(rules, opening, closing):
    grammar, work = Grammar.from_text(rules), []
    for depth in (200, 2000):
        fuel = Fuel()
        before = fuel.left
        with fuel.burning():
            tree = grammar.parse(opening * depth + "x" + closing * depth)
        work.append(before - fuel.left)
        assert len(list(tree.iter_subtrees())) == depth + 1
    assert work[1] < 13 * work[0]

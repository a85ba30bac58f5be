"""Lark's directives, and what a wrong grammar is told."""

import warnings

import pytest

from gramdec import Grammar, GrammarError, LimitError, UnsupportedError
from gramdec.errors import GrammarWarning
from gramdec.formats import compile_source
from gramdec.grammar import automaton_of
from gramdec.syntax.source import Source
from tests.lark.helpers import assert_language, lark

FEATURES = {
    "extend": ('start: a A\na: "a"\nA: "x"\n%extend a: "b"\n%extend A: "y"', ["ax", "by"], ["ab"]),
    "override": ('start: INT\n%import common.INT\n%override INT: "7"', ["7"], ["1"]),
    "extend reaches imported terminals": (
        'start: INT\n%import common (INT, DIGIT)\n%extend DIGIT: "x"',
        ["1x"],
        ["y"],
    ),
    "import as": ("start: N\n%import common.SIGNED_INT -> N", ["-12"], ["-"]),
    "templates": (
        'start: twice{list, "a"} list{list{B}}\ntwice{f, x}: f{x} f{x}\n'
        'list{x}: "[" x* "]"\nB: "b"',
        ["[a][][[bb][]]"],
        ["[a][][b]"],
    ),
    "counts": ('start: "a"~2..3 B\nB: "b"~2', ["aabb", "aaabb"], ["abb", "aaaabb", "aab"]),
    "huge counts": ('start: ("a" | start)~3..1000000000', ["aaaa"], ["aa"]),
    "many optionals": ("start: " + '"a"? ["b"] ' * 40, ["", "ab" * 40], ["a" * 41]),
    "modifiers": ('?start.2: _a -> x\n  | "c".."e" -> y\n!_a: "a"  // note', ["a", "d"], ["b"]),
    "longest option first": ('start: A\nA: "a" | "ab"', ["a", "ab"], ["b"]),
    "the first rule starts": ('first: "a" second\nsecond: "b"', ["ab"], ["b"]),
    "indirect left recursion": (
        'start: a "x" | "y"\na: start "z"\n%ignore " "',
        ["y z x zx"],
        ["yz"],
    ),
}


@pytest.mark.parametrize(("source", "accept", "reject"), FEATURES.values(), ids=FEATURES)
def test_features(source, accept, reject):
    assert_language(lark(source), accept, reject)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parts").mkdir()
    files = {
        "main.lark": 'start: pair item\nitem: "!"\n%import .parts.pairs.pair\n%ignore " "\n',
        "parts/pairs.lark": 'pair: item "=" item\nitem: KEY\n%import .keys.KEY\n%ignore "#"\n',
        "parts/keys.lark": "KEY: WORD\n%import common.WORD\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_relative_imports_keep_their_own_names_and_not_their_ignores(folder):
    grammar = Grammar.load(folder / "main.lark")
    assert_language(grammar, ["a = b !"], ["! = ! !", "a#=b!"])
    assert grammar.check("a = b").stack == ("start", "pair", "item", "KEY")


def test_a_mistake_in_an_imported_file_points_into_it(folder):
    (folder / "parts/keys.lark").write_text("\nKEY: WROD\n%import common.WORD\n")
    with pytest.raises(GrammarError, match=r"keys\.lark:2:6: .*did you mean 'WORD'"):
        Grammar.load(folder / "main.lark")


def test_an_import_cycle_is_named(folder):
    (folder / "parts/keys.lark").write_text("%import .pairs.KEY\n")
    with pytest.raises(GrammarError, match=r"'pairs\.lark' imports itself"):
        Grammar.load(folder / "main.lark")


@pytest.mark.parametrize("module", [".keys", "keys", ".common"])
def test_without_files_only_larks_own_grammars_can_be_imported(folder, monkeypatch, module):
    monkeypatch.chdir(folder / "parts")
    compile_source(Source("start: INT\n%import common.INT"), read_files=False)
    with pytest.raises(UnsupportedError, match="%import cannot read files"):
        compile_source(Source(f"start: KEY\n%import {module}.KEY"), read_files=False)


@pytest.mark.parametrize(
    ("source", "message", "place"),
    [
        ('start: itme\nitem: "a"', "undefined rule 'itme'; did you mean 'item'?", (1, 8)),
        ("start: NUMBR\n%import common.NUMBER", "terminal 'NUMBR'; did you mean 'NUMBER'", (1, 8)),
        ("start: FOO\n%import common.FOO", "common.lark has no 'FOO'", (2, 16)),
        ('start: "a"\n%import nowhere.A', "cannot import 'nowhere'", (2, 9)),
        ('start: "a"\n%import common', "%import reads", (2, 9)),
        ('start: "a"\n%ignore WS', "undefined terminal 'WS'", (2, 9)),
        ('start: "a"\n%ignore start', "a terminal cannot use a rule", (2, 9)),
        ('start: ("a"', "this ( is never closed", (1, 8)),
        ('start: "a', 'this " is never closed', (1, 8)),
        ("start: 'a'", "straight double quotes", (1, 8)),
        (r'start: "\x4"', "bad escape", (1, 8)),
        ("start: A\nA: /a(/ | /b/", "bad regular expression", (2, 6)),
        ('start: "z".."a"', "a range goes from one character up", (1, 8)),
        ('start: "a"~3..2', "~3..2 is not a range", (1, 11)),
        ('start: "a"\nstart: "b"', "'start' is defined twice", (2, 1)),
        ('start: "a"\n%extend b: "b"', "cannot %extend 'b'", (2, 9)),
        ('start: A\nA: "a" A', "terminal A uses itself", (2, 1)),
        ('start: t{"a", "b"}\nt{x}: x', "'t' takes 1 template argument(s), not 2", (1, 8)),
        ("start: t\nt{x}: x", "'t' takes 1 template argument(s), not 0", (1, 8)),
        ("start: A\nA: t{B}\nB: /b/\nt{x}: x", "a terminal cannot use a rule", (2, 4)),
        ("start: A\n%declare A", "A is only declared", (1, 8)),
        ('A: "a"', "there is no rule", (1, 1)),
        (
            'start: sum\nsum: sum "+" term\nterm: term "*" sum',
            "no sentence, because these rules never end: start, sum, term",
            (1, 1),
        ),
    ],
)
def test_mistakes_have_a_place(source, message, place):
    with pytest.raises(GrammarError) as caught:
        lark(source)
    assert message in caught.value.message
    assert (caught.value.line, caught.value.column) == place
    assert caught.value.excerpt.endswith("^")


DOUBLING = "".join(f"\nT{n}: T{n + 1} T{n + 1}" for n in range(40)) + '\nT40: "a"'
EXCESSES = {
    "NESTING": "start: " + '("a" ' * 3000 + ")*" * 3000,
    "REPEAT_BOUND": 'start: "a"~' + "9" * 5000,
    "LARK_TEMPLATE_USES": 'start: t{"a"}\nt{x}: x | t{u{x}}\nu{x}: x x',
    "GRAMMAR_CHARACTERS": "start: T0" + DOUBLING,
    "PATTERN_STATES": "start: /(?=(aa)*$)a{1000001}/",
}


@pytest.mark.parametrize(("limit", "source"), EXCESSES.items(), ids=EXCESSES)
def test_excess_meets_a_named_limit(limit, source):
    with pytest.raises(LimitError, match=limit):
        lark(source)


def test_start_picks_a_rule():
    source = 'start: item item\nitem: "a"'
    with pytest.warns(GrammarWarning, match="1:1: rule 'start' is never used"):
        assert lark(source, start="item").accepts("a")
    with pytest.raises(GrammarError, match="did you mean 'item'"):
        lark(source, start="items")


def test_a_rule_that_never_ends_is_a_warning():
    with pytest.warns(GrammarWarning, match="2:1: rule 'loop' never ends"):
        lark('start: "a" | loop\nloop: "b" loop')


@pytest.mark.parametrize("name", ["python", "sql", "nishi"])
def test_bundled_grammars_load_without_warnings(name):
    with warnings.catch_warnings(action="error"):
        Grammar.load(name)


def test_stack_and_spans_use_the_users_names():
    source = 'start: list{WORD}+\n?list{x}: "[" (x ",")* ["]"]  // note\n%import common.WORD\n'
    grammar = lark(source)
    assert grammar.check("[ab").stack == ("start", "list", "WORD")
    assert {name: source[a:b] for name, (a, b) in automaton_of(grammar).spans.items()} == {
        "start": "start: list{WORD}+",
        "list": '?list{x}: "[" (x ",")* ["]"]',
        "WORD": "%import common.WORD",
    }


@pytest.mark.parametrize(
    ("statement", "accepted", "rejected"),
    [
        ("json.value -> part", '[1, "a"]', " 1"),
        ("json -> part", " 1", "a"),
        ("yes_no.start -> part", "no", "maybe"),
        ("sql.select -> part", "SELECT a FROM b", "SELECT 1;"),
        ("python.start -> part", "if a:\n  b\n", "if a:\nb\n"),
    ],
)
def test_a_bundled_grammar_is_imported_with_its_own_lexing(statement, accepted, rejected):
    grammar = lark(f'start: "<" part "$"\n%import {statement}')
    assert_language(grammar, [f"<{accepted}$"], [f"<{rejected}$", f" <{accepted}$"])


def test_a_bundled_terminal_can_be_part_of_another():
    grammar = lark('start: TAG\nTAG: "#" NAME\n%import sql.NAME')
    assert_language(grammar, ["#fromage"], ["#from"])

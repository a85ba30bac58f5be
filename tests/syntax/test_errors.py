import pytest

from gramdec import Grammar, GrammarError, GrammarWarning, LimitError, UnsupportedError


def error_of(source, **options):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_text(source, **options)
    return caught.value


def test_an_error_shows_file_line_column_and_caret(tmp_path):
    path = tmp_path / "g.gbnf"
    path.write_text('root ::= item\nitem ::= "a" vlaue\nvalue ::= "b"\n')
    with pytest.raises(GrammarError) as caught:
        Grammar.load(path)
    assert str(caught.value) == (
        f"{path}:2:14: undefined rule 'vlaue'; did you mean 'value'?\n"
        '  item ::= "a" vlaue\n'
        "               ^"
    )


@pytest.mark.parametrize(
    ("source", "place", "words"),
    [
        ('root ::= "a', (1, 10), "never closed"),
        ('root ::= ("a"\nx ::= "b"', (1, 10), "( is never closed"),
        ('root ::= "a")', (1, 13), "unexpected ')'"),
        ("root ::= [z-a]", (1, 11), "backwards"),
        (r'root ::= "a\q"', (1, 12), "not a valid escape"),
        (r'root ::= "\ud800"', (1, 11), "not a valid escape"),
        ('root ::= "a"{3,2}', (1, 13), "reversed"),
        ('root ::= "a"\nroot ::= "b"', (2, 1), "defined twice"),
        ("root = “a” .", (1, 8), "straight quotes"),
        ('root = "ab" … "c" .', (1, 8), "single characters"),
        ('root = "a" . "b"', (1, 14), "a rule reads"),
        ('root := "a" .', (1, 1), ""),
        ('root -> "a"\nmore -> "b"', (1, 1), "cannot tell"),
        ('["yes", "no",]', (1, 1), "JSON array of strings"),
        ("// nothing\n", (1, 1), "empty"),
        ("(a", (1, 1), "bad regular expression"),
    ],
)
def test_mistakes_are_placed_and_explained(source, place, words):
    error = error_of(source)
    assert error.line == place[0] and (not words or error.column == place[1])
    assert words in error.message


def test_a_grammar_without_a_sentence_names_the_rules():
    assert error_of('root ::= sum\nsum ::= sum "+" "1"').message.endswith("never end: root, sum")


def test_unused_and_endless_rules_warn():
    with pytest.warns(GrammarWarning) as caught:
        grammar = Grammar.from_text('root ::= "a" | "b" loop\nloop ::= loop\nspare ::= "c"')
    assert [str(warning.message) for warning in caught] == [
        "3:1: rule 'spare' is never used",
        "2:1: rule 'loop' never ends, so it matches nothing",
    ]
    assert grammar.check("b").status == "rejected"


@pytest.mark.parametrize(
    ("source", "feature"),
    [
        (r"(a)\1", "backreference"),
        ("a*+a", "possessive"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(source, feature):
    error = error_of(source)
    assert type(error) is UnsupportedError and feature in error.message


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("root ::= " + "(" * 5000 + '"a"' + ")" * 5000, "NESTING"),
        ('root ::= "a"' + "?" * 5000, "NESTING"),
        ("(" * 5000 + ")" * 5000, "NESTING"),
        ('root ::= "a"{' + "9" * 5000 + "}", "REPEAT_BOUND"),
        ("a{99999999999999}", "REPEAT_BOUND"),
        ('root ::= "' + "a" * 1_000_001 + '"', "GRAMMAR_CHARACTERS"),
    ],
    ids=lambda value: value[:14],
)
def test_input_past_a_limit_is_refused_by_its_name(source, limit):
    error = error_of(source)
    assert type(error) is LimitError and limit in error.message


def test_nesting_just_within_the_limit_works():
    grammar = Grammar.from_text("root ::= " + '("a" ' * 99 + "root" + ")?" * 99)
    assert grammar.accepts("a" * 150)


def test_messages_hold_no_terminal_escapes():
    assert "\x1b" not in str(error_of("root ::= \x1b[31m"))


def test_a_missing_file_suggests_a_bundled_grammar():
    with pytest.raises(GrammarError, match="did you mean 'json'"):
        Grammar.load("jsno.ebnf")


def test_a_file_that_is_not_unicode_says_where(tmp_path):
    (tmp_path / "g").write_bytes('root ::= x\nx ::= "é"'.encode("cp1252"))
    with pytest.raises(GrammarError, match="2:8: this is not UTF-8"):
        Grammar.load(tmp_path / "g")

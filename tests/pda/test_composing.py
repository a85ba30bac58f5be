"""Grammars inside grammars, references to tokens, and differences of rules."""

import gc
import random

import pytest

from gramdec import Grammar, GrammarError, LimitError, UnsupportedError, Vocabulary
from gramdec.cache import Cache
from gramdec.grammar import automaton_of
from gramdec.pda.automaton import Automaton, compile_tree
from gramdec.pda.excluding import ExcludingRule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.syntax import tree
from tests.support.tokens import allowed_tokens, legal_tokens, vocabulary_of

OUTER = {
    "gbnf": 'root ::= "<" part ("," part)? "7>"',
    "ebnf": 'root = "<" part [ "," part ] "7>" .',
    "lark": 'start: "<" part ("," part)? "7>"',
    "abnf": 'root = "<" part [ "," part ] "7>"\n',
}
SUM = 'start: INT ("+" INT)*\n%import common.INT\n%ignore " "'
# Each with a text that it takes and one that it does not.
INNER = {
    "schema": (lambda: Grammar.from_schema({"type": "array", "maxItems": 1}), "[ 17]", "[1,7]"),
    "regex": (lambda: Grammar.from_regex(r"\d+(?<!1)"), "17", "71"),
    "choices": (lambda: Grammar.from_choices(["1", "17"]), "17", "77"),
    "lark": (lambda: Grammar.from_text(SUM), "1 + 17", "1 1"),
    "gbnf": (lambda: Grammar.from_text('root ::= "[" root "]" | ""'), "[[]]", "[[]"),
    "automaton": (
        lambda: Grammar.from_automaton(0, lambda _, byte: 1 if byte == 55 else None, bool),
        "77",
        "1",
    ),
}
NAMES = ["<t>", "[GO]"]
VOCABULARY = vocabulary_of("<>,17+ []", 2, [b"a", b"t", b"<t>a", b"<7,", b"17>", b"7,1"], NAMES)
TOKEN_OF = {VOCABULARY[token]: token for token in range(len(VOCABULARY))}
LETTER = Grammar.from_choices(["a"])
MARK = VOCABULARY.token_named("<t>")


def follows(grammar, tokens):
    """Whether the tokens are a sentence, with every mask on the way checked."""
    matcher = grammar.matcher(VOCABULARY)
    for token in tokens:
        assert legal_tokens(matcher) == allowed_tokens(matcher, VOCABULARY)
        if not matcher.advance(token):
            return False
    return matcher.is_complete


def spelled(text):
    return [TOKEN_OF[bytes([byte])] for byte in text.encode()]


@pytest.mark.parametrize("kind", INNER)
@pytest.mark.parametrize("dialect", OUTER)
def test_any_grammar_is_a_rule_of_any_other(dialect, kind):
    make, good, bad = INNER[kind]
    grammar = Grammar.from_text(OUTER[dialect], format=dialect, rules={"part": make()})
    assert follows(grammar, spelled(f"<{good},{good}7>"))
    assert grammar.accepts(f"<{good}7>") and grammar.accepts(grammar.sample(1))
    assert not grammar.accepts(f"<{bad}7>") and not grammar.accepts(f" <{good}7>")


def test_an_inner_grammar_outlives_its_owner_and_nests():
    inner = Grammar.from_text(SUM)
    middle = Grammar.from_text('root ::= "[" sum "]"', rules={"sum": inner})
    outer = Grammar.from_text('start: item+\n%ignore ","', rules={"item": middle})
    del inner, middle
    gc.collect()
    assert follows(outer, spelled("[1 +7],[1]"))
    assert not outer.accepts("[1,+7]") and not outer.accepts("[1] [1]")


def test_a_word_does_not_run_into_an_inner_grammar():
    names = Grammar.from_choices(["users"])
    query = Grammar.from_text('start: "FROM" table "WHERE"\n%ignore " "', rules={"table": names})
    assert query.accepts("FROM users WHERE") and not query.accepts("FROM usersWHERE")


def test_a_given_rule_replaces_the_written_one():
    text = 'root ::= word "!"\nword ::= letter+\nletter ::= [a-z]'
    grammar = Grammar.from_text(text, rules={"word": Grammar.from_choices(["7"])})
    assert grammar.accepts("7!") and not grammar.accepts("a!")


@pytest.mark.parametrize(
    ("text", "rules", "message"),
    [
        ('root ::= part\npart ::= "b"', {"prat": LETTER}, "did you mean 'part'"),
        ('start: part\npart: "b"', {"prat": LETTER}, "did you mean 'part'"),
        ('root ::= "a" part', {"part": "a"}, "needs a Grammar for 'part'"),
        ('root ::= "a" part', ["part"], "maps names to grammars"),
        ("a+", {"part": LETTER}, "does not apply to regex"),
    ],
)
def test_bad_rules_are_named(text, rules, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_text(text, rules=rules)


@pytest.mark.parametrize(
    "text",
    [
        'root ::= "a" <t> "a"',
        f'root ::= !<[{MARK}]>+ <[{MARK}]> "a"',
        'start: /[a-z<>]+/ <t> "a"',
        f'start: <[^{MARK}]> <[{MARK}-{MARK + 1}]> "a"',
    ],
)
def test_a_reference_matches_its_token_and_never_its_spelling(text):
    grammar, a = Grammar.from_text(text), TOKEN_OF[b"a"]
    assert follows(grammar, [a, MARK, a])
    assert not follows(grammar, spelled("a<t>a")) and not follows(grammar, [MARK, a])


def test_text_never_matches_a_control_token():
    assert not follows(Grammar.from_regex(".*"), [MARK])


def test_tokens_are_spelled_by_name():
    grammar = Grammar.from_text('root ::= <t> "a" <[5]>')
    assert grammar.sample(0) == "<t>a<[5]>"
    assert grammar.check("").expected == ("<t>",) and grammar.check("<t>a").expected == ("<[5]>",)
    assert grammar.accepts("<t>a<[5]>") and not grammar.accepts("<t>a<[6]>")
    assert not grammar.accepts(b"\xff<t>\xfea<[5]>")


@pytest.mark.parametrize(
    ("reference", "message"),
    [("<tt>", "no token <tt>; did you mean '<t>'"), ("<[99999]>", r"no token <\[99999\]>")],
)
def test_a_token_that_the_tokenizer_lacks_is_an_error(reference, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_text(f"root ::= {reference}").matcher(VOCABULARY)


def test_a_token_that_holds_a_label_s_bytes_is_no_reference():
    vocabulary = Vocabulary([b"", b"\xff", b"\xff<t>\xfe", b""], [0], {3: "<t>"})
    matcher = Grammar.from_text("root ::= <t>").matcher(vocabulary)
    assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary) == {3}


def test_free_text_has_as_few_masks_as_its_marker_has_places():
    until = tree.until([tree.Literal(b"<7>")])
    matcher = Grammar(compile_tree(tree.concat([until, tree.Literal(b"1")]))).matcher(VOCABULARY)
    chance, masks = random.Random(0), {}
    for _ in range(300):
        assert matcher.advance(TOKEN_OF[chance.choice([b"<", b"7", b"1 ", b"<7,", b"<<"])])
        masks[id(matcher.mask())] = matcher.mask()
    assert len(masks) <= 3


def test_equal_markers_share_their_rule():
    first, second = (compile_tree(tree.until([tree.Literal(b"END")])).start for _ in range(2))
    assert first.start.expand().calls[0][0] is second.start.expand().calls[0][0]


def test_a_difference_uses_other_rules():
    text = "root ::= name (#x20 name)*\nname ::= ([a-z]+ - keyword)\nkeyword ::= 'if' | 'in'"
    grammar = Grammar.from_text(text, format="ebnf")
    assert grammar.accepts("i iff x") and not grammar.accepts("x in")
    assert grammar.check("i").stack == ("root", "name")
    assert automaton_of(grammar).warnings == ()


def test_a_difference_of_a_recursive_rule_is_refused_with_its_place():
    text = "root ::= other\nother ::= nest - '()'\nnest ::= '(' nest? ')'"
    with pytest.raises(UnsupportedError, match="rule 'nest' recurs") as caught:
        Grammar.from_text(text, format="ebnf")
    assert caught.value.line == 2


def test_a_difference_of_rules_that_double_is_refused():
    doubling = "".join(f"r{n} ::= r{n + 1} r{n + 1}\n" for n in range(40))
    with pytest.raises(LimitError, match="too large"):
        Grammar.from_text(f"root ::= r0 - 'x'\n{doubling}r40 ::= 'a'", format="ebnf")


def test_an_excluded_text_may_end_in_a_token():
    label = tree.Literal(b"\xff<t>\xfe")
    base = lexical_rule(tree.concat([tree.repeat(tree.Literal(b"a"), 0, None), label]))
    cache = Cache()
    others = Grammar(Automaton(ExcludingRule(base.start, [b"a" + label.data], cache), cache))
    assert others.accepts(b"aa" + label.data) and not others.accepts(b"a" + label.data)

from concurrent.futures import ThreadPoolExecutor

import pytest

from gramdec import Grammar, Verdict, limits
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import Parser


def positions_along(source, text):
    parser = Parser(automaton_of(Grammar.from_text(source)))
    positions = [parser.start]
    for byte in text.encode():
        positions.append(parser.step(positions[-1], byte))
    assert parser.is_complete(positions[-1])
    return positions


@pytest.mark.parametrize(
    "source",
    [
        'root ::= root "a" | "a"',
        'root ::= other "a" | "a"\nother ::= root | root "b"',
        'root ::= "a" root?',
        'root ::= "a" other | ""\nother ::= root | "(" root ")"',
        'root ::= ws ws\nws ::= ("a" ws)?',
        'root ::= (item? item?)*\nitem ::= "a" | "(" root ")"',
    ],
)
def test_recursion_and_ambiguity_converge(source):
    assert len(set(positions_along(source, "a" * 300))) < 10


@pytest.mark.parametrize("body", ['"a"', '"a"?', '"a" | "aa"', '"a"+ " "?', '"a"{1,1000}'])
def test_a_large_bound_costs_only_what_the_text_needs(body):
    positions = positions_along(f"root ::= ({body}){{1,900000}}", "a" * 300)
    assert max(len(state.key) for p in positions for state, _, _ in p.parses) < 5


def test_an_exact_count_of_an_ambiguous_body_stays_small():
    grammar = Grammar.from_text('root ::= ("a" | "aa"){1000}')
    assert [grammar.accepts("a" * n) for n in (999, 1000, 2000, 2001)] == [False, True, True, False]
    assert max(len(key) for key in automaton_of(grammar).start._states) < 5


def test_empty_rounds_of_a_recursive_body_are_not_counted_out():
    positions = positions_along('root ::= x{1,900000}\nx ::= "a"? | "(" root ")"', "a(a())" * 50)
    assert max(len(position.parses) for position in positions) == 1


def test_a_bound_is_exact():
    grammar = Grammar.from_text('root ::= ("a" | "bb"){3,3000}')
    assert [grammar.accepts("a" * n) for n in (2, 3, 3000, 3001)] == [False, True, True, False]


def test_rules_that_double_at_each_level_are_not_copied():
    rules = "".join(f"r{n} ::= r{n + 1} r{n + 1}\n" for n in range(60))
    assert Grammar.from_text(rules + 'r60 ::= "a"').check("a" * 100).status == "prefix"


def test_a_long_chain_of_rules_needs_no_recursion():
    rules = "".join(f'r{n} ::= "a" r{n + 1}\n' for n in range(1500))
    assert Grammar.from_text(rules + 'r1500 ::= "b"').sample(0) == "a" * 1500 + "b"


def test_deep_nesting_needs_no_recursion():
    verdict = Grammar.load("json").check("[" * 10_000 + "]" * 9_999)
    assert (verdict.status, verdict.stack) == ("prefix", ("root", "value", "array"))


def test_a_verdict_says_where_inside_what_and_what_was_expected():
    assert Grammar.load("json").check('{"é": 1,\n "b" 2}') == Verdict(
        "rejected", 14, 2, 6, ('":"', "whitespace"), ("root", "value", "object", "member", "ws")
    )


def test_a_verdict_points_at_the_start_of_a_character():
    grammar = Grammar.from_choices(["éé", "éa"])
    assert grammar.check("éè").offset == 1
    assert grammar.check("éè".encode()).offset == 2
    assert grammar.check("éè").expected == ('"a"', '"é"')


def test_inlined_rules_keep_their_names():
    assert Grammar.load("json").check('"\\u00').stack == ("root", "value", "string", "escape")


def test_the_cache_stays_under_its_cap(monkeypatch):
    monkeypatch.setattr(limits, "GRAMMAR_CACHE_BYTES", 100_000)
    grammar = Grammar.from_regex("a{5000}")
    assert grammar.accepts("a" * 5000)
    assert len(grammar._parser._positions) < 100


def test_threads_can_share_a_grammar(caches):
    grammar = Grammar.load("json")
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(grammar.sample, range(16)))
        assert all(pool.map(grammar.accepts, samples))
    assert samples == [Grammar.load("json").sample(seed) for seed in range(16)]

import pytest

import gramdec
from gramdec import Grammar, GrammarError, LimitError
from tests.lark.helpers import assert_language, assert_masks_equal_checks, vocabulary_from
from tests.support import models
from tests.support.tokens import legal_tokens


def twice(state, byte):
    """A word, "=", and the same word."""
    word, copying = state
    if copying:
        return (word[1:], True) if word[:1] == bytes([byte]) else None
    if byte == ord("=") and word:
        return word, True
    return (word + bytes([byte]), False) if byte in b"abc" else None


def copies():
    return Grammar.from_automaton((b"", False), twice, lambda state: state == (b"", True))


def test_it_works_as_any_grammar():
    grammar = copies()
    assert_language(grammar, ["abc=abc"], ["abc=ab", "abc=abd", "="])
    verdict = grammar.check("ab=b")
    assert (verdict.offset, verdict.expected, verdict.stack) == (3, ('"ab"',), ("automaton",))
    samples = {grammar.sample(seed) for seed in range(10)}
    assert len(samples) > 3 and all(map(grammar.accepts, samples))
    assert_masks_equal_checks(grammar, "abca=abca", vocabulary_from(["abca=abcab=b"], size=60))


def test_states_that_carry_the_whole_text_cost_a_step_for_each_prefix_of_a_token():
    calls = []
    grammar = Grammar.from_automaton(b"", lambda t, b: calls.append(b) or t + bytes([b]), bool)
    vocabulary = vocabulary_from(["the quick brown fox jumps over the lazy dog"])
    tokens = [vocabulary[token] for token in range(len(vocabulary))]
    assert legal_tokens(grammar.matcher(vocabulary)) == set(range(len(vocabulary) - 1))
    assert len(calls) == 256 + len({t[: n + 1] for t in tokens for n in range(len(t))})


def test_a_corner_ends_as_a_dead_end(tokenizer):
    grammar = Grammar.from_automaton(
        0, lambda n, b: n + 1 if n < 3 and b == 97 else None, lambda n: False
    )
    result = gramdec.generate(models.random_llama(), tokenizer, models.PROMPT, grammar)
    assert (result.text, result.finish_reason) == ("aaa", "dead_end")
    with pytest.raises(LimitError, match="found no sentence"):
        grammar.sample(0)


def test_generation_closes_it(tokenizer):
    grammar = copies()
    result = gramdec.generate(
        models.random_llama(), tokenizer, models.PROMPT, grammar, max_tokens=9
    )
    assert grammar.accepts(result.text)


@pytest.mark.parametrize(
    ("step", "accepting", "message"),
    [
        (lambda n, b: 1 // b, bool, r"step\(0, 0\) raised ZeroDivisionError"),
        (lambda n, b: n, len, r"accepting\(0\) raised TypeError"),
        (lambda n, b: [n], bool, "must be hashable"),
    ],
)
def test_a_faulty_function_is_named(step, accepting, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_automaton(0, step, accepting).accepts("a")

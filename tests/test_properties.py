"""What must hold for every grammar, with roomy caches and with next to none."""

import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gramdec import Grammar, GrammarError
from gramdec.grammar import masker_of
from gramdec.masks import sweep, tables
from gramdec.pda.texts.completion import shortest_completion
from tests.support import reference
from tests.support.tokens import allowed_tokens, legal_tokens, vocabulary_of

pytestmark = [
    pytest.mark.usefixtures("caches"),
    pytest.mark.filterwarnings("ignore::gramdec.GrammarWarning"),
]
LONG_TOKENS = [b"a" * 9, b"ab" * 5, "é".encode() * 4, b"a\xff<"]
BYTES = [bytes([byte]) for byte in range(256)]
VOCABULARY = vocabulary_of(reference.ALPHABET, 3, LONG_TOKENS + BYTES, [reference.TOKEN_NAME])
CONTROL = VOCABULARY.token_named(reference.TOKEN_NAME)
TOKEN_OF = {VOCABULARY[token]: token for token in range(len(VOCABULARY))}


def compiled(rules):
    try:
        return Grammar.from_text(reference.gbnf(rules))
    except GrammarError as error:
        assert "no sentence" in str(error)
        assert not reference.sentences(rules)
        assume(False)


@settings(max_examples=120)
@given(reference.rule_sets)
def test_the_engine_agrees_with_the_reference(rules):
    grammar = compiled(rules)
    assert set(filter(grammar.accepts, reference.TEXTS)) == reference.sentences(rules)


@pytest.mark.parametrize("narrow_nodes", [0, 600], ids=["wide", "narrow"])
@settings(max_examples=40)
@given(rules=reference.rule_sets, seed=st.integers(0, 99))
def test_a_mask_equals_checking_each_token(rules, seed, narrow_nodes, monkeypatch):
    monkeypatch.setattr(tables, "_NARROW_NODES", narrow_nodes)
    monkeypatch.setattr(tables, "_MANY_RESTS", narrow_nodes)
    monkeypatch.setattr(sweep, "_FEW_GROUPS", narrow_nodes)
    matcher, chance = compiled(rules).matcher(VOCABULARY), random.Random(seed)
    for _ in range(3):
        legal = legal_tokens(matcher)
        assert legal == allowed_tokens(matcher, VOCABULARY)
        assert matcher.advance(chance.choice(sorted(legal)))


@settings(max_examples=60)
@given(reference.rule_sets, st.integers(0, 99))
def test_the_split_into_tokens_changes_nothing(rules, seed):
    grammar, chance = compiled(rules), random.Random(seed)
    for text in [*chance.sample(reference.TEXTS, 12), grammar.sample(seed)[:12]]:
        matcher, data, is_prefix = grammar.matcher(VOCABULARY), text.encode(), True
        while data and is_prefix:
            size = chance.randint(1, 3)
            is_prefix, data = matcher.advance(TOKEN_OF[data[:size]]), data[size:]
        status = "rejected" if not is_prefix else "complete" if matcher.is_complete else "prefix"
        assert status == grammar.check(text).status


@settings(max_examples=60)
@given(reference.rule_sets)
def test_every_allowed_prefix_has_a_shortest_completion(rules):
    grammar = compiled(rules)
    parser, known = masker_of(grammar, VOCABULARY).parser, reference.sentences(rules)
    for text in reference.TEXTS[:13]:
        data = text.encode()
        position, length = parser.feed(parser.start, data)
        rivals = [len(s.encode()) for s in known if s.startswith(text)]
        if length < len(data):
            assert not rivals
            continue
        whole = data + shortest_completion(parser, position)
        assert grammar.accepts(whole)
        assert len(whole) <= min(rivals, default=len(whole))


def composed(rules):
    try:
        return Grammar(reference.automaton(rules))
    except GrammarError as error:
        assert "no sentence" in str(error)
        assume(False)


def takes(grammar, text):
    """Whether the text is a sentence, with its control tokens given as such."""
    matcher = grammar.matcher(VOCABULARY)
    tokens = (CONTROL if c == reference.TOKEN else TOKEN_OF[c.encode()] for c in text)
    return all(map(matcher.advance, tokens)) and matcher.is_complete


@settings(max_examples=35)
@given(reference.composed_rule_sets)
def test_composed_grammars_agree_with_the_reference(rules):
    grammar, due = composed(rules), reference.sentences(rules)
    assert {text for text in reference.TEXTS_WITH_TOKENS if takes(grammar, text)} == due
    for text in sorted(due)[:20]:
        assert grammar.accepts(text.replace(reference.TOKEN, reference.TOKEN_NAME))
    assert grammar.accepts(grammar.sample(0))


@settings(max_examples=40)
@given(reference.composed_rule_sets, st.integers(0, 99))
def test_composed_grammars_have_exact_masks_and_can_always_be_closed(rules, seed):
    grammar, chance = composed(rules), random.Random(seed)
    masker = masker_of(grammar, VOCABULARY)
    matcher, position = grammar.matcher(VOCABULARY), masker.parser.start
    for _ in range(3):
        legal = legal_tokens(matcher)
        assert legal == allowed_tokens(matcher, VOCABULARY)
        closing = matcher.fork()
        assert all(map(closing.advance, masker.spell(shortest_completion(masker.parser, position))))
        assert closing.is_complete
        token = CONTROL if CONTROL in legal and seed % 2 else chance.choice(sorted(legal))
        matcher.advance(token)
        position = masker.advance(position, token)

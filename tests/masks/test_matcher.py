from itertools import accumulate

import pytest

from gramdec import GramdecError, Grammar, Vocabulary
from gramdec.grammar import masker_of
from gramdec.masks.vocabulary import tables_of
from tests.support.models import encode
from tests.support.tokens import allowed_tokens, legal_tokens


@pytest.fixture
def vocabulary(tokenizer):
    return Vocabulary.from_tokenizer(tokenizer)


@pytest.mark.parametrize(
    ("source", "prefix"),
    [
        (r'"[^"]{2,12}",?', '"abc'),
        (r'"[^"]{200,900000}"', '"abc'),
        (r"(\w{1,9} ){1,500}\.", "one tw"),
        ('root ::= [a-z]+ ("(" root ")")?', "ab"),
    ],
)
def test_wide_masks_equal_checking_each_token(vocabulary, source, prefix):
    matcher = Grammar.from_text(source).matcher(vocabulary)
    assert all(map(matcher.advance, encode(prefix)))
    assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary)


def test_a_refused_token_changes_nothing(vocabulary):
    matcher = Grammar.from_regex("there").matcher(vocabulary)
    assert not matcher.advance(*encode("they"))
    assert matcher.advance(*encode("there")) and matcher.is_complete


def test_after_the_end_token_only_end_tokens_remain(vocabulary, tokenizer):
    matcher = Grammar.from_regex("1*").matcher(vocabulary)
    assert matcher.advance(tokenizer.eos_token_id)
    assert legal_tokens(matcher) == {tokenizer.eos_token_id}
    matcher.rollback(1)
    assert matcher.allows(*encode("1"))


def test_fork_rollback_and_reset(vocabulary):
    matcher = Grammar.load("json").matcher(vocabulary)
    matcher.advance(*encode("["))
    fork = matcher.fork()
    fork.advance(*encode("{"))
    assert (matcher.stack[-1], fork.stack[-1]) == ("array", "object")
    with pytest.raises(GramdecError, match="only 2 were taken"):
        fork.rollback(3)
    fork.rollback(1)
    assert fork.mask() is matcher.mask()
    fork.reset()
    assert fork.stack == ("root",)


def test_grammars_with_the_same_rule_share_its_table(vocabulary):
    def tables_after_a_mask(opening):
        source = f'root ::= "{opening}" text root?\ntext ::= [^"]* "\\""'
        matcher = Grammar.from_text(source).matcher(vocabulary)
        assert all(map(matcher.advance, encode(opening + " a")))
        matcher.mask()
        known = tables_of(vocabulary).known
        return {key for key in known if key[0] is tables_of(vocabulary).root}

    assert tables_after_a_mask("1") == tables_after_a_mask("2")


def test_far_from_a_bound_counts_share_a_mask(vocabulary):
    matcher = Grammar.from_regex("[a-z]{1,900000}").matcher(vocabulary)
    masks = [matcher.advance(*encode("a")) and matcher.mask() for _ in range(3)]
    assert masks[0] is masks[1] is masks[2]


def test_warming_builds_the_masks_of_a_likely_text_once():
    members = {"id": {"type": "integer"}, "tags": {"type": "array", "items": {"type": "string"}}}
    grammar = Grammar.from_schema({"type": "object", "properties": members})
    tokens = [b'{"', b"id", b'":', b"1", b',"', b"tags", b'":["', b"a", b'"]', b"}"]
    masker = masker_of(grammar, Vocabulary([b"", *tokens], [0]))
    assert 20 < len(list(masker.warm(masker.parser.start))) <= 1000
    positions = accumulate(range(1, 11), masker.advance, initial=masker.parser.start)
    cold = [index for index, position in enumerate(positions) if position not in masker.masks]
    assert cold == [2, 6]  # Inside the keys, where masks are cheap.
    assert list(masker.warm(masker.parser.start)) == []


def test_warming_ends_and_keeps_a_grammar_s_faults_to_itself():
    vocabulary = Vocabulary([b"", b"(", b")"], [0])
    endless = masker_of(Grammar.from_regex(r"\({5000}"), vocabulary)
    assert len(list(endless.warm(endless.parser.start))) == 1000
    faulty = masker_of(Grammar.from_automaton(0, lambda n, _: [1, 2][n], bool), vocabulary)
    assert len(list(faulty.warm(faulty.parser.start))) <= 3

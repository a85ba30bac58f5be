import functools
import random

from gramdec import Grammar, Vocabulary
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import Parser
from gramdec.pda.texts.completion import shortest_completion
from tests.support.tokens import allowed_tokens, legal_tokens

bundled = functools.cache(Grammar.load)


def lark(text, **options):
    return Grammar.from_text(text, format="lark", **options)


def assert_language(grammar, accept, reject):
    assert [text for text in accept if not grammar.accepts(text)] == []
    assert [text for text in reject if grammar.accepts(text)] == []


def vocabulary_from(texts, extra=(), size=250):
    """All bytes, and random slices of the texts, across terminals. The last token ends."""
    chance, tokens = random.Random(0), {bytes([byte]) for byte in range(256)} | set(extra)
    for _ in range(size):
        data = chance.choice(texts).encode()
        start = chance.randrange(len(data))
        tokens.add(data[start : start + chance.randint(2, 9)])
    return Vocabulary([*sorted(tokens), b""], [len(tokens)])


def assert_masks_equal_checks(grammar, text, vocabulary, every=1):
    matcher = grammar.matcher(vocabulary)
    token_of = {vocabulary[token]: token for token in range(len(vocabulary))}
    data = text.encode()
    for offset in range(len(data) + 1):
        if offset % every == 0:
            differing = legal_tokens(matcher) ^ allowed_tokens(matcher, vocabulary)
            assert [vocabulary[token] for token in differing] == [], data[:offset]
        assert offset == len(data) or matcher.advance(token_of[data[offset : offset + 1]])
    assert matcher.is_complete


def completions(grammar, prefixes):
    parser = Parser(automaton_of(grammar))
    for prefix in prefixes:
        position, length = parser.feed(parser.start, prefix)
        assert length == len(prefix)
        yield prefix, shortest_completion(parser, position, detours=500)

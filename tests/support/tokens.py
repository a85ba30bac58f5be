"""Reading masks, and small vocabularies in which every token can be checked."""

import itertools

import numpy as np

from gramdec import Vocabulary


def legal_tokens(matcher):
    bits = np.unpackbits(np.array(matcher.mask()).view(np.uint8), bitorder="little")
    return set(np.flatnonzero(bits).tolist())


def allowed_tokens(matcher, vocabulary):
    return {token for token in range(len(vocabulary)) if matcher.allows(token)}


def vocabulary_of(alphabet, longest, more=(), names=()):
    """All byte strings over the alphabet up to a length. Token 0 is the end token."""
    symbols = sorted(set(alphabet.encode()))
    runs = (itertools.product(symbols, repeat=n) for n in range(1, longest + 1))
    tokens = [b"", *map(bytes, itertools.chain(*runs)), *more]
    return Vocabulary(tokens + [b""] * len(names), [0], dict(enumerate(names, len(tokens))))

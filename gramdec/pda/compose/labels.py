"""A reference to tokens as bytes, so that an automaton needs no tokenizer.

A label is the reference as a grammar would write it, between two bytes that UTF-8 never holds.
Only `masks` knows which tokens a label stands for.
"""

import re
from collections.abc import Mapping

from gramdec.syntax.tree import Token

OPEN, CLOSE = 0xFF, 0xFE
# As a group, so that splitting a text keeps its labels, at the odd places.
LABEL = re.compile(rb"(\xff[^\xfe\xff]*\xfe)")

# For each label: one name, some ranges of ids, or what is negated.
Labels = Mapping[bytes, Token]

_ID = re.compile(rb"<\[(\d{1,12})\]>")


def labels_of(token: Token) -> dict[bytes, Token]:
    """A name has a label to itself, which is the same in every grammar."""
    parts = [token] if token.negated else [Token((name,)) for name in token.names]
    if token.ids and not token.negated:
        parts.append(Token(ids=token.ids))
    return {bytes([OPEN, *_written(part).encode(), CLOSE]): part for part in parts}


def _written(token: Token) -> str:
    ids = ",".join(str(low) if low == high else f"{low}-{high}" for low, high in token.ids)
    if not token.negated:
        return f"<[{ids}]>" if ids else token.names[0]
    parts = [f"!{name}" for name in token.names] + ([f"<[^{ids}]>"] if ids else [])
    return " ".join(parts) or "<[*]>"


def shown(label: bytes) -> str:
    """The reference as a grammar would write it."""
    return label[1:-1].decode()


def spelled(data: bytes, labels: Labels) -> bytes:
    """The text with each label replaced by the spelling of one of its tokens."""

    def example(match: re.Match[bytes]) -> bytes:
        token = labels.get(match[0])
        if token is None:  # Bytes that a hand-written automaton read.
            return match[0]
        if token.negated:
            return b"x"
        return token.names[0].encode() if token.names else b"<[%d]>" % token.ids[0][0]

    return LABEL.sub(example, data) if labels else data


def spelling_end(token: Token, data: bytes, offset: int) -> int | None:
    """Where the spelling of a token that is not negated ends, if one begins at `offset`."""
    if token.names:
        name = token.names[0].encode()
        return offset + len(name) if data.startswith(name, offset) else None
    found = _ID.match(data, offset)
    if found and any(low <= int(found[1]) <= high for low, high in token.ids):
        return found.end()
    return None

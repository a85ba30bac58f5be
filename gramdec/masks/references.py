"""The tokens that a grammar's labels stand for in one vocabulary."""

import numpy as np

from gramdec.errors import GrammarError
from gramdec.fuel import burn
from gramdec.masks.tables import Flags, Pieces
from gramdec.masks.vocabulary import Vocabulary, tables_of
from gramdec.pda.compose.labels import Labels
from gramdec.syntax.tree import Token
from gramdec.text import suggestion


class References:
    """Raises `GrammarError` for a name or an id that the vocabulary lacks."""

    def __init__(self, labels: Labels, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._tables = tables_of(vocabulary)
        self.pieces: dict[bytes, Pieces] = {}
        self._names: dict[int, list[bytes]] = {}
        self._sets: dict[bytes, Flags] = {}
        for label, reference in labels.items():
            if reference.ids or reference.negated:
                flags = self._sets[label] = self._members(reference)
                self.pieces[label] = self._tables.pieces_of(flags)
            else:
                token = self._named(reference.names[0])
                self._names.setdefault(token, []).append(label)
                self.pieces[label] = frozenset([token])

    def labels_for(self, token: int) -> list[bytes]:
        found = self._names.get(token, [])
        if self._sets and 0 <= token < len(self._vocabulary):
            return found + [label for label, flags in self._sets.items() if flags[token]]
        return found

    def example(self, label: bytes, width: int) -> int | None:
        """One of a label's tokens below `width`: if it can be, one that reads as plain text."""
        if label not in self._sets:
            named = (token for token, labels in self._names.items() if label in labels)
            return next((token for token in named if token < width), None)
        members: list[int] = self._sets[label][:width].nonzero()[0].tolist()
        plain = (t for t in members if self._vocabulary[t].isalnum())
        return next(plain, next(iter(members), None))

    def _named(self, name: str) -> int:
        token = self._vocabulary.token_named(name)
        if token is None:
            hint = suggestion(name, self._vocabulary.names.values())
            raise GrammarError(f"the tokenizer has no token {name}{hint}")
        return token

    def _members(self, reference: Token) -> Flags:
        vocabulary = self._vocabulary
        burn(len(vocabulary) // 200)
        listed = np.zeros(len(vocabulary), np.bool_)
        listed[[self._named(name) for name in reference.names]] = True
        for low, high in reference.ids:
            if high >= len(vocabulary):
                last = len(vocabulary) - 1
                raise GrammarError(f"the tokenizer has no token <[{high}]>: its last id is {last}")
            listed[low : high + 1] = True
        exists: Flags = self._tables.spelling.lengths > 0
        exists[list(vocabulary.names)] = True
        exists[list(vocabulary.end_tokens)] = not reference.negated
        exists[self._tables.holding_open] = False
        exists &= ~listed if reference.negated else listed
        return exists

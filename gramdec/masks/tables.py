"""What a lexical state does to a trie of tokens, whatever stack is under it.

The tables belong to a vocabulary, so every grammar that uses a rule shares that rule's tables.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.cache import SHARED
from gramdec.fuel import burn
from gramdec.masks.sweep import probe, run
from gramdec.masks.trie import Offsets, Spelling, Trie
from gramdec.pda.compose.labels import OPEN
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.rule import Likeness, State

Flags = NDArray[np.bool_]

# More tokens than this are kept as bits rather than one by one.
_FEW_TOKENS = 24
# A walk that has visited this many trie nodes is wide after all, and starts again as a sweep.
_NARROW_NODES = 200
_FEW_BYTES, _SOME_BYTES = 24, 50
_NO_OFFSETS: Offsets = np.zeros(0, np.intp)


class Block:
    """Many tokens as packed bits. Compared by identity, so a set of blocks is cheap to hash."""

    __slots__ = ("words",)

    def __init__(self, flags: Flags) -> None:
        self.words = np.packbits(flags, bitorder="little").view(np.uint32)


# A set of tokens, as their union.
Pieces = frozenset[int | Block]


class Table(NamedTuple):
    """The tokens that end inside the rule, and the rests of those that run past its return."""

    inside: Pieces
    rests: Trie | None


class Tables:
    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.spelling = Spelling(tokens)
        self.root = Trie(self.spelling.starts)
        self.words = -(-len(tokens) // 32)
        self._lengths = np.pad(self.spelling.lengths, (0, 32 * self.words - len(tokens)))
        firsts = self.spelling.symbols[self.spelling.starts]
        ends = np.bincount(firsts, minlength=256).cumsum()
        self._by_first_byte = np.split(self.spelling.starts[firsts.argsort(kind="stable")], ends)
        # As text, these could pass for the start of a token's label.
        self.holding_open = np.unique(self.spelling.owners[self.spelling.symbols == OPEN])
        self._holders: dict[bytes, list[int]] = {}
        self.forget()

    def forget(self) -> None:
        self.root.children = None
        self.known: dict[tuple[Trie, State], Table] = {}
        self.masks: dict[tuple[Pieces, bool], mx.array] = {}
        self._outside: dict[Pieces, Trie | None] = {}
        self._patched: dict[Hashable, Table] = {}
        self._unguarded: dict[tuple[Trie, State], Trie | None] = {}
        self._tries: dict[bytes, Trie] = {}

    def children(self, trie: Trie) -> dict[int, Trie]:
        children = trie.children
        if children is None:
            children = trie.branch(self.spelling)
            SHARED.charge(self, trie.offsets.nbytes + 300 * len(children) + 300)
        return children

    def table(self, trie: Trie, state: State) -> Table:
        """Returns before the first byte are not included."""
        cache = state.rule.cache
        # Kept here, a grammar's own states would keep it alive for as long as the vocabulary.
        table: Table | None = (self.known if cache is SHARED else cache.derived).get((trie, state))
        if table is None:
            likeness = state.rule.likeness(state.key, self.spelling.longest)
            if isinstance(state.rule, HandwrittenRule):
                table = self._table(*probe(self.spelling, trie.offsets, state.key, state.rule))
            elif likeness is None:
                table = self._walk(trie, state) or self._table(
                    *self._sweep(self._beginning(trie, state), state)
                )
            else:
                table = self._borrow(trie, state, likeness)
            if cache is SHARED:
                self.known[trie, state] = table
                SHARED.charge(self, 400)
            else:
                cache.keep((trie, state), table, 400)
        return table

    def past_guard(self, trie: Trie, guard: State) -> Trie | None:
        """The part of a trie that a guard does not object to. Kept only for shared guards."""
        if (trie, guard) in (known := self._unguarded):
            return known[trie, guard]
        found = self._trie(self._pass(trie.offsets, guard))
        if guard.rule.cache is SHARED:
            self._unguarded[trie, guard] = found
            SHARED.charge(self, 200)
        return found

    def among(self, trie: Trie, others: Collection[Trie]) -> Trie | None:
        """The part of a trie whose tokens have a rest in one of the others."""
        if not others or trie in others:
            return trie if others else None
        owners = self.spelling.owners
        wanted = np.zeros(32 * self.words, np.bool_)
        wanted[owners.take(np.concatenate([other.offsets for other in others]))] = True
        return self._trie(self._part(trie, wanted))

    def outside(self, pieces: Pieces) -> Trie | None:
        """The trie of all other tokens."""
        if pieces not in (known := self._outside):
            known[pieces] = self._trie(self._part(self.root, ~self.flags(pieces)))
            SHARED.charge(self, 200 + 60 * len(pieces))
        return known[pieces]

    def spell(self, text: bytes, width: int) -> list[int] | None:
        """The text in as few tokens below `width` as it can be spelled in, if it can be."""
        # For each offset: how many tokens spell the rest, the first of them, and where it ends.
        best: dict[int, tuple[int, int, int]] = {len(text): (0, -1, -1)}
        for start in reversed(range(len(text))):
            trie = self.root
            for end in range(start + 1, len(text) + 1):
                child = self.children(trie).get(text[end - 1])
                if child is None:
                    break
                trie = child
                # Of equal tokens the last: SentencePiece lists its byte fallbacks first.
                token = max((t for t in trie.tokens if t < width), default=None)
                if token is not None and end in best:
                    count = best[end][0] + 1
                    if start not in best or count <= best[start][0]:
                        best[start] = count, token, end
        if 0 not in best:
            return None
        tokens, offset = [], 0
        while offset < len(text):
            _, token, offset = best[offset]
            tokens.append(token)
        return tokens

    def holding_twice(self, byte: bytes) -> list[int]:
        if byte not in self._holders:
            owners = self.spelling.owners[self.spelling.symbols == ord(byte)]
            self._holders[byte] = (np.bincount(owners) > 1).nonzero()[0].tolist()
        return self._holders[byte]

    def _walk(self, trie: Trie, state: State) -> Table | None:
        """The narrow path: follow the few bytes that are allowed. None if they are not few."""
        inside: list[int] = []
        returns: dict[State | None, list[Offsets]] = defaultdict(list)
        todo = [(trie, state)]
        for node, state in todo:
            edges = (state.moves or state.expand()).edges
            if (len(edges) > _FEW_BYTES and len(node.offsets) > _NARROW_NODES) or len(
                todo
            ) > _NARROW_NODES:
                return None
            children = self.children(node)
            for byte in edges.keys() & children.keys():
                child, target = children[byte], edges[byte]
                inside += child.tokens
                if len(child.offsets):
                    moves = target.moves or target.expand()
                    if moves.final:
                        returns[moves.guard].append(child.offsets)
                    if moves.edges:
                        todo.append((child, target))
        burn(10 + 2 * len(todo))
        return self._table(inside, self._guarded(returns))

    def _beginning(self, trie: Trie, state: State) -> Offsets:
        """Of the whole vocabulary, only the tokens whose first byte the state reads."""
        edges = (state.moves or state.expand()).edges
        if trie is not self.root or len(edges) > _SOME_BYTES:
            return trie.offsets
        return np.concatenate([_NO_OFFSETS, *(self._by_first_byte[byte] for byte in edges)])

    def _sweep(self, offsets: Offsets, state: State) -> tuple[NDArray[np.int32], Offsets]:
        outcome = run(self.spelling, offsets, state)
        returns = {guard: [rests] for guard, rests in outcome.rests_by_guard().items()}
        return self.spelling.owners.take(outcome.ended), self._guarded(returns)

    def _guarded(self, returns: dict[State | None, list[Offsets]]) -> Offsets:
        passed = [_NO_OFFSETS]
        for guard, parts in returns.items():
            passed += parts if guard is None else [self._pass(np.concatenate(parts), guard)]
        return np.concatenate(passed)

    def _pass(self, offsets: Offsets, guard: State) -> Offsets:
        stopped = np.zeros(len(self.spelling.symbols), np.bool_)
        stopped[run(self.spelling, offsets, guard).origins_of_finals()] = True
        return offsets[~stopped.take(offsets)]

    def _borrow(self, trie: Trie, state: State, likeness: Likeness) -> Table:
        """The almost-wide path: the twin's table, with the few tokens that may differ redone."""
        twin, depth, without, returns_differ, openings = likeness
        table = self.table(trie, twin)
        if openings:
            doubtful = self._beginning_with(trie, openings)
            return self._redo(table, doubtful, self._part(trie, doubtful), state)
        if without:
            dropped = frozenset([text for text in without if self._begins(trie, text)])
            if not dropped:
                return table
            patched = self._patched.get((trie, twin, dropped))
            if patched is None:
                patched = self._redo(table, self._beginning_with(trie, dropped), _NO_OFFSETS, twin)
                self._patched[trie, twin, dropped] = patched
                SHARED.charge(self, 600)
            return patched
        if depth is None and not (returns_differ and table.rests):
            return table
        doubtful = np.zeros(32 * self.words, np.bool_)
        if table.rests:
            doubtful[self.spelling.owners[table.rests.offsets]] = True
        if depth is not None:
            too_long = (self.flags(table.inside) | doubtful) & (self._lengths > depth)
            doubtful = doubtful | too_long if returns_differ else too_long
        if not doubtful.any():
            return table
        return self._redo(table, doubtful, self._part(trie, doubtful), state)

    def _beginning_with(self, trie: Trie, texts: Iterable[bytes]) -> Flags:
        found = np.zeros(32 * self.words, np.bool_)
        for node in filter(None, (self._begins(trie, text) for text in texts)):
            found[list(node.tokens)] = True
            found[self.spelling.owners[node.offsets]] = True
        return found

    def _part(self, trie: Trie, tokens: Flags) -> Offsets:
        return trie.offsets[tokens.take(self.spelling.owners.take(trie.offsets))]

    def _redo(self, table: Table, doubtful: Flags, again: Offsets, state: State) -> Table:
        """The table without the doubtful tokens, but for what `state` makes of `again`."""
        owners = self.spelling.owners
        redone, rests = self._sweep(again, state)
        if table.rests:
            rests = np.append(rests, table.rests.offsets[~doubtful[owners[table.rests.offsets]]])
        before = self.flags(table.inside)
        inside = before & ~doubtful
        inside[redone] = True
        same = np.array_equal(inside, before)
        return Table(table.inside if same else self.pieces(inside.nonzero()[0]), self._trie(rests))

    def _begins(self, trie: Trie, text: bytes) -> Trie | None:
        for byte in text:
            child = (trie.children or self.children(trie)).get(byte)
            if child is None:
                return None
            trie = child
        return trie

    def flags(self, pieces: Iterable[int | Block]) -> Flags:
        return np.unpackbits(self.pack(pieces).view(np.uint8), bitorder="little").view(np.bool_)

    def pack(self, pieces: Iterable[int | Block]) -> NDArray[np.uint32]:
        bits = bytearray(4 * self.words)
        words = np.frombuffer(bits, np.uint32)
        for piece in pieces:
            if isinstance(piece, Block):
                words |= piece.words
            else:
                bits[piece >> 3] |= 1 << (piece & 7)
        return words

    def _table(self, inside: Sequence[int] | NDArray[Any], rests: Offsets) -> Table:
        return Table(self.pieces(inside), self._trie(rests))

    def pieces(self, tokens: Sequence[int] | NDArray[Any]) -> Pieces:
        if len(tokens) <= _FEW_TOKENS:
            return frozenset(map(int, tokens))
        flags = np.zeros(32 * self.words, np.bool_)
        flags[tokens] = True
        SHARED.charge(self, 4 * self.words)
        return frozenset([Block(flags)])

    def _trie(self, offsets: Offsets) -> Trie | None:
        """Equal rests give the same trie, and with it the tables already made for it."""
        if not len(offsets):
            return None
        offsets = np.sort(offsets)
        offsets = offsets[np.append(True, offsets[1:] != offsets[:-1])]
        key = hashlib.blake2b(offsets.tobytes(), digest_size=16).digest()
        trie = self._tries.get(key)
        if trie is None:
            trie = self._tries[key] = Trie(offsets)
            SHARED.charge(self, offsets.nbytes + 300)
        return trie

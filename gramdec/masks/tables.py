"""What a lexical state does to a trie of tokens, whatever stack is under it.

The tables belong to a vocabulary, so every grammar that uses a rule shares that rule's tables.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from gramdec.cache import SHARED
from gramdec.fuel import burn
from gramdec.masks.lookalikes import Lookalikes
from gramdec.masks.sweep import Returns, objected, probe, run, settle
from gramdec.masks.trie import NO_OFFSETS, Offsets, Source, Spelling, Trie
from gramdec.pda.compose.labels import OPEN
from gramdec.pda.handwritten import HandwrittenRule
from gramdec.pda.rule import Likeness, State

Flags = NDArray[np.bool_]
Tokens = NDArray[np.integer[Any]]

# More tokens than this are kept as bits rather than one by one.
_FEW_TOKENS = 24
# A walk that has visited this many trie nodes is wide after all, and starts again as a sweep.
_NARROW_NODES = 200
_FEW_BYTES = 24
# More rests than this are first settled by groups.
_MANY_RESTS = 8_000


# One token, a few, or many as packed bits. Their hashes are quick or kept, and none of them is
# work for the garbage collector.
Piece = int | tuple[int, ...] | bytes
# A set of tokens, as their union.
Pieces = frozenset[Piece]


class Table(NamedTuple):
    """The tokens that end inside the rule, and the rests of those that run past its return."""

    inside: Pieces
    rests: Trie | None


class Tables:
    """One vocabulary's trie, and the tables and masks made from it so far."""

    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.spelling = Spelling(tokens)
        self.root = Trie(self.spelling.starts)
        self.words = -(-len(tokens) // 32)
        self._lengths = np.pad(self.spelling.lengths, (0, 32 * self.words - len(tokens)))
        # As text, these could pass for the start of a token's label.
        self.holding_open = np.unique(self.spelling.owners[self.spelling.symbols == OPEN])
        self._holders: dict[int, list[int]] = {}
        self.forget()

    def forget(self) -> None:
        self.root.children = None
        self.known: dict[tuple[Trie, State], Table] = {}
        self._masks: dict[tuple[Pieces, bool], mx.array] = {}
        self._outside: dict[Pieces, Trie | None] = {}
        self._patched: dict[Hashable, Table] = {}
        self._unguarded: dict[tuple[Trie, State], Trie | None] = {}
        self._blocks: dict[bytes, Pieces] = {}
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
            if trie.source and trie.source[1].isdisjoint((state.moves or state.expand()).edges):
                table = self.table(trie.source[0], state)
            elif isinstance(state.rule, HandwrittenRule):
                table = self._table(*probe(self.spelling, trie.offsets, state.key, state.rule))
            elif likeness := state.rule.likeness(state.key, self.spelling.longest):
                table = self._borrow(trie, state, likeness)
            else:
                table = self._entering(trie, state) or self._walk(trie, state)
                table = table or self._wide(trie, state)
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
        found: Trie | None = trie
        watched = frozenset((guard.moves or guard.expand()).edges.keys() & self.children(trie))
        if watched:
            is_lost = self.spelling.begins_with(watched, trie.offsets)
            is_lost[is_lost] = self._objected(trie.offsets[is_lost], guard)
            if is_lost.any():
                found = self._trie(trie.offsets[~is_lost], (trie, watched))
        if guard.rule.cache is SHARED:
            self._unguarded[trie, guard] = found
            SHARED.charge(self, 200)
        return found

    def outside(self, pieces: Pieces) -> Trie | None:
        """The trie of all other tokens."""
        if pieces not in (known := self._outside):
            starts = self.root.offsets
            known[pieces] = self._trie(starts[~self.flags(pieces)[self.spelling.owners[starts]]])
            SHARED.charge(self, 200 + 60 * len(pieces))
        return known[pieces]

    def mask(self, pieces: Pieces, has_labels: bool) -> mx.array:
        """The tokens, packed. With labels in the grammar, none that could pass for one."""
        mask = self._masks.get((pieces, has_labels))
        if mask is None:
            # Without the single tokens that a block holds anyway, far more masks are the same.
            for block in [piece for piece in pieces if isinstance(piece, bytes)]:
                pieces -= {t for t in pieces if isinstance(t, int) and block[t >> 3] >> (t & 7) & 1}
            mask = self._masks.get((pieces, has_labels))
        if mask is None:
            words = self.pack(pieces)
            if has_labels:
                words &= ~self.pack(self.holding_open.tolist())
            mask = self._masks[pieces, has_labels] = mx.array(words)
            SHARED.charge(self, 300 + mask.nbytes + 60 * len(pieces))
        return mask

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

    def holding_twice(self, byte: int) -> list[int]:
        if byte not in self._holders:
            owners = self.spelling.owners[self.spelling.symbols == byte]
            self._holders[byte] = (np.bincount(owners) > 1).nonzero()[0].tolist()
        return self._holders[byte]

    def _entering(self, trie: Trie, state: State) -> Table | None:
        """If its one edge leads into another rule, as an opening quote does: that rule's table."""
        edges = (state.moves or state.expand()).edges
        if len(edges) != 1:
            return None
        ((byte, target),) = edges.items()
        child = self.children(trie).get(byte)
        if child is None or target.rule is state.rule or target.is_final:
            return None
        inside, rests = self.table(child, target)
        return Table(inside.union(child.tokens), rests)

    def _walk(self, trie: Trie, state: State) -> Table | None:
        """The narrow path: follow the few bytes that are allowed. None if they are not few."""
        inside: list[int] = []
        returns: list[tuple[Trie, State | None]] = []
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
                        returns.append((child, moves.guard))
                    if moves.edges:
                        todo.append((child, target))
        burn(10 + 2 * len(todo))
        if len(returns) == 1:  # A node of the trie comes with its branches and their tables.
            node, guard = returns[0]
            return Table(self.pieces(inside), self.past_guard(node, guard) if guard else node)
        rests = defaultdict(list)
        for node, guard in returns:
            rests[guard].append(node.offsets)
        return self._table(inside, self._guarded(rests))

    def _wide(self, trie: Trie, state: State) -> Table:
        """The wide path. Of the whole vocabulary, only what its groups leave open is swept."""
        if trie is not self.root:
            return self._table(*self._sweep(trie.offsets, state))
        inside, is_unsettled = settle(self._lookalikes, None, state)
        taken, returns = run(
            self.spelling, self.spelling.starts_of(is_unsettled.nonzero()[0]), state
        )
        inside[self.spelling.owners.take(taken)] = True
        return Table(self.pieces_of(inside), self._trie(self._guarded(returns)))

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        return Lookalikes(self.spelling)

    def _sweep(self, offsets: Offsets, state: State) -> tuple[NDArray[np.int32], Offsets]:
        settled = NO_OFFSETS
        if len(offsets) > _MANY_RESTS:
            is_taken, is_unsettled = settle(self._lookalikes, offsets, state)
            settled, offsets = offsets[is_taken], offsets[is_unsettled]
        taken, returns = run(self.spelling, offsets, state)
        return self.spelling.owners.take(np.append(settled, taken)), self._guarded(returns)

    def _objected(self, offsets: Offsets, guard: State) -> Flags:
        """For each offset, whether its rest takes the guard to a final state."""
        if len(offsets) <= _MANY_RESTS:
            return objected(self.spelling, offsets, guard)
        is_objected, is_unsettled = settle(self._lookalikes, offsets, guard, is_guard=True)
        is_objected[is_unsettled] = objected(self.spelling, offsets[is_unsettled], guard)
        return is_objected

    def _guarded(self, returns: Returns) -> Offsets:
        passed = []
        for guard, parts in returns.items():
            rests = np.concatenate(parts)
            passed.append(rests[~self._objected(rests, guard)] if guard else rests)
        return np.concatenate(passed) if passed else NO_OFFSETS

    def _borrow(self, trie: Trie, state: State, likeness: Likeness) -> Table:
        """The almost-wide path: the twin's table, with the few tokens that may differ redone."""
        twin, depth, without, returns_differ, openings = likeness
        table = self.table(trie, twin)
        if openings:
            return self._redo(trie, table, self._beginning_with(trie, openings), state)
        if without:
            dropped = frozenset([text for text in without if self._begins(trie, text)])
            if not dropped:
                return table
            patched = self._patched.get((trie, twin, dropped))
            if patched is None:
                patched = self._redo(trie, table, self._beginning_with(trie, dropped), None)
                self._patched[trie, twin, dropped] = patched
                SHARED.charge(self, 600)
            return patched
        if depth is None and not (returns_differ and table.rests):
            return table
        if returns_differ and (walked := self._walk(trie, state)):
            return walked
        past = table.rests.offsets if table.rests else NO_OFFSETS
        doubtful: Tokens = self.spelling.owners.take(past)
        if depth is not None:
            allowed = self.flags(table.inside)
            allowed[doubtful] = True
            too_long = (allowed & (self._lengths > depth)).nonzero()[0]
            doubtful = np.append(doubtful, too_long) if returns_differ else too_long
        return self._redo(trie, table, doubtful, state) if len(doubtful) else table

    def _beginning_with(self, trie: Trie, texts: Iterable[bytes]) -> Tokens:
        nodes = [node for text in texts if (node := self._begins(trie, text))]
        ending = np.array([token for node in nodes for token in node.tokens], np.intp)
        return np.concatenate([ending, *(self.spelling.owners.take(n.offsets) for n in nodes)])

    def _redo(self, trie: Trie, table: Table, doubtful: Tokens, state: State | None) -> Table:
        """The table without the doubtful tokens, but for what `state` makes of them."""
        spelling = self.spelling
        is_doubtful = np.zeros(32 * self.words, np.bool_)
        is_doubtful[doubtful] = True
        redone: Tokens = NO_OFFSETS
        rests = NO_OFFSETS
        if state:
            again = spelling.rests_of(is_doubtful.nonzero()[0], trie.offsets)
            redone, rests = self._sweep(again, state)
        if table.rests:
            others = table.rests.offsets
            rests = np.append(rests, others[~is_doubtful.take(spelling.owners.take(others))])
        before = self.flags(table.inside)
        inside = before & ~is_doubtful
        inside[redone] = True
        same = np.array_equal(inside, before)
        return Table(table.inside if same else self.pieces_of(inside), self._trie(rests))

    def _begins(self, trie: Trie, text: bytes) -> Trie | None:
        for byte in text:
            child = (trie.children or self.children(trie)).get(byte)
            if child is None:
                return None
            trie = child
        return trie

    def flags(self, pieces: Iterable[Piece]) -> Flags:
        return np.unpackbits(self.pack(pieces).view(np.uint8), bitorder="little").view(np.bool_)

    def pack(self, pieces: Iterable[Piece]) -> NDArray[np.uint32]:
        bits = bytearray(4 * self.words)
        words = np.frombuffer(bits, np.uint32)
        for piece in pieces:
            if isinstance(piece, bytes):
                words |= np.frombuffer(piece, np.uint32)
            else:
                for token in (piece,) if isinstance(piece, int) else piece:
                    bits[token >> 3] |= 1 << (token & 7)
        return words

    def _table(self, inside: Sequence[int] | NDArray[Any], rests: Offsets) -> Table:
        return Table(self.pieces(inside), self._trie(rests))

    def pieces(self, tokens: Sequence[int] | NDArray[Any]) -> Pieces:
        if len(tokens) <= _FEW_TOKENS:
            return frozenset([tuple(sorted(map(int, tokens)))] if len(tokens) else ())
        flags = np.zeros(32 * self.words, np.bool_)
        flags[tokens] = True
        return self.pieces_of(flags)

    def pieces_of(self, flags: Flags) -> Pieces:
        """Equal sets of many tokens are one object, so that their masks are one too."""
        bits = np.packbits(flags, bitorder="little").tobytes().ljust(4 * self.words, b"\0")
        if bits not in (known := self._blocks):
            known[bits] = frozenset([bits])
            SHARED.charge(self, len(bits) + 300)
        return known[bits]

    def _trie(self, offsets: Offsets, source: Source | None = None) -> Trie | None:
        """Equal rests give the same trie, and with it the tables already made for it."""
        if not len(offsets):
            return None
        if len(offsets) <= _FEW_TOKENS:
            offsets = np.array(sorted(set(offsets.tolist())), np.intp)
        else:
            offsets = np.sort(offsets, kind="stable")  # Quick on runs that are in order.
            offsets = offsets[np.append(True, offsets[1:] != offsets[:-1])]
        key = offsets.tobytes()
        trie = self._tries.get(key)
        if trie is None:
            trie = self._tries[key] = Trie(np.frombuffer(key, np.intp))
            trie.source = source
            SHARED.charge(self, offsets.nbytes + 300)
        return trie

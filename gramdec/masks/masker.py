"""One grammar with one vocabulary: token steps and masks for any parser position."""

from typing import cast

import mlx.core as mx

from gramdec.masks.tables import Block, Pieces, Table
from gramdec.masks.trie import Trie
from gramdec.masks.vocabulary import Vocabulary, tables_of
from gramdec.pda.automaton import Automaton
from gramdec.pda.cache import SHARED
from gramdec.pda.frames import Frame
from gramdec.pda.parser import DEAD, UNGUARDED, Guards, Parser, Position
from gramdec.pda.rule import State


class Masker:
    def __init__(self, automaton: Automaton, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        # Positions remember tokens and masks, so each vocabulary needs a parser of its own.
        self.parser = Parser(automaton)
        self.tables = tables_of(vocabulary)
        self._own_tables: dict[tuple[Trie, State], Table] = {}

    def advance(self, position: Position, token: int) -> Position:
        """Where a token leads; DEAD if it is refused."""
        after = position.after_token.get(token)
        if after is None:
            parser, vocabulary = self.parser, self.vocabulary
            if 0 <= token < len(vocabulary) and (data := vocabulary[token]):
                after = parser.jump(position, data)
            elif token in vocabulary.end_tokens and parser.is_complete(position):
                after = parser.finished()
            else:
                after = DEAD
            position.after_token[token] = after
            parser.cache.charge(self, 100)
        return after

    def mask(self, position: Position) -> mx.array:
        mask = position.mask
        if mask is None:
            self.parser.trim()
            pieces = self._legal(position)
            mask = self.tables.masks.get(pieces)
            if mask is None:
                mask = self.tables.masks[pieces] = mx.array(self.tables.pack(pieces))
                SHARED.charge(self.tables, mask.nbytes + 60 * len(pieces))
            position.mask = mask
            self.parser.cache.charge(self, mask.nbytes)
        return cast(mx.array, mask)

    def forget(self) -> None:
        self._own_tables = {}

    def _legal(self, position: Position) -> Pieces:
        found: set[int | Block] = set()
        root = self.tables.root
        if all(state.rule.lexical for state, _, _ in position.parses):
            # Asking what follows each return apart lets positions within one rule share that.
            for state, frame, guards in position.parses:
                moves = state.moves or state.expand()
                if trie := self._past(root, guards):
                    self._collect(trie, state, frame, found)
                    if moves.final and moves.guard:
                        trie = self.tables.past_guard(trie, moves.guard)
                    if moves.final and trie:
                        found |= self._reach(trie, self.parser.after_return(frame))
        else:
            found |= self._reach(root, position)
        if self.parser.is_complete(position):
            found |= self.vocabulary.end_tokens
        return frozenset(found)

    def _past(self, trie: Trie | None, guards: Guards) -> Trie | None:
        for guard in guards:
            trie = trie and self.tables.past_guard(trie, guard)
        return trie

    def _reach(self, trie: Trie, position: Position) -> set[int | Block]:
        """The tokens whose rest in `trie` can be read from `position`."""
        found: set[int | Block] | None = position.reach.get(trie)
        if found is None:
            found = set()
            for state, frame, guards in self.parser.readers(position):
                if passed := self._past(trie, guards) if guards else trie:
                    self._collect(passed, state, frame, found)
            position.reach[trie] = found
            self.parser.cache.charge(self, 300 + 50 * len(found))
        return found

    def _collect(self, trie: Trie, state: State, frame: Frame, found: set[int | Block]) -> None:
        """Add the tokens whose rest begins with a byte that this one state reads."""
        tables = self.tables
        if state.rule.lexical:
            inside, rests = tables.known.get((trie, state)) or self._table(trie, state)
            found |= inside
            if rests:
                found |= self._reach(rests, frame.after or self.parser.after_return(frame))
            return
        todo = [(trie, state)]
        for trie, state in todo:
            edges = (state.moves or state.expand()).edges
            children = trie.children or tables.children(trie)
            for byte in edges.keys() & children.keys():
                child, target = children[byte], edges[byte]
                found.update(child.tokens)
                if len(child.offsets):
                    moves = target.moves or target.expand()
                    if moves.calls or moves.final or target.rule.lexical:
                        parses = frozenset([(target, frame, UNGUARDED)])
                        found |= self._reach(child, self.parser.position(parses))
                    else:
                        todo.append((child, target))

    def _table(self, trie: Trie, state: State) -> Table:
        table = self._own_tables.get((trie, state))
        if table is None:
            table = self.tables.table(trie, state)
            if state.rule.cache is not SHARED:
                self._own_tables[trie, state] = table
                self.parser.cache.charge(self, 300)
        return table

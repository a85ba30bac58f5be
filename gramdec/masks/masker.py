"""One grammar with one vocabulary: token steps and masks for any parser position."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import islice
from typing import cast

import mlx.core as mx

from gramdec.cache import SHARED
from gramdec.errors import GrammarError
from gramdec.fuel import burn
from gramdec.masks.descent import descend
from gramdec.masks.references import References
from gramdec.masks.tables import Piece, Pieces
from gramdec.masks.tops import Tops
from gramdec.masks.trie import Trie
from gramdec.masks.vocabulary import Vocabulary, tables_of
from gramdec.pda.automaton import Automaton
from gramdec.pda.compose.labels import LABEL, OPEN
from gramdec.pda.parse.frames import BOTTOM, UNGUARDED, Frame, Guards
from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.rule import State
from gramdec.pda.texts.likely import likely_positions

# Tokens; stand-ins' marks; and _BEYOND, if some tokens ran past the top of a stack that was cut.
Item = Piece | str | None
Found = set[Item]
_BEYOND = None
# For more first bytes than this, the parser enters every rule and remembers the outcome.
_FEW_BYTES = 24
# How many returns within one token are followed by recursion.
_DEEPEST = 32
# Warming stops here, since what it adds to the shared cache brings that one's clearing nearer.
_WARM_POSITIONS, _WARM_BYTES = 1_000, 2 << 20
_WARM_BYTES_OF_A_LANGUAGE = 32 << 20
# A few rests that are this deep go byte by byte, where all the ways to split `-----` meet.
_DEEP, _FEW_RESTS = 3, 200


class Masker:
    """Shared by all matchers of one grammar and vocabulary."""

    def __init__(self, automaton: Automaton, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._size = len(vocabulary)
        self.parser = Parser(automaton)
        self.tables = tables_of(vocabulary)
        labels = automaton.parts.labels
        self._references = References(labels, vocabulary) if labels else None
        # The most bytes of a position's distance that one token can cover.
        self.longest = max([1, self.tables.spelling.longest, *map(len, labels)])
        self._embeds_guards = automaton.parts.has_guards
        self._tops = Tops(self.parser) if automaton.has_many_stacks else None
        self._marks: frozenset[str] = frozenset()
        self.forget()

    def advance(self, position: Position, token: int) -> Position:
        """Where a token leads; DEAD if it is refused."""
        after = self.steps[position].get(token)
        if after is None:
            parser, vocabulary = self.parser, self.vocabulary
            if 0 <= token < self._size and (data := vocabulary[token]):
                after = DEAD if self._references and OPEN in data else parser.jump(position, data)
            elif token in vocabulary.end_tokens and parser.is_complete(position):
                after = parser.finished()
            else:
                after = DEAD
            if self._references and (labels := self._references.labels_for(token)):
                after = parser.union([after, *parser.after_labels(position, labels).values()])
            steps = self.steps[position]
            steps[token] = after
            parser.cache.charge(self, 80 if len(steps) > 1 else 300)
        return after

    def mask(self, position: Position) -> mx.array:
        """The legal tokens, packed."""
        mask = self.masks.get(position)
        if mask is None:
            self.parser.trim()
            mask = self.tables.mask(self._legal(position), self._references is not None)
            self.masks[position] = mask
            self.parser.cache.charge(self, 50 if id(mask) in self._held else mask.nbytes)
            self._held.add(id(mask))
        return mask

    def warm(self, position: Position) -> Iterator[None]:
        """Build the states and masks that are likely to be needed from here, a little at each turn.

        For idle time: it can be left at any turn, ends by itself, and changes no result.
        """
        if position in self._warmed:
            return
        most_used = SHARED.used + (_WARM_BYTES_OF_A_LANGUAGE if self._tops else _WARM_BYTES)
        try:
            for likely in islice(likely_positions(self.parser, position), _WARM_POSITIONS):
                # Only shared tables are dear enough, and likely enough to be used, to be worth it.
                rules = [state.rule for state, _, _ in likely.parses]
                if likely is position or any(rule.cache is SHARED for rule in rules):
                    yield from self._tables_ahead(likely)
                    self.mask(likely)
                yield
                if SHARED.used > most_used:
                    break
        except GrammarError:  # It is the text's own affair, if it ever gets there.
            pass
        self._warmed.add(position)

    def _tables_ahead(self, position: Position) -> Iterator[None]:
        """A programming language's mask needs many tables, so each new one gets a turn."""
        root = self.tables.root
        for state, _, guards in self.parser.readers(position) if self._tops else ():
            trie = self._past(root, guards) if state.rule.lexical else None
            if trie and (trie, state) not in self.tables.known:
                self.tables.table(trie, state)
                yield

    def spell(self, data: bytes, width: int | None = None) -> list[int] | None:
        """A completion, labels and all, in the fewest tokens below `width`. None if none do."""
        width = len(self.vocabulary) if width is None else width
        if self._references is None:
            return self.tables.spell(data, width)
        tokens: list[int] = []
        for index, part in enumerate(LABEL.split(data)):
            if index % 2:
                token = self._references.example(part, width)
                spelled = None if token is None else [token]
            else:
                spelled = None if OPEN in part else self.tables.spell(part, width)
            if spelled is None:
                return None
            tokens += spelled
        return tokens

    def forget(self) -> None:
        self.steps: defaultdict[Position, dict[int, Position]] = defaultdict(dict)
        self.masks: dict[Position, mx.array] = {}
        self._held: set[int] = set()  # Many positions share one mask.
        self._warmed: set[Position] = set()
        self._returned: defaultdict[Trie, dict[Frame, tuple[Item, ...]]] = defaultdict(dict)
        self._reached: dict[tuple[Trie, Position], Found] = {}
        # For the top of a stack, the first bytes of the tokens that depend on what was cut off.
        self._doubtful: dict[tuple[Trie, Position], Set[int]] = {}
        # Kept here, not with the vocabulary, which would then keep this grammar alive.
        self._unguarded: dict[tuple[Trie, State], Trie | None] = {}

    def _legal(self, position: Position) -> Pieces:
        found: Found = set()
        if not self._descend(position, found):
            self._close(position, found)
        if found.isdisjoint(self._marks):
            pieces = cast(Pieces, frozenset(found))
        else:
            pieces = self._rechecked(position, found)
        # The tables let a guard watch a token to its end, even past that of an embedded grammar.
        if self._embeds_guards and (refused := self.tables.outside(pieces)):
            pieces |= cast(Pieces, self._stepwise(refused, position))
        if self._references:
            labels = self.parser.after_labels(position, self.parser.labels)
            pieces = pieces.union(*(self._references.pieces[label] for label in labels))
        return pieces

    def _descend(self, position: Position, found: Found) -> bool:
        """Add the legal tokens by recursive descent, if the position's rules allow it."""
        for state, frame, guards in position.parses:
            returns = None if guards else descend(self.tables, self.tables.root, state, found)
            if returns is None:
                return False
            for rests in returns:
                found.update(self._returning(rests, frame, 0))
        return True

    def _returning(self, trie: Trie, frame: Frame, depth: int) -> tuple[Item, ...]:
        """The tokens whose rest in `trie` can follow a return; at the root, end tokens too."""
        known = self._returned[trie].get(frame)
        if known is None:
            found: Found = set()
            for state, below in frame.callers:
                returns = descend(self.tables, trie, state, found) if depth < _DEEPEST else None
                if returns is None:
                    after = self.parser.after_return(frame)
                    found = self._reach(trie, after, depth)
                    if trie is self.tables.root and self.parser.is_complete(after):
                        found = found | self.vocabulary.end_tokens
                    break
                for rests in returns:
                    found.update(self._returning(rests, below, depth + 1))
            if frame is BOTTOM and trie is self.tables.root:
                found |= self.vocabulary.end_tokens
            # As a tuple, it is no work for the garbage collector.
            known = self._returned[trie][frame] = tuple(found)
            self.parser.cache.charge(self, 150 + 8 * len(found))
        return known

    def _close(self, position: Position, found: Found) -> None:
        """Add the legal tokens by way of the parser's closures, which serve any rule."""
        root = self.tables.root
        if all(state.rule.lexical for state, _, _ in position.parses):
            # Asking what follows each return apart lets positions within one rule share that.
            for state, frame, guards in position.parses:
                moves = state.moves or state.expand()
                if trie := self._past(root, guards):
                    self._collect(trie, state, frame, found, 0)
                    if moves.final and moves.guard:
                        trie = self._past(trie, frozenset([moves.guard]))
                    if moves.final and trie:
                        found |= self._reach(trie, self.parser.after_return(frame))
        else:
            found |= self._reach(root, position)
        if self.parser.is_complete(position):
            found |= self.vocabulary.end_tokens

    def _rechecked(self, position: Position, found: Found) -> Pieces:
        """Less the few tokens that only a stand-in allowed."""
        pieces = cast(Pieces, frozenset(found - self._marks))
        legal = self.tables.flags(pieces)
        doubtful = [token for mark in self._marks for token in self.tables.holding_twice(ord(mark))]
        refused = [t for t in doubtful if legal[t] and self.advance(position, t) is DEAD]
        legal[refused] = False
        return self.tables.pieces_of(legal) if refused else pieces

    def _past(self, trie: Trie | None, guards: Guards) -> Trie | None:
        for guard in guards:
            if trie is None:
                break
            if (trie, guard) not in (known := self._unguarded):
                known[trie, guard] = self.tables.past_guard(trie, guard)
                self.parser.cache.charge(self, 200)
            trie = known[trie, guard]
        return trie

    def _reach(self, trie: Trie, position: Position, depth: int = 0) -> Found:
        """The tokens whose rest in `trie` can be read from `position`."""
        found = self._reached.get((trie, position))
        if found is None:
            if depth > (_DEEP if self._tops and len(trie.offsets) < _FEW_RESTS else _DEEPEST):
                return self._stepwise(trie, position)
            found = set()
            firsts: Set[int] = (trie.children or self.tables.children(trie)).keys()
            if self._tops and (top := self._tops.of(position)) is not position:
                found = self._reach(trie, top, depth)
                firsts = self._doubtful.get((trie, top), firsts) if _BEYOND in found else set()
                found = found - {_BEYOND} if firsts else found
            if firsts:
                self._read(trie, firsts, position, found, depth + 1)
            self._reached[trie, position] = found
            self.parser.cache.charge(self, 300 + 50 * len(found) if firsts else 50)
        return found

    def _read(
        self, trie: Trie, firsts: Set[int], position: Position, found: Found, depth: int
    ) -> None:
        """Add at least the tokens whose rest begins with one of `firsts`."""
        if self._tops and self._tops.runs_beyond(position):
            found.add(_BEYOND)
            return
        readers = self.parser.readers(position, firsts if len(firsts) < _FEW_BYTES else None)
        burn(2 * len(readers))
        doubtful: set[int] = set()
        for state, frame, guards in readers:
            edges = (state.moves or state.expand()).edges.keys()
            if edges.isdisjoint(firsts):
                continue
            if passed := self._past(trie, guards) if guards else trie:
                self._collect(passed, state, frame, found, depth)
                if _BEYOND in found:
                    found.remove(_BEYOND)
                    doubtful |= edges & firsts
        if doubtful:
            found.add(_BEYOND)
            self._doubtful[trie, position] = doubtful

    def _stepwise(self, trie: Trie, position: Position) -> Found:
        """The same as `_reach` without recursion, for tokens such as a hundred minus signs."""
        found: Found = set()
        todo = [(trie, position)]
        for trie, position in todo:
            if self._tops and self._tops.runs_beyond(position):
                found.add(_BEYOND)
                continue
            children = trie.children or self.tables.children(trie)
            burn(2 * len(children))
            for byte, after in self.parser.steps(position, children.keys()):
                child = children[byte]
                found.update(child.tokens)
                todo += [(child, after)] if len(child.offsets) else []
        return found

    def _collect(self, trie: Trie, state: State, frame: Frame, found: Found, depth: int) -> None:
        """Add the tokens whose rest begins with a byte that this one state reads."""
        tables = self.tables
        if not state.rule.lexical and (stand_in := state.rule.stand_in(state.key)):
            state, frame = (
                stand_in.inner,
                self.parser.frames.frame(frozenset([(stand_in.then, frame)])),
            )
            found.add(mark := chr(ord(stand_in.mark)))
            self._marks |= {mark}
        if state.rule.lexical:
            inside, rests = tables.known.get((trie, state)) or tables.table(trie, state)
            found |= inside
            if rests:
                found |= self._reach(rests, self.parser.after_return(frame), depth)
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
                        found |= self._reach(child, self.parser.position(parses), depth)
                    else:
                        todo.append((child, target))

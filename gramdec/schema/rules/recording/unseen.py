"""A scalar's texts less those seen before, at a cost that does not grow with their number."""

from __future__ import annotations

from gramdec.cache import Cache
from gramdec.fuel import burn
from gramdec.pda.excluding import ChangedEdges
from gramdec.pda.rule import END, Likeness, Moves, Rule, State
from gramdec.schema.rules.recording import leaves
from gramdec.schema.rules.recording.leaves import STOP, Candidates

Key = tuple[State, Candidates]

_MANY_BYTES = 16


class UnseenRule(Rule[Key]):
    """One serves a whole schema, so what is known of a trie outlasts additions elsewhere in it.

    Once a text has left the trie, its state is the scalar's own, tables and all.
    """

    lexical = True

    def __init__(self, cache: Cache) -> None:
        super().__init__((END, ()), cache)
        self._distances: dict[Key, int | None] = {}

    def without(self, base: State, candidates: Candidates) -> State | None:
        """The state that reads the texts of `base` which no candidate has, if there are any."""
        if not candidates:
            return base
        if state := self._states.get((base, candidates)):
            return state
        edges = (base.moves or base.expand()).edges
        has_spare_byte = len(edges) > sum(len(node.children) for node, _ in candidates)
        if has_spare_byte or self._nearest((base, candidates)) is not None:
            return self.state((base, candidates))
        return None

    def is_crowded(self, key: Key) -> bool:
        """Whether the texts seen so far go on from here with many different bytes."""
        return sum(len(node.children) for node, _ in key[1]) > _MANY_BYTES

    def expand(self, key: Key) -> Moves:
        base, candidates = key
        moves = base.moves or base.expand()
        changes = {byte: self.without(*inner) for byte, inner in _shared_ways(key).items()}
        final = moves.final and not leaves.after(candidates, STOP)
        return Moves(ChangedEdges(moves.edges, changes), (), final)

    def distance(self, key: Key) -> int:
        return self._nearest(key) or 0

    def names(self, key: Key) -> tuple[str, ...]:
        return key[0].rule.names(key[0].key)

    def likeness(self, key: Key, horizon: int) -> Likeness:
        refused, todo = [], [(b"", key)]
        for text, place in todo:
            burn(10)
            for byte, inner in _shared_ways(place).items():
                longer = text + bytes([byte])
                if self.without(*inner) is None:
                    refused.append(longer)
                elif len(longer) < horizon:
                    todo.append((longer, inner))
        return Likeness(key[0], without=refused)

    def forget(self) -> None:
        super().forget()
        self._distances = {}

    def _nearest(self, start: Key) -> int | None:
        """The length of the shortest unseen text. Without recursion, as texts can be long."""
        known = self._distances
        todo = [] if start in known else [(start, _shared_ways(start))]
        while todo:
            key, shared = todo[-1]
            base, candidates = key
            moves = base.moves or base.expand()
            spare = {moves.edges[byte] for byte in moves.edges.keys() - shared.keys()}
            lengths = [1 + target.distance for target in spare]
            lengths += [0] * (moves.final and not leaves.after(candidates, STOP))
            best = min(lengths, default=None)
            hopeful = {k for k in shared.values() if best is None or 1 + k[0].distance < best}
            if unknown := [inner for inner in hopeful if inner not in known]:
                todo += [(inner, _shared_ways(inner)) for inner in unknown]
                continue
            lengths += [1 + length for inner in hopeful if (length := known[inner]) is not None]
            known[todo.pop()[0]] = min(lengths, default=None)
            self.cache.charge(self, 250)
            burn(len(moves.edges) // 4 + 3 * len(shared))
        return known[start]


def _shared_ways(key: Key) -> dict[int, Key]:
    """The bytes that both the scalar and some candidate go on with."""
    base, candidates = key
    edges = (base.moves or base.expand()).edges
    if len(candidates) == 1:  # The usual case, without the merging.
        ((node, bits),) = candidates
        return {
            byte: (target, ((child, holders),))
            for byte, child in node.children.items()
            if (holders := bits & child.holders) and (target := edges.get(byte))
        }
    ways = leaves.by_next_byte(candidates).items()
    return {byte: (target, after) for byte, after in ways if (target := edges.get(byte))}

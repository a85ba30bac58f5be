"""Any run of neighbouring chunks of a text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from gramdec.cache import Cache
from gramdec.pda.rule import Moves, Rule

# The offsets in the source at which what was read can end.
Offsets = tuple[int, ...]


class SubstringRule(Rule[Offsets]):
    """The chunks' suffix automaton, built as far as it is visited."""

    lexical = True

    def __init__(self, chunks: Iterable[str], cache: Cache) -> None:
        encoded = [chunk.encode() for chunk in chunks if chunk]
        self._data = b"".join(encoded)
        self._boundaries = tuple(accumulate(map(len, encoded), initial=0))
        super().__init__(self._boundaries, cache)

    def expand(self, key: Offsets) -> Moves:
        data = self._data
        self.cache.charge(self, 30 * len(key))
        following = defaultdict(list)
        for offset in key:
            if offset < len(data):
                following[data[offset]].append(offset + 1)
        edges = {byte: self.state(tuple(offsets)) for byte, offsets in following.items()}
        return Moves(edges, final=self.distance(key) == 0)

    def distance(self, key: Offsets) -> int:
        nearest = len(self._data)
        for offset in key:
            nearest = min(nearest, self._boundaries[bisect_left(self._boundaries, offset)] - offset)
            if not nearest:
                break
        return nearest

"""A rule for a list of texts, such as the values of an `enum`."""

from bisect import bisect_left
from collections.abc import Iterable

from gramdec.cache import Cache
from gramdec.pda.rule import Moves, Rule

# The texts from one index up to another, which share their first so many bytes.
Key = tuple[int, int, int]


class LiteralsRule(Rule[Key]):
    nullable = False
    top_down = True
    key_size = 100

    def __init__(self, texts: Iterable[bytes], cache: Cache, name: str) -> None:
        self.texts = sorted(set(texts))
        super().__init__((0, len(self.texts), 0), cache, name)

    def expand(self, key: Key) -> Moves:
        first, end, depth = key
        texts, edges = self.texts, {}
        final = len(texts[first]) == depth
        first += final
        while first < end:
            text = texts[first]
            byte, after = text[depth], end
            if texts[end - 1][depth] != byte:
                after = bisect_left(texts, text[:depth] + bytes([byte + 1]), first, end)
            edges[byte] = self.state((first, after, depth + 1))
            first = after
        return Moves(edges, (), final)

    def distance(self, key: Key) -> int:
        first, end, depth = key
        return min(map(len, self.texts[first:end])) - depth

"""A lexical rule less a few of its texts: "any key but these"."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import Any

from gramdec.cache import Cache
from gramdec.fuel import burn
from gramdec.pda.rule import Likeness, Moves, Rule, State

# A state of the base rule, and the text so far, with which some excluded text begins.
Key = tuple[State, bytes]
_LONGEST_RUN = 256


class ExcludingRule(Rule[Key]):
    """Once the text has left every excluded one, the state is the base's own, tables and all.

    For masks, no text of the base may be a prefix of another, as with quoted strings.
    """

    lexical = top_down = True
    nullable = False
    key_size = 110

    def __init__(self, base: State, excluded: Iterable[bytes], cache: Cache) -> None:
        super().__init__((base, b""), cache, base.rule.name)
        self._excluded = sorted(excluded)
        cache.charge(self, 8 * len(self._excluded))

    @property
    def is_empty(self) -> bool:
        """Such a rule must not be called."""
        return not _can_finish(self.start.key[0], self._excluded)

    def expand(self, key: Key) -> Moves:
        base, read = key
        moves, rests = base.moves or base.expand(), self._rests(read)
        burn(len(rests) // 4)
        changes = {
            byte: self._after(target, read + bytes([byte]))
            for byte in {rest[0] for rest in rests if rest}
            if (target := moves.edges.get(byte))
        }
        self.cache.charge(self, 200 + 40 * len(changes))
        return Moves(ChangedEdges(moves.edges, changes), (), moves.final and b"" not in rests)

    def is_final(self, state: State) -> bool:
        return state.key[0].is_final and state.expand().final

    def skim(self, key: Key, data: bytes, start: int) -> tuple[State | None, int] | None:
        (base, read), end = key, start
        for byte in data[start : start + _LONGEST_RUN]:
            moves = base.moves or base.expand()
            if moves.final or (target := moves.edges.get(byte)) is None:
                break
            base, end = target, end + 1
        return (self._after(base, read + data[start:end]), end) if end > start else None

    def _after(self, base: State, read: bytes) -> State | None:
        first, end = self._range(read)
        if first == end:
            return base
        edges = (base.moves or base.expand()).edges
        if not edges:
            return None if self._excluded[first] == read else base
        is_live = len(edges) > end - first or _can_finish(base, self._rests(read))
        return self.state((base, read)) if is_live else None

    def _range(self, read: bytes) -> tuple[int, int]:
        """Of the excluded texts that begin so. Only a label holds byte 255, and never twice."""
        first = bisect_left(self._excluded, read)
        return first, bisect_left(self._excluded, read + b"\xff\xff", first)

    def _rests(self, read: bytes) -> list[bytes]:
        first, end = self._range(read)
        return [text[len(read) :] for text in self._excluded[first:end]]

    def distance(self, key: Key) -> int:
        level, length, best = [(key[0], self._rests(key[1]))], 0, None
        while level and (best is None or length < best):
            if any(base.distance == 0 and b"" not in excluded for base, excluded in level):
                return length
            length += 1
            deeper = []
            for base, excluded in level:
                branches = _by_first_byte(excluded)
                for byte, target in (base.moves or base.expand()).edges.items():
                    if byte in branches:
                        deeper.append((target, branches[byte]))
                    elif best is None or length + target.distance < best:
                        best = length + target.distance
            level = deeper
        return best or 0

    def likeness(self, key: Key, horizon: int) -> Likeness:
        base, rests = key[0], self._rests(key[1])
        if self._only_endings_matter:
            return Likeness(base, None, rests)
        return Likeness(base, None, [_doomed_prefix(base, text, rests) for text in rests])

    @cached_property
    def _only_endings_matter(self) -> bool:
        """Whether the base stays in its start until each text's last byte, as any string does."""
        base = self.start.key[0]
        edges = (base.moves or base.expand()).edges
        inner = set(b"".join([text[:-1] for text in self._excluded]))
        return bool(inner) and all(edges.get(byte) is base for byte in inner)


class ChangedEdges(Mapping[int, State]):
    """A wide state's edges with a few redirected or (None) removed, and the rest not copied."""

    __slots__ = ("_changes", "_edges", "_keys")

    def __init__(self, edges: Mapping[int, State], changes: dict[int, State | None]) -> None:
        self._edges, self._changes = edges, changes
        self._keys: Set[int] = edges.keys()
        if None in changes.values():
            self._keys = self._keys - {byte for byte, to in changes.items() if to is None}

    def get(self, byte: int, default: Any = None) -> Any:
        return self._changes.get(byte, self._edges.get(byte)) or default

    def __getitem__(self, byte: int) -> State:
        target = self._changes.get(byte, self._edges[byte])
        if target is None:
            raise KeyError(byte)
        return target

    def __iter__(self) -> Iterator[int]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def keys(self) -> Any:
        return self._keys


def _by_first_byte(texts: list[bytes]) -> dict[int, list[bytes]]:
    if len(texts) == 1:
        return {texts[0][0]: [texts[0][1:]]} if texts[0] else {}
    rests: dict[int, list[bytes]] = defaultdict(list)
    for text in texts:
        if text:
            rests[text[0]].append(text[1:])
    return rests


def _can_finish(base: State, excluded: list[bytes]) -> bool:
    todo = [(base, excluded)]
    while todo:
        base, excluded = todo.pop()
        edges, _, final, _ = base.moves or base.expand()
        if len(edges) > len(excluded) or (final and b"" not in excluded):
            return True
        branches = _by_first_byte(excluded)
        if not edges.keys() <= branches.keys():
            return True
        todo += [(target, branches[byte]) for byte, target in edges.items()]
    return False


def _doomed_prefix(base: State, text: bytes, excluded: list[bytes]) -> bytes:
    """The shortest prefix of `text` after which only excluded texts remain."""
    for length, byte in enumerate(text, 1):
        target = (base.moves or base.expand()).edges.get(byte)
        if target is None:
            break
        base = target
        if length < len(text) and len((base.moves or base.expand()).edges) <= len(excluded):
            rests = [other[length:] for other in excluded if other.startswith(text[:length])]
            if not _can_finish(base, rests):
                return text[:length]
    return text

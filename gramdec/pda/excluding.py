"""A lexical rule less a few of its texts: "any key but these"."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from gramdec.cache import Cache
from gramdec.pda.rule import Likeness, Moves, Rule, State

# A state of the base rule, and what is left of each excluded text that has matched so far.
Key = tuple[State, tuple[bytes, ...]]


class ExcludingRule(Rule[Key]):
    """Once the text has left every excluded one, the state is the base's own, tables and all.

    For masks, no text of the base may be a prefix of another, as with quoted strings.
    """

    lexical = True
    nullable = False

    def __init__(self, base: State, excluded: Iterable[bytes], cache: Cache) -> None:
        super().__init__((base, tuple(excluded)), cache, base.rule.name)
        cache.charge(self, 8 * len(self.start.key[1]))

    @property
    def is_empty(self) -> bool:
        """Such a rule must not be called."""
        return not _can_finish(*self.start.key)

    def expand(self, key: Key) -> Moves:
        base, excluded = key
        moves = base.moves or base.expand()
        self.cache.charge(self, 30 * len(excluded))
        changes = {
            byte: self.state((target, rests)) if _can_finish(target, rests) else None
            for byte, rests in _by_first_byte(excluded).items()
            if (target := moves.edges.get(byte))
        }
        return Moves(ChangedEdges(moves.edges, changes), (), moves.final and b"" not in excluded)

    def distance(self, key: Key) -> int:
        level, length, best = [key], 0, None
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
        base, excluded = key
        return Likeness(base, without=[_doomed_prefix(base, text, excluded) for text in excluded])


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


def _by_first_byte(texts: tuple[bytes, ...]) -> dict[int, tuple[bytes, ...]]:
    if len(texts) == 1:
        return {texts[0][0]: (texts[0][1:],)} if texts[0] else {}
    rests: dict[int, list[bytes]] = defaultdict(list)
    for text in texts:
        if text:
            rests[text[0]].append(text[1:])
    return {byte: tuple(group) for byte, group in rests.items()}


def _can_finish(base: State, excluded: tuple[bytes, ...]) -> bool:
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


def _doomed_prefix(base: State, text: bytes, excluded: tuple[bytes, ...]) -> bytes:
    """The shortest prefix of `text` after which only excluded texts remain."""
    for length, byte in enumerate(text, 1):
        target = (base.moves or base.expand()).edges.get(byte)
        if target is None:
            break
        base = target
        if length < len(text) and len((base.moves or base.expand()).edges) <= len(excluded):
            rests = tuple(other[length:] for other in excluded if other.startswith(text[:length]))
            if not _can_finish(base, rests):
                return text[:length]
    return text

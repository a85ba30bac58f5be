"""Free text up to a marker, as one lexical rule, whose token tables all grammars share."""

from collections import defaultdict
from collections.abc import Iterable
from weakref import WeakValueDictionary

from gramdec.cache import SHARED
from gramdec.fuel import burn
from gramdec.pda import utf8
from gramdec.pda.compose.labels import OPEN
from gramdec.pda.rule import Likeness, Moves, Rule, State

# A marker's characters and token labels, each as its bytes.
Marker = tuple[bytes, ...]
# A node of the markers' trie and the bytes read of its next unit, or a place in another character.
Key = tuple[int, bytes] | utf8.Decoder

_ROOT, _DONE = 0, -1
_ANY_CHARACTER = utf8.decoder(((0, 0xD7FF), (0xE000, 0x10FFFF)))


class UntilRule(Rule[Key]):
    """Aho and Corasick's automaton. A node is the longest end of the text that begins a marker."""

    lexical = True

    def __init__(self, markers: frozenset[Marker], avoiding: frozenset[Marker]) -> None:
        super().__init__((_ROOT, b""), SHARED)
        self._may_stop = () in markers
        # For each node: where each unit leads (None: refused), and whether it holds a token.
        self._steps: list[dict[bytes, int | None]] = []
        self._holds_token: list[bool] = []
        self._build(markers - {()}, avoiding)
        self._distances = {} if () in avoiding else self._find_distances()
        SHARED.charge(self, sum(300 + 50 * len(steps) for steps in self._steps))

    @property
    def is_empty(self) -> bool:
        """Such a rule must not be called."""
        return _ROOT not in self._distances

    def _build(self, markers: frozenset[Marker], avoiding: frozenset[Marker]) -> None:
        children: list[dict[bytes, int]] = [{}]
        tokens = [0]
        ends: dict[Marker, int] = {}
        for marker in sorted(markers | avoiding):
            burn(3 * len(marker))
            node = _ROOT
            for unit in marker:
                if unit not in children[node]:
                    children[node][unit] = len(children)
                    children.append({})
                    tokens.append(tokens[node] + (unit[0] == OPEN))
                node = children[node][unit]
            ends[marker] = node
        avoided = {ends[marker] for marker in avoiding}
        # For each node that ends in a marker, the tokens in the longest such marker.
        marked = {ends[marker]: tokens[ends[marker]] for marker in markers}
        following = [children[_ROOT]] * len(children)
        todo = [(child, _ROOT) for child in children[_ROOT].values()]
        for node, suffix in todo:
            burn(5 + len(following[suffix]))
            following[node] = following[suffix] | children[node]
            if suffix in avoided:
                avoided.add(node)
            if suffix in marked:
                marked.setdefault(node, marked[suffix])
            todo += [
                (to, following[suffix].get(unit, _ROOT)) for unit, to in children[node].items()
            ]

        def step(node: int, unit: bytes, to: int) -> int | None:
            # A token that is not part of the marker would be part of the free text.
            if to in avoided or marked.get(to, tokens[to]) != tokens[node] + (unit[0] == OPEN):
                return None
            return _DONE if to in marked else to

        self._holds_token = [count > 0 for count in tokens]
        self._steps = [
            {unit: step(node, unit, to) for unit, to in units.items()}
            for node, units in enumerate(following)
        ]

    def _find_distances(self) -> dict[int, int]:
        """Of the nodes that can finish."""
        sources = defaultdict(list)
        distances = {_DONE: 0}
        for node, steps in enumerate(self._steps):
            for unit, to in steps.items():
                sources[to].append((node, len(unit)))
            if not self._holds_token[node]:
                sources[_ROOT].append((node, 1))
                if self._may_stop:
                    distances[node] = 0
        todo = list(distances)
        for to in todo:
            burn(1 + len(sources[to]))
            for node, length in sources[to]:
                if node not in distances or distances[to] + length < distances[node]:
                    distances[node] = distances[to] + length
                    todo.append(node)
        return distances

    def expand(self, key: Key) -> Moves:
        if isinstance(key, utf8.Decoder):
            return Moves(self._other_characters(key))
        node, begun = key
        if node == _DONE:
            return Moves({}, final=True)
        is_free = not self._holds_token[node]
        decoder = _decoder_after(begun) if is_free else None
        edges = self._other_characters(decoder) if decoder else {}
        for unit, to in self._units(node, begun):
            byte, is_last = unit[len(begun)], len(unit) == len(begun) + 1
            if to in self._distances:
                edges[byte] = self.state((to, b"") if is_last else (node, unit[: len(begun) + 1]))
            elif is_last:
                edges.pop(byte, None)
            elif is_free and unit[0] != OPEN:  # Its neighbours are still text.
                edges[byte] = self.state((node, unit[: len(begun) + 1]))
        return Moves(edges, final=self._may_stop and is_free and not begun)

    def _units(self, node: int, begun: bytes) -> Iterable[tuple[bytes, int | None]]:
        return ((unit, to) for unit, to in self._steps[node].items() if unit.startswith(begun))

    def _other_characters(self, decoder: utf8.Decoder) -> dict[int, State]:
        edges: dict[int, State] = {}
        for bits, rest in decoder.edges:
            edges.update(dict.fromkeys(utf8.members(bits), self.state(rest or (_ROOT, b""))))
        return edges

    def distance(self, key: Key) -> int:
        if isinstance(key, utf8.Decoder):
            return key.distance + self._distances[_ROOT]
        node, begun = key
        if not begun:
            return self._distances[node]
        ways = [
            len(unit) - len(begun) + self._distances[to]
            for unit, to in self._units(node, begun)
            if to in self._distances
        ]
        if not self._holds_token[node] and (decoder := _decoder_after(begun)):
            ways.append(self.distance(decoder))
        return min(ways)

    def likeness(self, key: Key, horizon: int) -> Likeness | None:
        """Partway through a marker, most bytes do what they do in the free text."""
        if isinstance(key, utf8.Decoder):
            return None
        node, begun = key
        if begun or node in (_ROOT, _DONE) or self._holds_token[node]:
            return None
        usual = self._steps[_ROOT]
        units = [unit for unit, to in self._steps[node].items() if to != usual.get(unit, _ROOT)]
        return Likeness(self.start, openings=[unit[:1] for unit in units])


def _decoder_after(begun: bytes) -> utf8.Decoder | None:
    """None if these bytes begin a label, not a character."""
    decoder: utf8.Decoder | None = _ANY_CHARACTER
    for byte in begun:
        decoder = decoder and next((to for bits, to in decoder.edges if bits >> byte & 1), None)
    return decoder


_rules: WeakValueDictionary[tuple[frozenset[Marker], ...], UntilRule] = WeakValueDictionary()


def until_rule(markers: Iterable[Marker], avoiding: Iterable[Marker]) -> UntilRule:
    """Equal markers get one rule."""
    key = frozenset(markers), frozenset(avoiding)
    return _rules.get(key) or _rules.setdefault(key, UntilRule(*key))

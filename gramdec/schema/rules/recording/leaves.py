"""JSON values as sets of leaves, so that equality does not depend on spacing or key order.

A leaf is a path and what is there: a scalar's canonical text, or a container's size. The leaves of
the values seen so far form a trie. While a value is being written, its *candidates* are the earlier
values that it could still turn out to equal.
"""

from __future__ import annotations

from functools import lru_cache
from hashlib import blake2b
from sys import getsizeof

from gramdec.cache import Cache

# Bytes that UTF-8 never holds. A text or a step of a path ends with STOP.
STOP, _END_OF_LEAF = b"\xfd", b"\xfe"
# Stands for a text that is unlike any other, where it does not matter which.
UNKNOWN = b"\xfc"
_SHORT_ENDING = 4


def of_scalar(text: bytes) -> bytes:
    return text + STOP + _END_OF_LEAF


def of_size(is_object: bool, size: int) -> bytes:
    return of_scalar(b"%c%d" % (b"]}"[is_object], size))


def step_to(key: bytes | None, index: int) -> bytes:
    """The step of a path that leads to an object's member or, without a key, to an array's item."""
    return (b"[%d" % index if key is None else b"{" + key) + STOP


def under(step: bytes, leaves: bytes) -> bytes:
    """A member's leaves as leaves of its container."""
    return b"".join(step + leaf + _END_OF_LEAF for leaf in _each(leaves))


def in_order(leaves: bytes) -> bytes:
    """The same bytes for all equal values."""
    return _END_OF_LEAF.join(sorted(_each(leaves))) + _END_OF_LEAF


def _each(leaves: bytes) -> list[bytes]:
    return leaves.split(_END_OF_LEAF)[:-1]


class Node:
    """An immutable trie. `holders` has a bit for each value with a leaf through this node."""

    __slots__ = ("_children", "_tail", "holders")

    def __init__(
        self, holders: int, children: dict[int, Node] | None, tail: tuple[bytes, int] = (b"", 0)
    ) -> None:
        """Without `children`, one leaf goes on alone: `tail` is its text and the offset reached."""
        self.holders, self._children, self._tail = holders, children, tail

    @property
    def children(self) -> dict[int, Node]:
        if self._children is None:
            text, offset = self._tail
            rest = text[offset : offset + 1]
            self._children = {byte: _chain(self.holders, text, offset + 1) for byte in rest}
        return self._children

    def find(self, data: bytes) -> Node | None:
        node: Node | None = self
        for byte in data:
            if node is None:
                break
            node = node.children.get(byte)
        return node


def _chain(holders: int, text: bytes, offset: int) -> Node:
    """Short endings of scalars are shared, and so are the states that watch for them."""
    if holders == 1 and len(text) - offset <= _SHORT_ENDING:
        return _shared_ending(text[offset:])
    return Node(holders, None, (text, offset))


@lru_cache(maxsize=1024)
def _shared_ending(text: bytes) -> Node:
    return Node(1, None, (text, 0))


# For each array or object that compares the value: a place in its trie, and the candidates as bits.
Candidates = tuple[tuple[Node, int], ...]


def after(candidates: Candidates, data: bytes) -> Candidates:
    """Those with a leaf that goes on with these bytes, and the place after them."""
    found = ((node.find(data), bits) for node, bits in candidates)
    return tuple(
        (node, bits & node.holders) for node, bits in found if node and bits & node.holders
    )


def by_next_byte(candidates: Candidates) -> dict[int, Candidates]:
    """`after` for each byte that some candidate goes on with."""
    found: dict[int, Candidates] = {}
    for node, bits in candidates:
        for byte, child in node.children.items():
            if holders := bits & child.holders:
                found[byte] = (*found.get(byte, ()), (child, holders))
    return found


def holding(candidates: Candidates, *starts: bytes) -> Candidates:
    """Those with a leaf that begins with each of these, at the same place as before."""
    kept = []
    for node, bits in candidates:
        for start in starts:
            found = node.find(start)
            bits &= found.holders if found else 0
            if not bits:
                break
        else:
            kept.append((node, bits))
    return tuple(kept)


def agreeing(candidates: Candidates, leaves: bytes) -> Candidates:
    # A container's size comes last, and tells the most.
    return holding(candidates, *reversed(_each(leaves))) if candidates else ()


class Seen:
    """An immutable set of values. Adding one costs its own size, and comparing two sets nothing."""

    __slots__ = ("_cache", "_digest", "_trie")

    def __init__(self, root: Node, newest: bytes, digest: bytes, cache: Cache | None) -> None:
        # Most sets are only a way that an item might end, so the newest joins the trie when asked.
        self._trie, self._digest, self._cache = (root, newest), digest, cache

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Seen) and self._digest == other._digest

    @property
    def candidates(self) -> Candidates:
        root = self._root()
        return ((root, root.holders),) if root.holders else ()

    def adding(self, leaves: bytes, cache: Cache) -> Seen | None:
        """None if the value is there already."""
        if UNKNOWN in leaves:
            return self
        if agreeing(self.candidates, leaves):
            return None
        cache.charge(_GOES_WITH_STATES, 300 + len(leaves))
        digest = blake2b(self._digest + leaves, digest_size=24).digest()
        return Seen(self._root(), leaves, digest, cache)

    def _root(self) -> Node:
        root, newest = self._trie
        if newest and self._cache:
            each = _each(newest)
            # A value of one leaf needs no bit of its own to tell which leaves belong together.
            bit = 1 << max(root.holders.bit_length(), 1) if len(each) > 1 else 1
            root, size = _with_leaves(root, each, bit)
            self._trie = root, b""
            self._cache.charge(_GOES_WITH_STATES, size)
        return root


NOTHING_SEEN = Seen(Node(0, {}), b"", bytes(24), None)


class _GoesWithStates:
    """The holder of what only states hold."""

    def forget(self) -> None:
        pass


_GOES_WITH_STATES = _GoesWithStates()


def _with_leaves(root: Node, leaves: list[bytes], bit: int) -> tuple[Node, int]:
    """A new trie that shares all but these paths with the old, and the bytes that it adds."""
    copies: set[Node] = set()
    # Along a chain, one large integer serves every node.
    joined: dict[int, int] = {}

    def copy_of(node: Node) -> Node:
        if node not in copies:
            holders = joined.setdefault(node.holders, node.holders | bit)
            copies.add(node := Node(holders, dict(node.children)))
        return node

    root = copy_of(root)
    for leaf in leaves:
        node = root
        for offset, byte in enumerate(leaf, 1):
            if byte not in node.children:
                node.children[byte] = _chain(bit, leaf, offset)
                break
            node.children[byte] = node = copy_of(node.children[byte])
    size = sum(64 + getsizeof(node.children) for node in copies)
    return root, size + sum(170 + len(leaf) for leaf in leaves) + len(joined) * getsizeof(bit)

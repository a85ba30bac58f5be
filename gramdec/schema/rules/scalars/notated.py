"""Strings in a notation's quotes. Each byte is passed on, as JSON spells it, to the JSON rule."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from gramdec.cache import SHARED, Cache
from gramdec.pda.rule import Likeness, Moves, Rule, State
from gramdec.schema.notation import Quotes
from gramdec.schema.rules.scalars import spelling
from gramdec.schema.rules.scalars.strings import QUOTE

_BACKSLASH, _APOSTROPHE = b"\\'"
_ESCAPES = {
    byte: (spelling.canonical(chr(byte)) or b"")[1:-1] for byte in (*range(0x20), QUOTE, _BACKSLASH)
}

# The rest of each closing that may have begun, earliest first, and whether the text may end there.
Begun = tuple[tuple[bytes, bool], ...]
# The JSON rule's state, or None if only a closing can go on. None after the closing.
RawKey = tuple[State | None, Begun] | None
# The JSON rule's state, and whether a backslash is still to be passed on. None after the closing.
EscapedKey = tuple[State, bool] | None


def _edges(state: State) -> dict[int, State]:
    return dict((state.moves or state.expand()).edges)


def _after(state: State, data: bytes) -> State | None:
    for byte in data:
        target = (state.moves or state.expand()).edges.get(byte)
        if target is None:
            return None
        state = target
    return state


def _likeness(inner: State, horizon: int) -> Likeness | None:
    """The JSON rule's depths count characters, so they hold for any spelling."""
    likeness = inner.rule.likeness(inner.key, horizon)
    return likeness if likeness and not likeness.without else None


class _RawContents(Rule[RawKey]):
    lexical = True

    def __init__(self, closings: tuple[bytes, ...], cache: Cache, name: str | None) -> None:
        super().__init__(None, cache, name)
        self._closings = closings

    def reading(self, inner: State) -> State:
        return self.state((inner, ()))

    def expand(self, key: RawKey) -> Moves:
        if key is None:
            return Moves({}, final=True)
        inner, begun = key
        text = _edges(inner) if inner else {}
        may_end = QUOTE in text
        for byte, escape in _ESCAPES.items():
            text.pop(byte, None)
            if inner and (target := _after(inner, escape)):
                text[byte] = target
        edges = {byte: self.reading(target) for byte, target in text.items()}
        begun += tuple((closing, may_end) for closing in self._closings)
        for byte in {rest[0] for rest, _ in begun}:
            edges.pop(byte, None)
            going_on = [(rest[1:], is_valid) for rest, is_valid in begun if rest[0] == byte]
            if target := self._within_closings(text.get(byte), going_on):
                edges[byte] = target
        return Moves(edges)

    def _within_closings(
        self, inner: State | None, begun: list[tuple[bytes, bool]]
    ) -> State | None:
        kept: dict[bytes, bool] = {}
        for rest, is_valid in begun:
            if not any(rest.startswith(earlier) for earlier in kept):  # That one would end first.
                kept[rest] = is_valid
        if b"" in kept:
            return self.start if kept[b""] else None
        return self.state((inner, tuple(kept.items()))) if inner or any(kept.values()) else None

    def distance(self, key: RawKey) -> int:
        if key is None:
            return 0
        inner, begun = key
        ways = [len(rest) for rest, is_valid in begun if is_valid]
        return min(ways + [inner.distance - 1 + len(c) for c in self._closings if inner])

    def likeness(self, key: RawKey, horizon: int) -> Likeness | None:
        likeness = _likeness(key[0], horizon) if key and key[0] and not key[1] else None
        return likeness and likeness._replace(twin=self.reading(likeness.twin))


class _EscapedContents(Rule[EscapedKey]):
    lexical = True

    def __init__(self, closing: int, cache: Cache, name: str | None) -> None:
        super().__init__(None, cache, name)
        self._closing = closing

    def reading(self, inner: State) -> State:
        return self.state((inner, False))

    def expand(self, key: EscapedKey) -> Moves:
        if key is None:
            return Moves({}, final=True)
        inner, is_in_escape = key
        text = _edges(inner)
        if is_in_escape:
            escaped = _edges(text[_BACKSLASH]) if _BACKSLASH in text else {}
            escaped |= {_APOSTROPHE: text[_APOSTROPHE]} if _APOSTROPHE in text else {}
            return Moves({byte: self.reading(target) for byte, target in escaped.items()})
        edges = {byte: self.reading(target) for byte, target in text.items() if byte != QUOTE}
        for byte in b'\n\t"':
            if target := _after(inner, _ESCAPES[byte]):
                edges[byte] = self.reading(target)
        if _BACKSLASH in text or _APOSTROPHE in text:
            edges[_BACKSLASH] = self.state((inner, True))
        edges.pop(self._closing, None)
        if QUOTE in text:
            edges[self._closing] = self.start
        return Moves(edges)

    def distance(self, key: EscapedKey) -> int:
        if key is None:
            return 0
        if not key[1]:
            return key[0].distance
        return 1 + min(target.distance for target in _edges(self.state(key)).values())

    def likeness(self, key: EscapedKey, horizon: int) -> Likeness | None:
        likeness = _likeness(key[0], horizon) if key and not key[1] else None
        return likeness and likeness._replace(twin=self.reading(likeness.twin))


def _contents(quotes: Quotes, cache: Cache, name: str | None) -> _RawContents | _EscapedContents:
    if quotes.is_escaped:
        return _EscapedContents(quotes.closings[0][0], cache, name)
    return _RawContents(quotes.closings, cache, name)


_shared_contents = lru_cache(maxsize=64)(_contents)


def notated_contents(quotes: Quotes, inner: State) -> State:
    """The state after the opening, given that of a JSON string after its own."""
    rule = inner.rule
    contents = _shared_contents if rule.cache is SHARED else _contents
    return contents(quotes, rule.cache, rule.name).reading(inner)


def notated_text(quotes: Quotes, text: str) -> bytes | None:
    """What follows the opening, or None if these quotes cannot hold the text."""
    spelled, closing = spelling.canonical(text), quotes.closings[0]
    if spelled is None:
        return None
    if not quotes.is_escaped:
        raw = text.encode() + closing
        ends_early = any(one in raw[:-1] for one in quotes.closings)
        return None if ends_early else raw
    if closing == b'"':
        return spelled[1:]
    return spelled[1:-1].replace(b'\\"', b'"').replace(closing, b"\\" + closing) + closing


class NotatedString(Rule[int]):
    """A whole string. The key is how much of the opening has been read."""

    lexical = True
    nullable = False

    def __init__(self, quotes: Quotes, in_json: Rule[Any]) -> None:
        super().__init__(0, in_json.cache, in_json.name)
        self._quotes, self._in_json = quotes, in_json
        self.closing = quotes.closings[0][-1:]

    @property
    def _inside(self) -> State:
        return notated_contents(self._quotes, _edges(self._in_json.start)[QUOTE])

    def expand(self, key: int) -> Moves:
        opening, inside = self._quotes.opening, self._inside
        if not opening:
            return inside.moves or inside.expand()
        return Moves({opening[key]: self.state(key + 1) if key + 1 < len(opening) else inside})

    def distance(self, key: int) -> int:
        return len(self._quotes.opening) - key + self._inside.distance

    def likeness(self, key: int, horizon: int) -> Likeness | None:
        return None if self._quotes.opening else Likeness(self._inside)


_shared_string = lru_cache(maxsize=4096)(NotatedString)


def notated_string(quotes: Quotes, in_json: Rule[Any]) -> NotatedString:
    """Raw text needs the JSON rule to be in the canonical spelling."""
    return (_shared_string if in_json.cache is SHARED else NotatedString)(quotes, in_json)

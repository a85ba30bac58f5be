"""Reads bytes that arrive a token at a time. A generator yields to wait for more of them."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import regex

T = TypeVar("T")
Reading = Generator[None, None, T]
Pattern = regex.Pattern[bytes]
Match = regex.Match[bytes]


class StrayedError(Exception):
    """The bytes have ended in the middle of a call, or are not what its format has."""


class Cursor:
    """`rest` is what has come and is not yet read, and `offset` counts the bytes before it."""

    def __init__(self) -> None:
        self.rest = b""
        self.offset = 0
        self.is_over = False

    def take(self, count: int) -> bytes:
        taken, self.rest = self.rest[:count], self.rest[count:]
        self.offset += len(taken)
        return taken

    def peek(self, patterns: Sequence[Pattern]) -> Reading[Match | None]:
        """The longest match of these at the cursor, once more bytes could not change it."""
        while True:
            found = [m for p in patterns if (m := p.match(self.rest, partial=not self.is_over))]
            if not any(match.partial for match in found):
                return max(found, key=lambda match: match.end(), default=None)
            yield

    def accept(self, *patterns: Pattern) -> Reading[Match | None]:
        if match := (yield from self.peek(patterns)):
            self.take(match.end())
        return match

    def expect(self, *patterns: Pattern) -> Reading[Match]:
        if match := (yield from self.accept(*patterns)):
            return match
        raise StrayedError

    def until(
        self, closings: Sequence[bytes], give: Callable[[bytes], None]
    ) -> Reading[bytes | None]:
        """Hand on all before the first of the `closings`, and return that one, still unread."""
        while True:
            if found := [(self.rest.find(c), c) for c in closings if c in self.rest]:
                start, closing = min(found)
                give(self.take(start))
                return closing
            if self.is_over:
                give(self.take(len(self.rest)))
                return None
            give(self.take(len(self.rest) - self._doubtful(closings)))
            yield

    def _doubtful(self, closings: Sequence[bytes]) -> int:
        """How many of the last bytes may yet turn out to begin a closing."""
        rest = self.rest
        sizes = (
            n for c in closings if c[:1] in rest for n in range(len(c)) if rest.endswith(c[:n])
        )
        return max(sizes, default=0)

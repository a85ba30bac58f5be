"""Ends an answer's text at a stop string, which may span several tokens."""

from collections.abc import Sequence

from gramdec.serve.reply import Content


class StopScanner:
    """Holds back the content that may yet turn out to begin one of the `stops`."""

    def __init__(self, stops: Sequence[str]) -> None:
        self.found: str | None = None
        self._stops = stops
        self._held: list[Content] = []

    def add(self, content: Content) -> list[Content]:
        """The content that is now known to come before any stop string."""
        self._held.append(content)
        text = "".join(piece.text for piece in self._held)
        if hits := [stop for stop in self._stops if stop in text]:
            # The first to end, so that the split into tokens changes nothing.
            self.found = min(hits, key=lambda stop: (text.find(stop) + len(stop), -len(stop)))
            return self._cut_at(text.find(self.found))
        safe, released = self._first_doubt(text), []
        while self._held and len(self._held[0].text) <= safe:
            safe -= len(self._held[0].text)
            released.append(self._held.pop(0))
        return released

    def flush(self) -> list[Content]:
        held, self._held = self._held, []
        return held

    def _first_doubt(self, text: str) -> int:
        doubts = (n for n in range(len(text)) for stop in self._stops if stop.startswith(text[n:]))
        return next(doubts, len(text))

    def _cut_at(self, length: int) -> list[Content]:
        kept = []
        for piece in self.flush():
            if length > 0:
                kept.append(Content(piece.text[:length], piece.logprobs))
            length -= len(piece.text)
        return kept

"""The rule for a quote: the places in the source that still fit, beside the string's own rule."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from gramdec.cache import Cache
from gramdec.fuel import burn
from gramdec.pda.rule import Moves, Rule, State
from gramdec.regular import languages, lengths
from gramdec.schema.quotes.quotable import Quotable
from gramdec.schema.rules.scalars.strings import QUOTE as _MARK
from gramdec.schema.rules.scalars.strings import string_contents, string_rule
from gramdec.schema.shapes import ObjectSpec, Shape, StringSpec

QUOTE_RULE = "quote"

# An offset that the text so far may have reached, and the nearest at which it could then end.
Place = tuple[int, int]
# The state of the string's own rule, and the places. True before the string; False after it.
Key = tuple[State, tuple[Place, ...]] | bool


def mentions_quote(shape: Shape) -> bool:
    """Whether these values, or their keys, depend on the source. Their members are not asked."""
    strings = list(shape.get("string", ()))
    for spec in shape.get("object", ()):
        assert isinstance(spec, ObjectSpec)
        strings += [*(spec.names or ()), *(witness.key for witness in spec.witnesses)]
    return any(isinstance(spec, StringSpec) and spec.is_quote is not None for spec in strings)


def quote_rule(spec: StringSpec, source: Quotable | None, cache: Cache) -> Rule[Any] | None:
    """For a spec whose `is_quote` is set. Without a source, as if any string could be quoted."""
    plain = replace(spec, is_quote=None)
    if not spec.is_quote:
        # Only of listed strings is it known that they are no quotes.
        listed = spec.language.parts if isinstance(spec.language, languages.Words) else ()
        kept = [word for word in listed if source is None or source.place(word) is None]
        plain = replace(plain, language=languages.words(kept))
    if lengths.within(plain.language, plain.least, plain.most) is None:
        return None
    if source is None or not spec.is_quote:
        return string_rule(plain, True)
    rule = _QuoteRule(string_contents(plain, True), source, cache)
    return rule if rule.first_places else None


class _QuoteRule(Rule[Key]):
    """A place is kept only while the quote can end there, so there are no dead ends."""

    lexical = True
    nullable = False

    def __init__(self, contents: State, source: Quotable, cache: Cache) -> None:
        super().__init__(True, cache, QUOTE_RULE)
        self._contents, self._source = contents, source
        self._later_ends: dict[tuple[State, int], int | None] = {}
        ends = ((start, self._next_end(contents, start)) for start in source.starts)
        self.first_places = tuple((start, end) for start, end in ends if end)

    def expand(self, key: Key) -> Moves:
        if isinstance(key, bool):
            inside = {_MARK: self.state((self._contents, self.first_places))} if key else {}
            return Moves(inside, final=not key)
        contents, places = key
        self.cache.charge(self, 100 * len(places))
        spelled, edges = self._source.spelled, {}
        groups: dict[int, list[Place]] = defaultdict(list)
        for offset, end in places:
            if offset < end:
                groups[spelled[offset]].append((offset + 1, end))
                continue
            edges[_MARK] = self.state(False)
            if later := self._next_end(contents, offset):
                groups[spelled[offset]].append((offset + 1, later))
        targets = (contents.moves or contents.expand()).edges
        edges |= {byte: self.state((targets[byte], tuple(group))) for byte, group in groups.items()}
        return Moves(edges)

    def distance(self, key: Key) -> int:
        if isinstance(key, bool):
            return 1 + self.distance((self._contents, self.first_places)) if key else 0
        return 1 + min(end - offset for offset, end in key[1])

    def likely_byte(self, key: Key) -> int | None:
        """Where the source leaves one way on, the quote more often takes it than ends."""
        state = self.state(key)
        onward = (state.moves or state.expand()).edges.keys() - {_MARK}
        return onward.pop() if len(onward) == 1 else None

    def forget(self) -> None:
        super().forget()
        self._later_ends = {}

    def _next_end(self, contents: State, start: int) -> int | None:
        """The first end of a word after `start` at which the string may end too."""
        spelled, ends = self._source.spelled, self._source.ends
        passed: list[tuple[State, int]] = []
        found, offset = None, start
        edges = (contents.moves or contents.expand()).edges
        while offset < len(spelled) and (state := edges.get(spelled[offset])):
            offset += 1
            edges = (state.moves or state.expand()).edges
            if offset in ends:
                found = offset if _MARK in edges else self._later_ends.get((state, offset), 0)
                if found != 0:
                    break
                passed.append((state, offset))
        burn(1 + (offset - start) // 4)
        # A pattern may send the search far, and from every word before this one too.
        if passed:
            self._later_ends.update(dict.fromkeys(passed, found or None))
            self.cache.charge(self, 150 * len(passed))
        return found or None

"""How strings are delimited in a call, and any grammar's text spelled as such a string."""

from collections.abc import Iterable

from gramdec.chat.formats.marks import has_token
from gramdec.chat.formats.shapes import Block
from gramdec.pda.automaton import Automaton
from gramdec.pda.compose.lowering import Parts
from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.rule import Moves, Rule
from gramdec.schema.notation import Quotes

JSON_QUOTES = Quotes(b'"', (b'"',), is_escaped=True)
_SINGLE_QUOTES = Quotes(b"'", (b"'",), is_escaped=True)
ESCAPES = dict(zip(b"\"'\\/bfnrt", b"\"'\\/\b\f\n\r\t", strict=True))
_BACKSLASH = b"\\"

# The inner grammar's position, and an escape or a closing that has begun. None: it has closed.
Key = tuple[Position, bytes] | None


def quotes_of(string: Block) -> tuple[Quotes, ...]:
    """A model that was shown one of Python's quotes writes the other too."""
    if string.opening == string.closing and string.opening in (b'"', b"'"):
        return JSON_QUOTES, _SINGLE_QUOTES
    closings = dict.fromkeys([string.closing, string.closing.lstrip()])
    return (Quotes(string.opening, tuple(closings)),)


def quoted(automaton: Automaton, quotes: Quotes) -> Automaton:
    """The automaton's sentences, from after the opening quote to after the closing one."""
    rule = _QuotedRule(Parser(automaton), quotes)
    return Automaton(rule, automaton.cache, parts=Parts(caches=automaton.parts.caches))


class _QuotedRule(Rule[Key]):
    """Runs the inner grammar's own parser, so its masks cost more than that grammar's do."""

    lexical = True
    nullable = False

    def __init__(self, parser: Parser, quotes: Quotes) -> None:
        super().__init__((parser.start, b""), parser.cache, "input")
        self._parser = parser
        self._quotes = quotes

    def expand(self, key: Key) -> Moves:
        if key is None:
            return Moves({}, final=True)
        steps = self._escaped_steps if self._quotes.is_escaped else self._raw_steps
        return Moves({byte: self.state(after) for byte, after in steps(*key)})

    def _escaped_steps(self, position: Position, begun: bytes) -> Iterable[tuple[int, Key]]:
        escapes = [
            (letter, (after, b""))
            for letter, byte in ESCAPES.items()
            if (after := self._parser.step(position, byte)) is not DEAD
            and (letter != ord("'") or self._quotes != JSON_QUOTES)
        ]
        if begun:
            yield from escapes
            return
        closing = self._quotes.closings[0][0]
        for byte in self._readable(position) - {closing, *_BACKSLASH}:
            if byte >= 0x20 and (after := self._parser.step(position, byte)) is not DEAD:
                yield byte, (after, b"")
        if escapes:
            yield _BACKSLASH[0], (position, _BACKSLASH)
        if self._parser.is_complete(position):
            yield closing, None

    def _raw_steps(self, position: Position, begun: bytes) -> Iterable[tuple[int, Key]]:
        parser, closings = self._parser, self._quotes.closings
        for byte in range(256) if begun else self._readable(position) | {c[0] for c in closings}:
            held, after = begun + bytes([byte]), position
            while after is not DEAD and not any(c.startswith(held) for c in closings):
                after, held = DEAD if has_token(held[:1]) else parser.step(after, held[0]), held[1:]
            if after is DEAD:
                continue
            may_close = parser.is_complete(after)
            if held in closings:
                yield from [(byte, None)] if may_close else []
            elif may_close or parser.jump(after, held) is not DEAD:
                yield byte, (after, held)

    def _readable(self, position: Position) -> set[int]:
        states = (state for state, _, _ in self._parser.readers(position))
        return {byte for state in states for byte in (state.moves or state.expand()).edges}

    def distance(self, key: Key) -> int:
        if key is None:
            return 0
        position, begun = key
        return max(position.distance + min(map(len, self._quotes.closings)) - len(begun), 1)

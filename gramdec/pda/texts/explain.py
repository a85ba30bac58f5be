"""A position in the user's terms: the open rules, what may come next, and a verdict on a text."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from gramdec.errors import GramdecError
from gramdec.pda.compose.labels import OPEN, shown, spelling_end
from gramdec.pda.parse.frames import Caller, Frame
from gramdec.pda.parse.parser import DEAD, Parser, Position
from gramdec.pda.rule import State
from gramdec.pda.texts.completion import next_bytes
from gramdec.text import line_and_column, printable, quoted

END_OF_TEXT = "end of text"
_LONGEST_LITERAL = 40


@dataclass(frozen=True)
class Verdict:
    """`offset` indexes the text as given, `str` or `bytes`; `line` and `column` count from 1."""

    status: Literal["complete", "prefix", "rejected"]
    offset: int
    line: int
    column: int
    expected: tuple[str, ...]
    stack: tuple[str, ...]


def encoded(text: str | bytes) -> bytes:
    if not isinstance(text, str | bytes | bytearray):
        raise GramdecError(f"expected a text as str or bytes, not {type(text).__name__}")
    # A lone surrogate becomes bytes that no character class matches.
    return text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)


def read_text(parser: Parser, data: bytes) -> tuple[Position, int]:
    """The farthest position that a text reaches from the start, and the bytes that it took."""
    if not parser.labels:
        return parser.feed(parser.start, data)
    return deque(positions_along(parser, data.partition(bytes([OPEN]))[0]), maxlen=1)[0]


def positions_along(parser: Parser, data: bytes, start: int = 0) -> Iterator[tuple[Position, int]]:
    """Each position that the text from `start` on reaches, with its offset.

    A token's name is read both as that token and as text. With no tokenizer to ask, "any token
    but these" is any text that is not empty.
    """
    arrivals: dict[int, list[Position]] = defaultdict(list, {start: [parser.start]})
    after_any_text = DEAD
    for offset in range(start, len(data) + 1):
        arrived = arrivals.pop(offset, [])
        is_between_characters = offset == len(data) or not 0x80 <= data[offset] < 0xC0
        position = parser.union([*arrived, after_any_text] if is_between_characters else arrived)
        if position is DEAD:
            if not arrivals and after_any_text is DEAD:
                break
            continue
        yield position, offset
        if offset < len(data):
            arrivals[offset + 1].append(parser.step(position, data[offset]))
        for label, after in parser.after_labels(position, parser.labels).items():
            if parser.labels[label].negated:
                after_any_text = parser.union([after_any_text, after])
            elif end := spelling_end(parser.labels[label], data, offset):
                arrivals[end].append(after)


def judge(parser: Parser, text: str | bytes) -> Verdict:
    data = encoded(text)
    position, offset = read_text(parser, data)
    status: Literal["complete", "prefix", "rejected"]
    if offset < len(data):
        status = "rejected"
        if (boundary := _character_start(data, offset)) < offset:
            position, offset = read_text(parser, data[:boundary])
    else:
        status = "complete" if parser.is_complete(position) else "prefix"
    before = data[:offset].decode(errors="replace")
    line, column = line_and_column(before, len(before))
    offset = len(before) if isinstance(text, str) else offset
    return Verdict(status, offset, line, column, expected(parser, position), stack(position))


def _character_start(data: bytes, offset: int) -> int:
    start = offset
    while start > max(offset - 3, 0) and 0x80 <= data[start] < 0xC0:
        start -= 1
    return start if data[start] >= 0xC0 else offset


def stacks(position: Position) -> list[tuple[str, ...]]:
    """The open rules of each live parse, outermost first; the deepest parse comes first."""
    found = {_open_rules(state, frame) for state, frame, _ in position.parses}
    return sorted(found, key=lambda names: (-len(names), names))


def stack(position: Position) -> tuple[str, ...]:
    return stacks(position)[0]


def _open_rules(state: State, frame: Frame) -> tuple[str, ...]:
    inner_first: list[str] = []
    is_open = False
    caller: Caller | None = (state, frame)
    while caller:
        state, frame = caller
        moves = state.moves or state.expand()
        is_open = is_open or bool(moves.edges or moves.calls)
        if is_open:
            inner_first += reversed(state.rule.names(state.key))
        caller = frame.nearest_caller
    return tuple(reversed(inner_first))


def expected(parser: Parser, position: Position) -> tuple[str, ...]:
    """Literals such as `"true"` first, then tokens, classes such as `[0-9]`, and the end."""
    labels = parser.after_labels(position, parser.labels) if parser.labels else {}
    literals: set[str] = set()
    loose: set[int] = set()
    for _, group in next_bytes(parser, position):
        if len(group) > 1:
            loose.update(byte for byte in group if parser.step(position, byte) is not DEAD)
    for state, _, _ in parser.readers(position):
        for byte, target in (state.moves or state.expand()).edges.items():
            if (labels and byte == OPEN) or parser.step(position, byte) is DEAD:
                continue
            texts = [bytes([byte]) + rest for rest in _forced_texts(target)]
            if byte not in loose or len(texts[0]) > 1:
                if all(_is_text(text) for text in texts):
                    literals.update(map(quoted, texts))
                else:
                    loose.add(byte)
    ending = [END_OF_TEXT] if parser.is_complete(position) else []
    tokens = sorted(printable(shown(label)) for label in labels)
    return (*sorted(literals), *tokens, *_classes(loose), *ending)


def _forced_texts(state: State) -> list[bytes]:
    """What a state must read next in its rule: one text, or a few if it chooses among literals."""
    names = state.rule.names(state.key)
    texts: list[bytes] = []
    todo = [(b"", state)]
    while todo:
        text, state = todo.pop()
        edges, calls, final, _ = state.moves or state.expand()
        branches = len(edges) + len(texts) + len(todo)
        few = len(edges) == 1 or (branches <= 4 and len(set(edges.values())) == len(edges))
        has_left = _is_text(text) and state.rule.names(state.key)[: len(names)] != names
        if (
            calls
            or final
            or has_left
            or OPEN in edges
            or not (edges and few)
            or len(text) >= _LONGEST_LITERAL
        ):
            texts.append(text)
        else:
            todo += [(text + bytes([byte]), target) for byte, target in sorted(edges.items())]
    return texts


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _classes(members: set[int]) -> list[str]:
    spaces = members & set(b" \t\n\r\f\v") if {9, 10, 32} <= members else set()
    ascii_members = sorted(byte for byte in members - spaces if byte < 0x80)
    parts = []
    for _, pairs in groupby(enumerate(ascii_members), lambda pair: pair[1] - pair[0]):
        run = ["\\" * (byte in b"\\]^-") + chr(byte) for _, byte in pairs]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 2 else "".join(run))
    found = [f"[{printable(''.join(parts))}]"] if parts else []
    if spaces:
        found.append("whitespace")
    if any(byte >= 0x80 for byte in members):
        found.append("a non-ASCII character")
    return found

"""All that has been written of one reply: its tokens, their events, and the parser's position."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gramdec.chat.events import Event, Text, Thinking
from gramdec.chat.reply.reader import ReplyReader, Stage
from gramdec.chat.template import label
from gramdec.engine.request import Request
from gramdec.grammar import automaton_of
from gramdec.pda.parse.parser import DEAD
from gramdec.values.fields import Written
from gramdec.values.partial import Partial, PartialReader


class Scored(NamedTuple):
    """What the model made of a token."""

    logprob: float = math.nan
    masked_logprob: float | None = None
    top_logprobs: dict[int, float] | None = None


class Entry(NamedTuple):
    """A generated token, and where its bytes lie for the reader."""

    token: int
    start: int
    end: int
    scored: Scored
    by_closing: bool


class News(NamedTuple):
    """What one step adds."""

    events: tuple[Event, ...]
    text: str
    thinking: str
    partial: Partial


class Transcript:
    """Takes each token once it is decided. `news` gives what the latest ones added."""

    def __init__(self, request: Request, may_think: bool) -> None:
        turn, masker = request.turn, request.masker
        self.history = list(turn.prompt)  # The prompt, then every token generated.
        self.reader = ReplyReader(turn.plan, may_think)
        self.data = bytearray(turn.entry(may_think))  # What the grammar has read.
        self.position = masker.parser.jump(masker.parser.start, bytes(self.data))
        # The same among the replies that call no tool, which are all that closing may write.
        self.closable = masker.parser.jump(masker.parser.start, turn.entry(may_think, False))
        # Only under `observe`. The position then stays at the last that fitted.
        self.has_left_grammar = False
        self.thinking_tokens = 0
        self._masker = masker
        self._is_bare = turn.plan.is_bare
        self._may_think = may_think and turn.plan.thoughts != "none"
        self._entries: list[Entry] = []
        self._events: list[Event] = []
        self._texts: list[str] = []
        self._thoughts: list[str] = []
        constraint = turn.plan.constraint
        self._partial = PartialReader(automaton_of(constraint) if constraint else None)

    @property
    def text(self) -> str:
        return "".join(self._texts)

    @property
    def thinking(self) -> str:
        return "".join(self._thoughts).strip()

    @property
    def was_closed(self) -> bool:
        return any(entry.by_closing for entry in self._entries)

    def latest(self, most: int) -> list[int]:
        """Of the generated tokens."""
        return self.history[len(self.history) - min(most, len(self._entries)) :]

    def append(self, token: int, scored: Scored, by_closing: bool) -> bool:
        """Whether the token belongs to the thinking."""
        masker, before = self._masker, self.reader.stage
        after = masker.advance(self.position, token)
        is_closable = self.closable is self.position
        self.closable = after if is_closable else masker.advance(self.closable, token)
        self.has_left_grammar |= after is DEAD
        if not self.has_left_grammar:
            self.position = after
        data = self._bytes_of(token)
        start = self._entries[-1].end if self._entries else 0
        self._entries.append(Entry(token, start, start + len(data), scored, by_closing))
        self.history.append(token)
        self.data += data
        self._events += self.reader.read(data)
        return self._may_think and self._count_thinking(before)

    def news(self, *, is_last: bool, is_whole: bool) -> News:
        if is_last:
            self._events += self.reader.finish(is_whole)
        events, self._events = tuple(self._events), []
        text = thinking = ""
        for event in events:
            if isinstance(event, Text):
                text += event.text
            elif isinstance(event, Thinking):
                thinking += event.text
        self._texts.append(text)
        self._thoughts.append(thinking)
        return News(events, text, thinking, self._partial.add(text, is_last=is_whole))

    def answer(self) -> Iterator[tuple[Entry, Written]]:
        """The tokens of the answer's text, each with its share of that."""
        for entry in self._entries:
            _, start, end, scored, by_closing = entry
            size = sum(max(min(end, b) - max(start, a), 0) for a, b in self.reader.text_spans)
            if size and not self._masker.vocabulary[entry.token]:
                size = len(self._masker.vocabulary.spelling(entry.token))
            if size or self._is_bare:
                yield entry, Written(size, scored.masked_logprob, by_closing)

    def _bytes_of(self, token: int) -> bytes:
        """A control token that no grammar asked for adds nothing to the text."""
        vocabulary = self._masker.vocabulary
        if data := vocabulary[token]:
            return data
        is_stray = self.has_left_grammar and self.reader.stage is Stage.TEXT
        return b"" if is_stray or token not in vocabulary.names else label(vocabulary.names[token])

    def _count_thinking(self, before: Stage) -> bool:
        """Whitespace around a thought counts, as does what may yet open one."""
        stage = self.reader.stage
        is_blank = stage is Stage.BETWEEN and not self.reader.pending.strip()
        has_thought = Stage.THOUGHT in (before, stage) and stage is not Stage.TEXT
        is_thinking = has_thought or is_blank or stage is Stage.OPENING
        if before is Stage.OPENING and not (is_thinking or self.reader.has_thought):
            held = (self._bytes_of(entry.token) for entry in self._entries[:-1])
            self.thinking_tokens = sum(data.isspace() for data in held)
        self.thinking_tokens += is_thinking
        return is_thinking

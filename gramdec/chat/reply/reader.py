"""Turns the bytes of a reply, as they come, into events. It follows the grammar, and checks none.

Bytes that may yet turn out to be a mark are held back, so an event is never taken back.
"""

import codecs
import secrets
from enum import Enum, auto

import regex

from gramdec.chat.events import CallArguments, CallEnd, CallStart, Event, Text, Thinking, ToolCall
from gramdec.chat.formats import marks
from gramdec.chat.formats.shapes import CallFormat
from gramdec.chat.reply.arguments import ArgumentsReader
from gramdec.chat.reply.cursor import Cursor, Match, Pattern, Reading, StrayedError
from gramdec.chat.reply.plan import Plan

# The brace of a plain call, and the code fence that models like to put before it. Read backwards.
_BEFORE_ENVELOPE = regex.compile(rb"(?r)\s*(?:`{1,3}(?:j|js|jso|json)?)?\s*(?:\{\s*\"\w*|\{)?\Z")


class Stage(Enum):
    OPENING = auto()  # Nothing yet says whether the model will think.
    THOUGHT = auto()
    BETWEEN = auto()  # Nothing yet says whether text or a call will come.
    TEXT = auto()
    CALLS = auto()
    STRAYED = auto()  # Inside a call that cannot be delivered.


class ReplyReader:
    """Places in the reply are offsets in bytes, in which a control token is its label."""

    def __init__(self, plan: Plan, may_think: bool = True) -> None:
        self.stage = Stage.OPENING
        self.calls: list[ToolCall] = []
        self.has_thought = False
        self.text_spans: list[tuple[int, int]] = []  # Where the answer's text lies.
        self._plan = plan
        self._tools = {tool.name.encode(): tool for tool in plan.toolbox.allowed}
        self._cursor = Cursor()
        self._events: list[Event] = []
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = b""  # The end of the text so far, which a call after it would drop.
        self._is_cut = False
        self._reading = self._reply(may_think)
        self.read(b"")

    @property
    def pending(self) -> bytes:
        """What is held back."""
        return self._cursor.rest

    def read(self, data: bytes) -> list[Event]:
        self._cursor.rest += data
        next(self._reading, None)
        events, self._events = self._events, []
        return events

    def finish(self, is_whole: bool) -> list[Event]:
        """A reply that was cut keeps only its whole characters, and no part of a mark."""
        self._cursor.is_over, self._is_cut = True, not is_whole
        events = self.read(b"")
        if self.stage is Stage.TEXT and is_whole and (rest := self._decoder.decode(b"", True)):
            events.append(Text(rest))
        return events

    def _reply(self, may_think: bool) -> Reading[None]:
        plan, cursor = self._plan, self._cursor
        opening = marks.pattern(plan.format.thought.opening)
        if plan.thoughts == "open" or (
            plan.thoughts == "optional" and may_think and (yield from cursor.accept(opening))
        ):
            yield from self._thought()
        self.stage = Stage.BETWEEN
        try:
            yield from self._answer()
        except StrayedError:
            self.stage = Stage.CALLS if cursor.is_over else Stage.STRAYED

    def _thought(self) -> Reading[None]:
        plan = self._plan
        self.stage, self.has_thought = Stage.THOUGHT, True
        closing = plan.format.thought.closing.strip()
        ends = [closing, *(plan.call_triggers if plan.calls_end_thoughts else ())]
        if (yield from self._cursor.until(ends, self._think)) == closing:
            self._cursor.take(len(closing))
        self._decoder.reset()

    def _answer(self) -> Reading[None]:
        plan, cursor, calls = self._plan, self._cursor, self._plan.usable_calls
        heads = [head for lead in plan.leads for head in self._first_heads(lead)]
        texts = [plan.format.text.opening, plan.preamble.opening if plan.preamble else b""]
        found = yield from cursor.peek([*heads, *map(marks.pattern, filter(None, texts))])
        if found is None and self._is_cut and self._is_begun(heads, texts):
            return
        if found is None or found.re not in heads:
            cursor.take(found.end() if found else 0)
            found = yield from self._text()
        if calls and found:
            yield from self._calls(calls, found)

    def _is_begun(self, heads: list[Pattern], texts: list[bytes]) -> bool:
        """Whether what is held is the start of a mark, and cannot be that of the answer."""
        rest = self._cursor.rest
        if marks.has_token(rest) or any(texts) or self._plan.toolbox.is_required:
            return True
        return not self._plan.constraint and any(h.match(rest, partial=True) for h in heads)

    def _text(self) -> Reading[Match | None]:
        """Returns the head of the call that follows it, still unread."""
        plan, cursor = self._plan, self._cursor
        while plan.skips_gap and not cursor.is_over and not cursor.rest.strip(marks.WHITESPACE):
            yield
        if plan.skips_gap:
            cursor.take(len(cursor.rest) - len(cursor.rest.lstrip(marks.WHITESPACE)))
        self.stage = Stage.TEXT
        ends = [plan.format.text.closing, *(plan.call_triggers if plan.preamble else ())]
        end = yield from cursor.until([end for end in ends if end], self._say)
        if end and plan.preamble and end in plan.call_triggers:
            self.stage = Stage.CALLS
            if head := (yield from cursor.peek(self._first_heads(plan.preamble.closing))):
                return head
            if end != plan.format.text.closing:
                raise StrayedError
            self.stage = Stage.TEXT
        if not (self._is_cut and b'"' in self._held):  # That was the start of an envelope.
            self._give_text(self._held, cursor.offset)
        return None

    def _calls(self, calls: CallFormat, head: Match | None) -> Reading[None]:
        plan, cursor = self._plan, self._cursor
        self.stage = Stage.CALLS
        while head:
            cursor.take(head.end())
            yield from self._call(calls, head["name"])
            if plan.separator is None:
                break
            head = yield from cursor.peek(self._heads(plan.separator))
        if plan.has_text_after and not self._is_cut:
            yield from cursor.expect(marks.pattern(calls.closing))
            self._held = b""
            yield from self._text()

    def _call(self, calls: CallFormat, name: bytes) -> Reading[None]:
        tool, index, id = self._tools[name], len(self.calls), f"call_{secrets.token_hex(12)}"
        self._events.append(CallStart(index, id, tool.name, tool.is_custom))

        def give(text: str) -> None:
            if text and self._events and isinstance(last := self._events[-1], CallArguments):
                self._events[-1] = CallArguments(index, last.text + text)
            elif text:
                self._events.append(CallArguments(index, text))

        arguments = yield from ArgumentsReader(self._cursor, tool, give).read(calls)
        self.calls.append(ToolCall(id, tool.name, arguments, tool.is_custom))
        self._events.append(CallEnd(index, self.calls[-1]))

    def _first_heads(self, before: bytes) -> list[Pattern]:
        return self._heads(before + self._plan.calls.opening) if self._plan.calls else []

    def _heads(self, before: bytes) -> list[Pattern]:
        heads = self._plan.calls.heads if self._plan.calls else ()
        return [marks.pattern(before + head, tuple(self._tools)) for head in heads]

    def _think(self, data: bytes) -> None:
        if text := self._decoded(data):
            self._events.append(Thinking(text))

    def _say(self, data: bytes) -> None:
        data = self._held + data
        kept = data.rstrip() if self._plan.preamble else data
        if self._plan.preamble and self._plan.calls and self._plan.calls.envelope:
            kept = _BEFORE_ENVELOPE.sub(b"", kept, 1)
        self._held = data[len(kept) :]
        self._give_text(kept, self._cursor.offset - len(self._held))

    def _give_text(self, data: bytes, end: int) -> None:
        if not data:
            return
        start, spans = end - len(data), self.text_spans
        spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
        if text := self._decoded(data):
            self._events.append(Text(text))

    def _decoded(self, data: bytes) -> str:
        return self._decoder.decode(marks.spelled(data) if marks.has_token(data) else data)

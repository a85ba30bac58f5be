"""A learnt format is used only if it accepts the template's own calls and reads them back."""

from collections.abc import Iterator
from typing import Any

from gramdec.chat.events import Text, Thinking
from gramdec.chat.formats.calls import UnlearntError
from gramdec.chat.formats.samples import (
    OTHER_TOOL,
    TEXT,
    THOUGHT,
    TOOL,
    Calls,
    Sampler,
    assistant,
    definitions,
)
from gramdec.chat.formats.shapes import CallFormat, ReplyFormat
from gramdec.chat.reply.grammar import entry, reply_automaton
from gramdec.chat.reply.plan import Plan
from gramdec.chat.reply.reader import ReplyReader
from gramdec.chat.tools import Toolbox
from gramdec.pda.parse.parser import Parser

_EVERY_TYPE: dict[str, Any] = {
    "text": "two\nlines, 1 < 2 & café",
    "digits": "42",
    "number": -1.5,
    "flag": True,
    "nothing": None,
    "list": ["a", "b"],
    "object": {"inner": [{"count": 3, "flag": False}]},
}
_CALL, _EMPTY_CALL = (TOOL, _EVERY_TYPE), (OTHER_TOOL, dict[str, Any]())


def prove(sampler: Sampler, format: ReplyFormat, calls: CallFormat) -> None:
    """Raises `UnlearntError`, which says what failed."""
    toolbox = Toolbox.of(definitions([_CALL, _EMPTY_CALL]))
    plan = Plan(format, None, "optional", calls, toolbox)
    parser = Parser(reply_automaton(plan))
    for name, reply, due in _trials(sampler, format, calls):
        position, length = parser.feed(parser.start, entry() + reply.rstrip())
        if length <= len(reply.rstrip()) or not parser.is_complete(position):
            raise UnlearntError(f"the format that was learnt does not accept {name}")
        if _read(plan, reply) != due:
            raise UnlearntError(f"the format that was learnt misreads {name}")


def _trials(
    sampler: Sampler, format: ReplyFormat, calls: CallFormat
) -> Iterator[tuple[str, bytes, tuple[str, str, Calls]]]:
    """What each is, the reply, and its thought, text and calls."""
    cases: dict[str, tuple[str, Calls]] = {
        "a call with each type of argument": ("", [_CALL]),
        "a call without arguments": ("", [_EMPTY_CALL]),
    }
    if calls.separator is not None:
        cases["two calls"] = "", [_EMPTY_CALL, _CALL]
    for name, (text, made) in cases.items():
        yield name, sampler.answer(format.thought, text, made), ("", text, made)
    beside = sampler.answer(format.thought, TEXT, [_CALL])
    if TEXT.encode() in beside and not beside.lstrip().startswith(format.thought.opening.strip()):
        yield "a text and a call", beside, ("", TEXT, [_CALL])
    reply = sampler.reply(assistant("", [_CALL], THOUGHT), definitions([_CALL]))[1]
    if THOUGHT.encode() in reply:
        is_open = reply.lstrip().startswith(THOUGHT.encode())
        yield (
            "a thought and a call",
            format.thought.opening * is_open + reply,
            (THOUGHT, "", [_CALL]),
        )


def _read(plan: Plan, reply: bytes) -> tuple[str, str, Calls]:
    reader = ReplyReader(plan)
    events = [*reader.read(reply), *reader.finish(is_whole=True)]
    thought, text = (
        "".join(event.text for event in events if isinstance(event, kind)).strip()
        for kind in (Thinking, Text)
    )
    return thought, text, [(call.name, call.arguments) for call in reader.calls]

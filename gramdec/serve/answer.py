"""Sorts the bytes of an answer, as they come, into content, tool calls, and what follows a stop."""

import codecs
from dataclasses import dataclass, field

from gramdec.decode.generation import Generation
from gramdec.decode.records import Step
from gramdec.grammar import Grammar
from gramdec.serve.errors import ApiError
from gramdec.serve.tool_format import ToolCall, read_calls


@dataclass(frozen=True)
class Piece:
    """What one step adds. The last piece has the finish reason, and any calls."""

    content: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    finish_reason: str | None = None


class Answer:
    """Content ends at the first of the `marks`: stop strings or, with `calls`, a call's opening."""

    def __init__(self, marks: list[bytes], calls: Grammar | None = None) -> None:
        self._marks = marks
        self._calls = calls
        self._sent = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def follow(self, generation: Generation, step: Step) -> Piece:
        unsent = bytes(generation.answer_bytes[self._sent :])
        mark = min((unsent.find(mark) for mark in self._marks if mark in unsent), default=None)
        if mark is not None and self._calls is None:
            return Piece(self._send(unsent[:mark]), step.thinking, finish_reason="stop")
        if step.result is None:
            safe = len(unsent) - self._doubtful(unsent) if mark is None else mark
            return Piece(self._send(unsent[:safe]), step.thinking)
        if step.finish_reason == "dead_end":
            raise ApiError("no token of this model can continue the constraint", code="dead_end")
        calls = []
        if mark is not None and self._calls and self._calls.accepts(unsent[mark:]):
            calls, unsent = read_calls(unsent[mark:]), unsent[:mark]
        is_whole = step.finish_reason == "complete"
        reason = ("tool_calls" if calls else "stop") if is_whole else "length"
        return Piece(self._send(unsent, is_whole), step.thinking, calls, reason)

    def _doubtful(self, data: bytes) -> int:
        """How many of the last bytes may yet turn out to begin a mark."""
        sizes = (n for mark in self._marks for n in range(len(mark)) if data.endswith(mark[:n]))
        return max(sizes, default=0)

    def _send(self, data: bytes, is_last: bool = False) -> str:
        self._sent += len(data)
        return self._decoder.decode(data, is_last)

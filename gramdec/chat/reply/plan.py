"""What one reply may hold. Its grammar and its reader both follow this."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from gramdec.chat.formats import marks
from gramdec.chat.formats.shapes import Block, CallFormat, ReplyFormat
from gramdec.chat.tools import Toolbox
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.parse.parser import DEAD, Parser

# "open": the prompt has begun a thought.
Thoughts = Literal["none", "optional", "open"]


@dataclass(frozen=True)
class Plan:
    """`calls` without allowed tools: the model has seen such calls, but may not write one."""

    format: ReplyFormat
    constraint: Grammar | None = None
    thoughts: Thoughts = "none"
    calls: CallFormat | None = None
    toolbox: Toolbox = field(default_factory=Toolbox)

    @property
    def is_bare(self) -> bool:
        """Whether the reply is its answer and nothing else."""
        return self.thoughts == "none" and self.calls is None and self.format.text == Block()

    @property
    def usable_calls(self) -> CallFormat | None:
        return self.calls if self.toolbox.allowed else None

    @property
    def has_two_kinds(self) -> bool:
        """Whether the reply is either a constrained answer or calls."""
        return self.constraint is not None and self.usable_calls is not None

    @property
    def separator(self) -> bytes | None:
        """None: at most one call."""
        return self.calls.separator if self.calls and self.toolbox.in_parallel else None

    @cached_property
    def preamble(self) -> Block | None:
        """Around free text that leads to calls."""
        calls = self.usable_calls
        if calls is None or self.constraint or self.toolbox.is_required:
            return None
        return Block(self.format.text.opening) if calls.envelope else calls.preamble

    @property
    def leads(self) -> list[bytes]:
        """What may come before calls that no text precedes."""
        calls = self.usable_calls
        if calls is None:
            return []
        if calls.envelope:
            return [self.format.text.opening + calls.envelope]
        # Some models open and close a text before a call even when they have nothing to say.
        text = calls.preamble
        return [b"", text.opening + text.closing] if text and text.opening else [b""]

    @cached_property
    def call_triggers(self) -> list[bytes]:
        """What free text must not hold, since it would begin a call."""
        if self.calls is None or self.calls.preamble is None:
            return []
        return list(
            dict.fromkeys(map(marks.trigger, self.calls.starts(self.calls.preamble.closing)))
        )

    @property
    def calls_end_thoughts(self) -> bool:
        """A model may begin a call without closing its thought. Mere text is not taken for that."""
        calls = self.usable_calls
        return calls is not None and calls.opens_with_token and not self.format.text.opening

    @cached_property
    def skips_gap(self) -> bool:
        """Whether whitespace before the answer is no part of it."""
        if self.format.text.opening or (self.thoughts == "none" and self.usable_calls is None):
            return False
        if self.constraint is None:
            return True
        parser = Parser(automaton_of(self.constraint))
        others = set(range(256)).difference(marks.WHITESPACE)
        firsts = {
            byte
            for state, _, _ in parser.readers(parser.start)
            for byte in others.intersection((state.moves or state.expand()).edges)
        }
        return any(parser.step(parser.start, byte) is not DEAD for byte in sorted(firsts))

    @property
    def has_text_after(self) -> bool:
        return self.preamble is not None and self.calls is not None and self.calls.has_text_after

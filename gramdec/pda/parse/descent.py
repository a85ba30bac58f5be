"""The quick way through a short text: recursive descent, where the rules allow it.

The parser's closure makes every frame that any next byte could need, and a position for each call
and return. This follows each parse through the whole text, and keeps only the stacks that arrive.
"""

from collections.abc import Collection

from gramdec.fuel import burn
from gramdec.pda.parse.frames import UNGUARDED, Frame, Frames, Parse
from gramdec.pda.rule import TAIL, State

# Parses that stay apart could double at each call, so more than these are left to the closure.
_MOST_PARSES, _MOST_TRIES = 8, 60

# A frame, or a place to resume in on top of another stack.
_Stack = Frame | tuple[State, "_Stack"]


def descend(parses: Collection[Parse], data: bytes, frames: Frames) -> list[Parse] | None:
    """The parses after all of the text. None if it meets a guard or a rule that is not top-down."""
    todo: list[tuple[State, _Stack, int]] = []
    for state, frame, guards in parses:
        if guards:
            return None
        todo.append((state, frame, 0))
    arrived, end = [], len(data)
    for state, stack, offset in todo:
        while offset < end:
            rule = state.rule
            if not rule.top_down:
                return None
            if skimmed := rule.skim(state.key, data, offset):
                target, offset = skimmed
            else:
                moves = state.moves or state.expand()
                for callee, resume in moves.calls:
                    if resume is TAIL or len(todo) > _MOST_TRIES:
                        return None
                    todo.append((callee.start, (resume, stack), offset))
                if moves.final:
                    if moves.guard or len(todo) > _MOST_TRIES:
                        return None
                    for resume, below in stack.callers if isinstance(stack, Frame) else [stack]:
                        todo.append((resume, below, offset))
                target, offset = moves.edges.get(data[offset]), offset + 1
            if target is None:
                break
            state = target
        else:
            arrived.append((state, _interned(stack, frames), UNGUARDED))
    burn(len(todo))
    return arrived if len(arrived) <= _MOST_PARSES else None


def _interned(stack: _Stack, frames: Frames) -> Frame:
    if isinstance(stack, Frame):
        return stack
    return frames.frame(frozenset([(stack[0], _interned(stack[1], frames))]))

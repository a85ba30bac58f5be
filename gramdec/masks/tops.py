"""Positions with the bottom of their stacks cut off.

Few tokens get past the top of a stack, and what the others do is the same on every stack with that
top. So a mask asks the top first, and the whole stack only about the tokens that ran beyond.
Any cut is correct; these are the ones that many positions share.
"""

from gramdec.cache import SHARED
from gramdec.pda.parse.frames import BOTTOM, Frame
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.rule import END, Moves, Rule

_DEEPEST = 60


class _Beyond(Rule[None]):
    def expand(self, key: None) -> Moves:
        return Moves({0: END})  # Any edge keeps it from being passed over as finished.

    def distance(self, key: None) -> int:
        return 1


# What a return leads to where the stack was cut.
_BEYOND = _Beyond(None, SHARED).start


def _reaches_cut(position: Position) -> bool:
    """By returns alone, which is far quicker than a closure."""
    todo, seen = [parse[:2] for parse in position.parses], set()
    for caller in todo:
        state, frame = caller
        if state is _BEYOND:
            return True
        if caller not in seen:
            seen.add(caller)
            _, calls, final, _ = state.moves or state.expand()
            todo += frame.callers if final else ()
            if not state.rule.passes_nullable_calls:
                todo += [(resume, frame) for rule, resume in calls if rule.nullable]
    return False


class Tops:
    """Cuts the positions of one parser."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self.forget()

    def forget(self) -> None:
        self._positions: dict[Position, Position] = {}
        self._runs_beyond: dict[Position, bool] = {}
        self._end = Frame(frozenset([(_BEYOND, BOTTOM)]))
        self._frames = {BOTTOM: BOTTOM, self._end: self._end}

    def of(self, position: Position) -> Position:
        """Cut below the first rule that must still read, such as an open bracket.

        The top of such a top has only its states, and is its own top.
        """
        top = self._positions.get(position)
        if top is None:
            parses = frozenset(
                (state, self._end if state.distance else self._cut(frame, _DEEPEST), guards)
                for state, frame, guards in position.parses
            )
            if parses == position.parses:
                parses = frozenset((state, self._end, guards) for state, _, guards in parses)
            top = self._positions[position] = self._parser.position(parses)
            self._parser.cache.charge(self, 100)
        return top

    def runs_beyond(self, position: Position) -> bool:
        """Whether what may come next can depend on a part of the stack that was cut off."""
        known = self._runs_beyond.get(position)
        if known is None:
            known = self._runs_beyond[position] = _reaches_cut(position)
            self._parser.cache.charge(self, 50)
        return known

    def _cut(self, frame: Frame, depth: int) -> Frame:
        cut = self._frames.get(frame)
        if cut is None and depth:
            self._frames[frame] = self._end  # Where left recursion meets it again.
            callers = frozenset(
                (state, self._end if state.distance else self._cut(below, depth - 1))
                for state, below in frame.callers
            )
            cut = self._frames[frame] = self._parser.frames.frame(callers)
            self._frames[cut] = cut
        return cut or self._end

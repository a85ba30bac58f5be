"""Closes a thought for the model: at its budget, when the answer needs the room, or at its end."""

from gramdec.chat.reply.reader import ReplyReader, Stage
from gramdec.engine.answer.closing import Closer
from gramdec.engine.request import Request


class ThoughtBudget:
    """Refuses a `max_tokens` that is too small for the shortest answer."""

    def __init__(self, request: Request, closer: Closer | None) -> None:
        turn, masker, options = request.turn, request.masker, request.options
        thought, most = turn.plan.format.thought, options["max_tokens"]
        self._masker = masker
        self._closing = thought.closing.strip()
        closing_cost = len(masker.spell(self._closing) or ())
        is_open = turn.plan.thoughts == "open"
        self._kept = 0  # For what follows the thought.
        if closer:
            before = turn.entry(is_open, may_call=False) + self._closing * is_open
            position = masker.parser.jump(masker.parser.start, before)
            self._kept = closer.tokens_needed(position, most - closing_cost * is_open)
        budget = options["think_budget"]
        self._left = most if budget is None else budget
        if budget is None:
            self._kept = max(self._kept, most // 4)
        self._kept += closing_cost
        opening_cost = len(masker.spell(thought.opening.strip()) or ())
        self.has_room = is_open or most > self._kept + opening_cost
        self._forced: list[int] = []

    def overrule(self, token: int, reader: ReplyReader, tokens_left: int) -> int | None:
        """The next token of the thought's closing, if that must come in place of this one."""
        if reader.stage is not Stage.THOUGHT or not tokens_left:
            return None
        is_spent = self._left <= 0 or tokens_left <= self._kept
        if not self._forced and (is_spent or token in self._masker.vocabulary.end_tokens):
            self._forced = self._masker.spell(self._closing.removeprefix(reader.pending)) or []
        self._left -= 1
        return self._forced.pop(0) if self._forced else None

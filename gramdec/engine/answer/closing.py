"""Keeps a sentence within reach of the tokens that are left."""

from gramdec.errors import GramdecError
from gramdec.masks.masker import Masker
from gramdec.pda.parse.parser import Position
from gramdec.pda.texts.completion import shortest_completion

_DETOURS = 2_000
_WORTH_COUNTING = 20_000
_MOST_PLANS = 4_096


class Closer:
    """Plans the shortest completion from a position, in tokens."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._width = len(masker.vocabulary)
        self._plans: dict[Position, list[int] | None] = {}

    def narrow_to(self, width: int) -> None:
        """The model has no logits, and so no embeddings, for tokens past `width`."""
        if width < self._width:
            self._width, self._plans = width, {}

    def tokens_needed(self, position: Position, budget: int) -> int:
        """For the shortest sentence, or 0 if unknown. Refuses a budget that is too small."""
        at_least = -(-position.distance // max(self._masker.longest, 1))
        is_hopeless = at_least > budget and position.distance > _WORTH_COUNTING
        needed = at_least if is_hopeless else len(self.plan(position) or ())
        if needed > budget:
            raise GramdecError(
                f"the shortest sentence needs {'at least ' * is_hopeless}{needed} tokens,"
                f" but max_tokens leaves {max(budget, 0)}"
            )
        return needed

    def is_far(self, position: Position, left: int) -> bool:
        # No token is shorter than a byte. The margin is for separators that guards may ask for.
        return 2 * position.distance + 32 <= left

    def fits(self, position: Position, left: int) -> bool:
        if self.is_far(position, left):
            return True
        if position.distance > left * self._masker.longest:
            return False
        plan = self.plan(position)
        return plan is not None and len(plan) <= left

    def follow_plan(self, position: Position) -> int | None:
        """The first token of the position's plan. The rest becomes the plan of where it leads."""
        plan = self.plan(position)
        if not plan:
            return None
        after = self._masker.advance(position, plan[0])
        known = self._plans.get(after)
        if known is None or len(known) >= len(plan):
            self._plans[after] = plan[1:]
        return plan[0]

    def plan(self, position: Position) -> list[int] | None:
        """The shortest completion in bytes, in as few tokens as it can be spelled."""
        if position not in self._plans:
            if len(self._plans) > _MOST_PLANS:
                self._plans = dict(list(self._plans.items())[-2:])
            text = shortest_completion(self._masker.parser, position, detours=_DETOURS)
            self._plans[position] = None if text is None else self._masker.spell(text, self._width)
        return self._plans[position]

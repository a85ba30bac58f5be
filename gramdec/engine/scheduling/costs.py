"""What a pass costs by its number of positions, and so how wide to make the next one.

On one Mac a second position is free, on another it nearly doubles the pass, and from about 16 on
both have room again. So the cost is measured while running.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gramdec.engine.scheduling.jobs import Guess

# Passes of about the same size are measured together.
_SIZES = sorted({round(2 ** (step / 4)) for step in range(64)})
_SAMPLES = 5
# The first pass of a size may include compiling its kernels.
_FEWEST_SAMPLES = 2
# A size that has not been used for this many passes is tried anew.
_STALE_PASSES = 1000
# A pass may be hoped to grow by this much at no cost. Trying far wider ones would be dear.
_FREE_GROWTH = 1.6

# A known token that only has to be read, as against a token of an answer.
_WORTH_OF_READING = 0.4
# Even where it seems free, a position must be likely to gain this many tokens.
_LEAST_GAIN = 0.1


class Costs(Protocol):
    def of(self, positions: int) -> float: ...

    def record(self, positions: int, seconds: float) -> None: ...


class FixedCosts:
    """A cautious guess, for where passes must not depend on a clock."""

    def of(self, positions: int) -> float:
        return max(min(0.7 + 0.3 * positions, 5.5), positions / 10)

    def record(self, positions: int, seconds: float) -> None:
        pass


class MeasuredCosts:
    """A size that is not yet measured counts as cheap as it could be, so that it gets tried."""

    def __init__(self) -> None:
        self._samples: dict[int, deque[float]] = {}
        self._last_used: dict[int, int] = {}
        self._passes = 0
        self._known: dict[int, float] = {}

    def of(self, positions: int) -> float:
        if not self._known:
            return FixedCosts().of(positions)
        size = _size(positions)
        if size in self._known:
            # A slow spell must not make a pass look dearer than a larger one.
            return min(cost for other, cost in self._known.items() if other >= size) * (
                positions / size if positions > size else 1
            )
        # No pass is cheaper than a smaller one, or cheaper by the position than a larger one.
        least = max(cost * min(1, positions / other) for other, cost in self._known.items())
        if below := max((other for other in self._known if other < size), default=0):
            growth = positions / (below * _FREE_GROWTH)
            return self.of(below) if growth <= 1 else max(least, self.of(below) * growth)
        return least

    def record(self, positions: int, seconds: float) -> None:
        size = _size(positions)
        self._passes += 1
        self._last_used[size] = self._passes
        samples = self._samples.setdefault(size, deque(maxlen=_SAMPLES))
        samples.append(seconds * min(1, size / positions))
        if len(samples) >= _FEWEST_SAMPLES:
            self._known[size] = max(min(samples), 1e-9)  # Noise only ever adds.
        for other in [*self._known]:
            if self._passes - self._last_used[other] > _STALE_PASSES:
                del self._known[other], self._samples[other]


def _size(positions: int) -> int:
    """The largest measured size that is not above it."""
    return _SIZES[bisect_left(_SIZES, positions + 1) - 1]


class Offer(NamedTuple):
    """What a row could feed: the tokens that its cache lacks, and then a draft."""

    known: list[int]
    draft: list[Guess]

    def gains(self, undoes_whole_passes: bool) -> list[float]:
        """The tokens that each position can be expected to bring."""
        gains = [_WORTH_OF_READING] * (len(self.known) - 1) + [1.0]
        before = 1.0
        for _, chance in self.draft:
            read_again = (before - chance) * len(gains) * undoes_whole_passes
            gains.append(chance - _WORTH_OF_READING * read_again)
            before = chance
        return gains


def best_width(offers: Sequence[Offer], costs: Costs, undoes_whole_passes: bool) -> int:
    """The width that brings the most tokens for its cost. Shorter rows are padded to it."""
    columns = [0.0] * max(len(offer.known) + len(offer.draft) for offer in offers)
    for offer in offers:
        for index, gain in enumerate(offer.gains(undoes_whole_passes)):
            columns[index] += gain
    narrowest = min(len(offer.known) for offer in offers)
    best, best_rate, gain = narrowest, -math.inf, sum(columns[: narrowest - 1])
    for width in range(narrowest, len(columns) + 1):
        gain += columns[width - 1]
        positions = width * len(offers)
        rate = (gain - _LEAST_GAIN * (positions - len(offers))) / costs.of(positions)
        if rate > best_rate:
            best, best_rate = width, rate
    return best

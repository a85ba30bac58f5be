"""Sets as the bits of an integer, and sums of costs over them that take no loop over members."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gramdec.schema.rules.context import NEVER


def lowest_bit(bits: int) -> int:
    return bits & -bits


def lowest_index(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def indexes(bits: int) -> Iterator[int]:
    while bits:
        yield lowest_index(bits)
        bits &= bits - 1


class CostBuckets:
    """Members by their cost, of which there are few different ones. Each counts at its lowest."""

    __slots__ = ("_buckets", "members")

    def __init__(self, costs_and_bits: Iterable[tuple[int, int]]) -> None:
        buckets: dict[int, int] = defaultdict(int)
        for cost, bit in costs_and_bits:
            buckets[cost] |= bit
        self._buckets: list[tuple[int, int]] = []
        self.members = 0
        for cost in sorted(buckets):
            self._buckets.append((cost, buckets[cost] & ~self.members))
            self.members |= buckets[cost]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._buckets)

    def total(self, among: int) -> int:
        """The cost of them all; NEVER if one of them is no member."""
        if among & ~self.members:
            return NEVER
        return (
            sum(cost * (bucket & among).bit_count() for cost, bucket in self._buckets)
            if among
            else 0
        )

    def cheapest(self, among: int, count: int) -> int:
        """The cost of so many; NEVER if there are fewer."""
        total = 0
        for cost, bucket in self._buckets:
            taken = min((bucket & among).bit_count(), count)
            total, count = total + cost * taken, count - taken
            if not count:
                return total
        return NEVER

    def cheapest_bucket(self, among: int) -> int:
        return next((bucket & among for _, bucket in self._buckets if bucket & among), 0)

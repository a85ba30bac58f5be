"""How wide a pass is made, given what passes are said to have cost."""

import pytest

from gramdec.engine.scheduling.costs import MeasuredCosts, Offer, best_width
from gramdec.engine.scheduling.jobs import Guess

OFFER = Offer([1], [Guess(2, 0.9), Guess(3, 0.7), Guess(4, 0.5), Guess(5, 0.05)])


def measured(cost_of, sizes):
    costs = MeasuredCosts()
    for size in [*sizes] * 2:
        costs.record(size, cost_of(size))
    return costs


@pytest.mark.parametrize(
    ("cost_of", "width"),
    [(lambda size: 1, 4), (lambda size: max(size - 1, 1), 2), (lambda size: size, 1)],
)
def test_a_draft_goes_as_deep_as_it_pays(cost_of, width):
    assert best_width([OFFER], measured(cost_of, range(1, 6)), False) == width


def test_one_slow_pass_changes_nothing():
    costs = measured(lambda size: 1, range(1, 6))
    costs.record(4, 100)
    assert costs.of(4) == 1


def test_a_somewhat_wider_pass_is_tried_though_a_far_wider_one_was_dear():
    costs = measured({16: 1, 32: 1, 64: 4}.get, [16, 32, 64])
    assert best_width([OFFER] * 16, costs, False) == 3


def test_a_far_wider_pass_is_not_hoped_to_be_free():
    assert measured(lambda size: 1, [16]).of(160) > 5

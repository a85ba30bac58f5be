import threading

import pytest

from gramdec import Grammar, LimitError, limits
from gramdec.fuel import Fuel, burn

AMBIGUOUS = 'root ::= root root | "a"'


@pytest.fixture(autouse=True)
def little_fuel(monkeypatch):
    monkeypatch.setattr(limits, "GRAMMAR_SECONDS", 0.01)
    monkeypatch.setattr(limits, "GRAMMAR_SECONDS_A_TOKEN", 0.001)


def test_running_out_names_the_limit_and_harms_no_later_use():
    grammar = Grammar.from_text(AMBIGUOUS)
    with pytest.raises(LimitError, match="limit GRAMMAR_SECONDS"), Fuel().burning():
        grammar.accepts("a" * 100)
    assert grammar.accepts("a" * 100)
    assert not grammar.accepts("a" * 100 + "b")


def test_equal_work_burns_equal_fuel():
    left = []
    for _ in range(3):
        grammar, fuel = Grammar.from_text(AMBIGUOUS), Fuel()
        with fuel.burning():
            grammar.accepts("a" * 10)
        left.append(fuel.left)
    assert left[1] == left[2] < Fuel().left


def test_tokens_earn_fuel_up_to_the_first_amount():
    fuel = Fuel()
    with fuel.burning():
        burn(1500)
    fuel.add_token()
    assert fuel.left == 9500
    fuel.add_token()
    assert fuel.left == 10_000


def test_other_threads_burn_none_of_it():
    fuel = Fuel()
    with fuel.burning():
        thread = threading.Thread(target=burn, args=[10**9])
        thread.start()
        thread.join()
    assert fuel.left == 10_000


def test_no_handler_on_the_way_can_swallow_it():
    with pytest.raises(LimitError), Fuel().burning():
        try:
            burn(10**9)
        except Exception:
            pytest.fail("it was caught")

"""The value so far, whatever the split into steps."""

import json
import random

import pytest

from gramdec.values.partial import PartialReader


def handles(pieces):
    reader = PartialReader()
    return [reader.add(piece, is_last=i == len(pieces)) for i, piece in enumerate(pieces, 1)]


def test_strings_grow_and_other_scalars_appear_whole():
    steps = {
        " ": None,
        '{"na': {},
        'me": ': {},
        '"Z': {"name": "Z"},
        "o\\u00": {"name": "Zo"},
        "eb\\ud83d": {"name": "Zoë"},
        '\\udc19", "n": [1': {"name": "Zoë🐙", "n": []},
        "2, tr": {"name": "Zoë🐙", "n": [12]},
        "ue": {"name": "Zoë🐙", "n": [12, True]},
        ", 3": {"name": "Zoë🐙", "n": [12, True]},
    }
    kept = handles(list(steps))
    assert [step.value for step in kept] == list(steps.values())
    assert [step.value for step in reversed(kept)] == list(steps.values())[::-1]


def test_a_number_alone_is_whole_at_the_last_step():
    assert [step.value for step in handles(["-", "12", ".5", ""])] == [None, None, None, -12.5]


@pytest.mark.parametrize(
    "text", ["yes", "1 2", "[1,]", '{"a" 1}', '{"a":}', '"\\x"', '"a\nb"', "[01]", "nullx", "{]"]
)
def test_what_is_not_json_has_no_value(text):
    assert handles(list(text))[-1].value is None


@pytest.mark.parametrize("seed", range(20))
def test_the_last_value_is_the_value(seed):
    text = '{"a":[{},[],-1.5E+3,null,"\\ud800x\\ud800\\n\\uD83D\\uDC19\\\\\\""],"":{"b":false}} '
    cuts = sorted(random.Random(seed).choices(range(len(text)), k=seed * 8))
    pieces = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert [step.value for step in handles(pieces)][-1] == json.loads(text)


def test_depth_is_no_limit():
    value, depth = handles(["[" * 5000, "1", "]" * 5000])[-1].value, 0
    while value != 1:
        value, depth = value[0], depth + 1
    assert depth == 5000

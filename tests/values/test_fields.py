"""Which tokens count towards a field."""

import math
from dataclasses import replace

from pytest import approx

from gramdec import Grammar
from gramdec.grammar import automaton_of
from gramdec.values.bare import Bare
from gramdec.values.fields import Field, fields_of


def fields(*tokens, automaton=None):
    """Each token is its text and its probability, or None if closing wrote it."""
    written = [(len(text.encode()), p and math.log(p), p is None) for text, p in tokens]
    return fields_of(automaton, "".join(text for text, _ in tokens), written)


def test_a_field_is_as_likely_as_its_own_tokens():
    found = fields(
        *[('{"é/~":', 0.1), (' "Z', 0.5), ("oë", 0.5), ('"', 0.8), (', "n": [', 0.1)],
        *[("1", 0.5), (",", 0.6), ("true", 0.7), ("]}", 0.1)],
    )
    assert found == {
        "/é~1~0": Field("Zoë", approx(0.2)),
        "/n/0": Field(1, approx(0.3)),
        "/n/1": Field(True, approx(0.7)),
    }


def test_closing_marks_what_it_wrote_or_cut():
    found = fields(('["a"', 0.5), (', "b', 0.5), ('", null]', None))
    assert [field.closed for field in found.values()] == [False, True, True]
    assert found["/1"].confidence == 0
    assert fields(("[1", 0.5), ("]", None))["/0"].closed


def test_without_probabilities_there_is_no_confidence():
    assert fields_of(None, "7", [(1, None, False)]) == {"": Field(7)}


def test_a_text_cut_short_has_its_whole_fields_and_prose_has_none():
    assert list(fields(('["a", "b', 1))) == ["/0"]
    assert fields(("7 apples", 1)) == {}


def test_a_bare_answer_is_one_field():
    automaton = replace(automaton_of(Grammar.from_choices(["1.10"])), parse_value=Bare())
    found = fields(("1.", 0.5), ("10", 0.5), ("", 0.5), automaton=automaton)
    assert found == {"": Field("1.10", approx(0.125))}

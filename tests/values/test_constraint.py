import enum
from typing import Literal

import pytest

from gramdec import GramdecError, Grammar
from gramdec.constraint import grammar_for
from gramdec.grammar import automaton_of


class Tide(enum.Enum):
    HIGH = "high"
    LOW = "low"


def value_of(constraint, text):
    grammar = grammar_for(constraint)
    assert grammar.accepts(text)
    return automaton_of(grammar).parse_value(text)


@pytest.mark.parametrize(
    ("constraint", "text", "value"),
    [
        (Literal["1.10", "1.20"], "1.10", "1.10"),
        (Literal["only"], "only", "only"),
        (Literal["a"] | Tide, "low", Tide.LOW),
        (Tide, "high", Tide.HIGH),
        (Tide | None, '"high"', Tide.HIGH),
        (Literal["a", 1], '"a"', "a"),
        (list[Tide], '["low"]', [Tide.LOW]),
        ({"enum": ["a"]}, '"a"', "a"),
    ],
)
def test_only_a_type_that_lists_strings_is_answered_bare(constraint, text, value):
    assert value_of(constraint, text) == value


def test_a_constraint_is_compiled_once():
    grammar = Grammar.from_regex("a")
    assert grammar_for(grammar) is grammar
    assert grammar_for(list[int]) is grammar_for(list[int])
    schema = {"type": "integer"}
    assert grammar_for(schema) is grammar_for({"type": "integer"})
    schema["minimum"] = 5
    assert not grammar_for(schema).accepts("4")


@pytest.mark.parametrize("constraint", ["json", '{"type": "string"}', 3, [int], Tide.LOW, None])
def test_what_is_no_constraint_is_refused(constraint):
    with pytest.raises(GramdecError, match="a Grammar, a schema as a dict, or a Python type"):
        grammar_for(constraint)

"""A run's fields, worked out from its steps alone, so that a replay has them too."""

import math
from collections.abc import Sequence

from gramdec.constraint import grammar_for
from gramdec.engine.trace.records import Detail, Setup
from gramdec.grammar import Grammar, automaton_of
from gramdec.values.fields import Field, Written, fields_of


def source_of(setup: Setup) -> str:
    """The text that quotes are taken from."""
    return setup.options.get("source") or setup.prompt


def fields_in(steps: Sequence[Detail], setup: Setup, grammar: Grammar) -> dict[str, Field]:
    answer = [step for step in steps if step.how != "thinking"]
    automaton = automaton_of(grammar_for(grammar, source_of(setup)))
    text = "".join(step.text for step in answer)
    # An answer that has left the grammar has no quotes that the grammar vouches for.
    is_stray = any(step.how == "stray" for step in answer)
    return fields_of(None if is_stray else automaton, text, [_written(step) for step in answer])


def _written(step: Detail) -> Written:
    chance = next((c.probability for c in step.candidates if c.token == step.token), 0.0)
    share = min(chance / (step.legal_share or 1), 1.0)
    size = len(step.text.encode(errors="replace"))
    return Written(size, math.log(share) if share else -math.inf, step.how == "closing")

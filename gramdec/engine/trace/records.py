"""A step in full, as the plain records that the TUI shows and a trace stores.

These are the trace format: a field may be added with a default, but never changed. No record
grows with the length of the text. Nothing here needs MLX; `inspection` fills them in from a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gramdec.engine.options import Options
from gramdec.engine.results import FinishReason
from gramdec.pda.automaton import Automaton
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.texts import explain
from gramdec.schema_options import SchemaOptions

# An answer's ways, then a token that the user picked, and one outside the grammar under `observe`.
Origin = Literal["own", "masked", "drafted", "closing", "thinking", "picked", "stray"]

_MOST_RULES = 32
_MOST_EXPECTED = 24
_LONGEST_NAME = 120


@dataclass(frozen=True)
class GrammarText:
    """A grammar's text, and all else that it takes to compile it."""

    text: str
    file: str | None = None
    format: str | None = None
    start: str | None = None
    schema_options: SchemaOptions = field(default_factory=SchemaOptions)


@dataclass(frozen=True)
class Setup:
    """What a run began with. `model` is only a label."""

    grammar: GrammarText
    prompt: str
    system: str | None
    options: Options
    model: str


@dataclass(frozen=True, slots=True)
class Parse:
    """`stack` is the innermost of `depth` open rules; `span`, the active rule in the source."""

    stack: tuple[str, ...]
    depth: int
    live_parses: int
    expected: tuple[str, ...]
    span: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A token that the model had in mind, with its probability before any mask or temperature."""

    token: int
    piece: str
    probability: float
    rank: int
    legal: bool


@dataclass(frozen=True, slots=True)
class Refusal:
    """The model's token, split at the byte `offset` into the part that fitted and the rest."""

    token: int
    probability: float
    offset: int
    fitted: str
    refused: str
    rule: str
    expected: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Detail:
    """`parse` holds after the token, the rest before it. `legal_count` is None with no grammar."""

    token: int | None
    piece: str
    text: str
    how: Origin
    parse: Parse
    rejection: Refusal | None
    candidates: tuple[Candidate, ...]
    legal_share: float
    legal_count: int | None
    fast_path: bool
    seconds: float
    finish_reason: FinishReason | None


class Loss(NamedTuple):
    """The illegal probability summed over a rule's steps, and those steps, worst first."""

    rule: str
    probability: float
    steps: tuple[int, ...]


def rule_name(stack: Sequence[str]) -> str:
    """The innermost rule. In a schema all enums share one name, so there it is the path."""
    if "$" not in stack:
        return stack[-1] if stack else ""
    path = "".join(name for name in stack[stack.index("$") :] if name[:1] in "$.[")
    return f"the keys of {path}" if stack[-1] == "object" else path


def losses_by_rule(details: Sequence[Detail]) -> list[Loss]:
    """The rules in which the model gave most probability to illegal tokens, worst first."""
    steps: dict[str, list[int]] = {}
    for index, detail in enumerate(details):
        if detail.legal_count is not None and detail.legal_share < 1:
            # No record holds the stack before the first token, when only its root was open.
            stack = details[index - 1].parse.stack if index else detail.parse.stack[:1]
            rule = detail.rejection.rule if detail.rejection else rule_name(stack)
            steps.setdefault(rule, []).append(index)
    losses = []
    for rule, indices in steps.items():
        indices.sort(key=lambda index: details[index].legal_share)
        lost = sum(1 - details[index].legal_share for index in indices)
        losses.append(Loss(rule, lost, tuple(indices)))
    return sorted(losses, key=lambda loss: -loss.probability)


def describe_parse(automaton: Automaton, parser: Parser, position: Position) -> Parse:
    stacks = explain.stacks(position)
    innermost = stacks[0][-_MOST_RULES:]
    spans = (automaton.spans[name] for name in reversed(innermost) if name in automaton.spans)
    expected = explain.expected(parser, position)
    if len(expected) > _MOST_EXPECTED:
        rest = len(expected) - _MOST_EXPECTED
        expected = (*expected[: _MOST_EXPECTED - 4], f"{rest} more", *expected[-4:])
    # A schema names its rules by their paths, which grow with the depth.
    names = tuple(n if len(n) <= _LONGEST_NAME else "…" + n[-_LONGEST_NAME:] for n in innermost)
    return Parse(names, len(stacks[0]), len(stacks), expected, next(spans, ()))

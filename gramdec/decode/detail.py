"""A step in full, as the plain records that the TUI shows and a trace stores.

These are the trace format: a field may be added with a default, but never changed. No record
grows with the length of the text. Nothing here needs MLX; `detailing` fills them in from a model.
"""

from dataclasses import dataclass, field
from typing import Literal

from gramdec.decode.options import Options
from gramdec.decode.records import FinishReason
from gramdec.grammar import Grammar, compile_source
from gramdec.pda.automaton import Automaton
from gramdec.pda.parse.parser import Parser, Position
from gramdec.pda.texts import explain
from gramdec.schema_options import SchemaOptions
from gramdec.syntax.source import Source

# The loop's ways, then a token that the user picked, and one outside the grammar under `observe`.
Origin = Literal["own", "masked", "drafted", "closing", "thinking", "picked", "stray"]

_MOST_RULES = 32
_MOST_EXPECTED = 24
_LONGEST_NAME = 120


@dataclass(frozen=True)
class GrammarText:
    text: str
    file: str | None = None
    format: str | None = None
    start: str | None = None
    schema_options: SchemaOptions = field(default_factory=SchemaOptions)

    def compile(self, *, read_files: bool) -> Grammar:
        source = Source(self.text, self.file)
        how = self.format, self.start, self.schema_options
        return Grammar(compile_source(source, *how, read_files=read_files))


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

"""Indentation as Lark's Indenter has it, rewritten as rules that are context-free given a column.

The newline terminal stops after its last line break. Whatever stands first on the next line reads
its own block's COLUMN, so a dedent reads nothing: the text simply fits an outer block. Each rule
that can break a line gets a variant for each pair of line states in which it may begin and end. The
others, such as expressions, are linked as they are.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from gramdec import limits
from gramdec.cache import Cache
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.pda.lark.columns import COLUMN, Columns, Deeper
from gramdec.pda.lark.gaps import plain_name
from gramdec.pda.lark.lexicon import Lexicon
from gramdec.pda.trees import analysis, nfa
from gramdec.pda.trees.link import link
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import tree
from gramdec.syntax.lark import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.tree import Choice, Concat, Expr, Ref, Repeat


class LineState(Enum):
    """Where the text stands between two terminals."""

    IN_LINE = auto()
    LINE_START = auto()
    # A block may close in the middle of a line only because the text ends.
    TEXT_END = auto()


@dataclass(frozen=True, eq=False)
class _Block(Expr):
    """What stands between an indent and its dedent."""

    body: Expr


def with_indentation(
    grammar: LarkGrammar, bodies: Mapping[str, Expr], lexicon: Lexicon, cache: Cache
) -> Expr:
    """Calls for the start rule, at column 0. NOTHING if no text can be indented as it asks."""
    breaking = {NEWLINE, INDENT, DEDENT}
    graph: dict[str, list[str]] = analysis.call_graph(bodies) | {name: [] for name in breaking}
    for component in analysis.components(graph):
        if any(callee in breaking for name in component for callee in graph[name]):
            breaking.update(component)
    flat = link(
        {name: body for name, body in bodies.items() if name not in breaking},
        cache,
        lambda name: grammar.shown_as(plain_name(name)),
    )

    def call_flat(leaf: Expr) -> Expr:
        if not isinstance(leaf, Ref) or leaf.name in breaking:
            return leaf
        return Call(flat[leaf.name]) if leaf.name in flat else tree.NOTHING

    rest = {name: tree.map_leaves(b, call_flat) for name, b in bodies.items() if name in breaking}
    variants = _Variants(grammar, rest, lexicon)
    ends = [variants.of(call_flat(Ref(grammar.start)), LineState.IN_LINE, end) for end in LineState]
    columns = Columns(variants.bodies(), variants.shown, lexicon, grammar.terminals[NEWLINE], cache)
    return tree.choice(
        Call(columns.outermost[end.name]) for end in ends if end.name in columns.outermost
    )


class _Variants:
    """A copy of each rule for each state of the line before it and after it."""

    def __init__(self, grammar: LarkGrammar, bodies: Mapping[str, Expr], lexicon: Lexicon) -> None:
        self.shown: dict[str, str | None] = {}
        self._grammar, self._lexicon = grammar, lexicon
        self._bodies = {name: self._with_blocks(body, name) for name, body in bodies.items()}
        self._names: dict[Hashable, str] = {}
        self._todo: list[tuple[str, Expr, LineState, LineState]] = []

    def bodies(self) -> dict[str, Expr]:
        """Of the variants asked for so far, and of those that they use."""
        bodies = {}
        for name, expr, before, after in self._todo:
            bodies[name] = self._between(expr, before, after)
            if len(self._todo) > limits.RULES:
                message = f"indentation makes over {limits.RULES:,} rules (limit RULES)"
                raise self._grammar.error(message, self._grammar.start, LimitError)
        return bodies

    def _with_blocks(self, expr: Expr, rule: str) -> Expr:
        if not isinstance(expr, Concat):
            if isinstance(expr, Ref) and expr.name in (INDENT, DEDENT):
                raise self._unpaired(rule)
            return tree.map_children(expr, lambda child: self._with_blocks(child, rule))
        open_blocks: list[list[Expr]] = [[]]
        for part in _sequence(expr):
            name = part.name if isinstance(part, Ref) else None
            if name == INDENT:
                open_blocks.append([])
            elif name == DEDENT and len(open_blocks) > 1:
                block = _Block(tree.concat(open_blocks.pop()))
                open_blocks[-1].append(block)
            else:
                open_blocks[-1].append(self._with_blocks(part, rule))
        if len(open_blocks) > 1:
            raise self._unpaired(rule)
        return tree.concat(open_blocks[0])

    def _unpaired(self, rule: str) -> GrammarError:
        message = "an _INDENT and a _DEDENT that are not in one sequence cannot be enforced"
        return self._grammar.error(message, rule, UnsupportedError)

    def of(self, expr: Expr, before: LineState, after: LineState, key: Hashable = None) -> Ref:
        """A rule for the texts of `expr` that lead from one line state to another."""
        key = key or expr, before, after
        if key not in self._names:
            self._names[key] = f"%{len(self._names)}"
            self._todo.append((self._names[key], expr, before, after))
        return Ref(self._names[key])

    def _between(self, expr: Expr, before: LineState, after: LineState) -> Expr:
        if not any(isinstance(node, Ref | _Block) for node in tree.walk(expr)):
            may_be_empty = expr is not tree.NOTHING and nfa.min_length(expr) == 0
            if after is LineState.IN_LINE:
                return tree.concat([_indentation_at(before), expr])
            return tree.EMPTY if may_be_empty and before is after else tree.NOTHING
        match expr:
            case Ref(name) if name == NEWLINE:
                parts = [_indentation_at(before), self._lexicon.gap, self._lexicon.calls[NEWLINE]]
                return tree.concat(parts) if after is LineState.LINE_START else tree.NOTHING
            case Ref(name):
                variant = self.of(self._bodies[name], before, after, name)
                self.shown[variant.name] = self._grammar.shown_as(name)
                return variant
            case _Block(body) if before is LineState.LINE_START and after is not LineState.IN_LINE:
                ends = [after] if after is LineState.LINE_START else [after, LineState.IN_LINE]
                return tree.choice(Deeper(self.of(body, LineState.IN_LINE, e).name) for e in ends)
            case Choice(parts):
                return tree.choice([self._between(part, before, after) for part in parts])
            case Concat(parts):
                rest = parts[1:]
                return self._then(parts[0], tree.concat(rest), rest, before, after)
            case Repeat(body, low, high):
                left = max(low - 1, 0), high and high - 1
                more = self._then(body, tree.repeat(body, *left), (body, left), before, after)
                return tree.choice([more, tree.EMPTY]) if not low and before is after else more
        return tree.NOTHING

    def _then(
        self, first: Expr, rest: Expr, key: Hashable, before: LineState, after: LineState
    ) -> Expr:
        options = []
        for middle in LineState:
            if isinstance(first, Concat | Repeat):
                head: Expr = self.of(first, before, middle)
            else:
                head = self._between(first, before, middle)
            if head is not tree.NOTHING:
                options.append(tree.concat([head, self.of(rest, middle, after, key)]))
        return tree.choice(options)


def _indentation_at(before: LineState) -> Expr:
    """What must be read before a terminal."""
    reads = {LineState.IN_LINE: tree.EMPTY, LineState.LINE_START: Ref(COLUMN)}
    return reads.get(before, tree.NOTHING)


def _sequence(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Concat):
        for part in expr.parts:
            yield from _sequence(part)
    else:
        yield expr

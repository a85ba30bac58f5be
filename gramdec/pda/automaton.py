"""A compiled grammar, and the checks that a set of named rules passes on the way to one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gramdec import limits
from gramdec.cache import Cache
from gramdec.errors import GrammarError, LimitError
from gramdec.pda.compose.algebra import without_algebra
from gramdec.pda.compose.lowering import Lowering, Parts
from gramdec.pda.rule import Rule
from gramdec.pda.trees import analysis
from gramdec.pda.trees.link import link
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Definition, Embed, Expr, RuleSet, references
from gramdec.text import suggestion

MOST_WARNINGS = 20


@dataclass(frozen=True, eq=False)
class Automaton:
    """A start rule, and what is known of the grammar that it was compiled from."""

    start: Rule[Any]
    cache: Cache
    source: Source | None = None
    # Where each name on the parse stack is defined in the source, as offsets.
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # For a schema: its JSON text, to tell the model, and what makes a value of a sentence.
    describe_schema: Callable[[], str] | None = None
    parse_value: Callable[[str], Any] | None = None
    # For a schema: each keyword that `lenient` dropped, with its JSON pointer.
    dropped: tuple[tuple[str, str], ...] = ()
    # As in a programming language: masks then do their work on the stacks' tops (tops.py).
    has_many_stacks: bool = False
    # Whether a return of its own rules can carry a guard.
    has_guards: bool = False
    parts: Parts = field(default_factory=Parts)
    # The dialect that it was read as.
    format: str | None = None
    # The rules as the user wrote them, a `RuleSet` or a `LarkGrammar`, and where they start.
    rules: Any = None
    start_name: str | None = None


def compile_tree(body: Expr, rules: Mapping[str, Expr] | None = None) -> Automaton:
    """For trees that a program built. `body` may refer to `rules`, whose names the stack shows."""
    cache = Cache()
    lowering = Lowering(cache)
    trees = {**(rules or {}), "": body}
    plain = without_algebra(trees, lambda error, _: error)
    linked = link({name: lowering.lower(expr) for name, expr in plain.items()}, cache)
    if "" not in linked:
        raise GrammarError("the grammar has no sentence")
    return Automaton(
        linked[""],
        cache,
        has_many_stacks=lowering.parts.has_many_stacks,
        parts=lowering.parts,
        rules=RuleSet(Source(""), {name: Definition(expr) for name, expr in trees.items()}),
        start_name="",
    )


def compile_rules(
    rule_set: RuleSet, start: str | None, given: Mapping[str, Automaton] | None = None
) -> Automaton:
    """Each automaton that is `given` defines or replaces the rule of that name."""
    source, own = rule_set.source, rule_set.rules
    written = analysis.call_graph({name: rule.body for name, rule in own.items()})
    rules = own | _embedded(given or {}, rule_set, written)
    if len(rules) > limits.RULES:
        raise LimitError(f"more than {limits.RULES:,} rules (limit RULES)", file=source.file)
    graph: dict[str, list[str]] = written | {name: [] for name in given or ()}
    for name, callees in graph.items():
        if not all(callee in rules for callee in callees):
            ref = next(ref for ref in references(rules[name].body) if ref.name not in rules)
            message = f"undefined rule '{ref.name}'{suggestion(ref.name, rules)}"
            raise source.error(message, ref.offset)
    if start is None:
        # As the text has it: replacing a rule must not turn those that it used into starts.
        start = _default_start(written)
    elif start not in rules:
        message = f"no rule '{start}' to start from{suggestion(start, rules)}"
        raise GrammarError(message, file=source.file)

    used = set(analysis.reachable(graph, start))
    cache = Cache()
    lowering = Lowering(cache)
    plain = without_algebra(
        {name: rule.body for name, rule in rules.items() if name in used},
        lambda error, name: source.error(error.message, rules[name].start, type(error)),
    )
    linked = link({name: lowering.lower(expr) for name, expr in plain.items()}, cache)
    endless = [name for name in rules if name in used and name not in linked]
    if start in endless:
        raise source.error(no_sentence(endless), rules[start].start)
    if given:  # Nor is it the text's fault that they are no longer used.
        used.update(analysis.reachable(defaultdict(list, written), start))
    doubts = [(name, "is never used") for name in rules if name not in used]
    doubts += [(name, "never ends, so it matches nothing") for name in endless]
    warnings = rule_set.warnings + tuple(
        source.warning(f"rule '{name}' {doubt}", rules[name].start)
        for name, doubt in doubts[:MOST_WARNINGS]
    )
    spans = {name: (rule.start, rule.end) for name, rule in rules.items()}
    return Automaton(
        linked[start],
        cache,
        source,
        spans,
        warnings,
        has_many_stacks=lowering.parts.has_many_stacks,
        parts=lowering.parts,
        rules=RuleSet(source, rules),
        start_name=start,
    )


def _embedded(
    given: Mapping[str, Automaton], rule_set: RuleSet, calls: analysis.Graph
) -> dict[str, Definition]:
    if not given:
        return {}
    own = rule_set.rules
    names = {*own, *(callee for callees in calls.values() for callee in callees)}
    definitions = {}
    for name, automaton in given.items():
        if name not in names:
            raise not_in_grammar(name, sorted(names), rule_set.source)
        span = (own[name].start, own[name].end) if name in own else ()
        definitions[name] = Definition(Embed(automaton), *span)
    return definitions


def not_in_grammar(name: str, known: Iterable[str], source: Source) -> GrammarError:
    """A misspelt name in `rules=` would otherwise leave the rule that it meant in force."""
    message = f"rules= names '{name}', which the grammar neither defines nor uses"
    return GrammarError(message + suggestion(name, known), file=source.file)


def no_sentence(endless: Collection[str]) -> str:
    names = ", ".join(list(endless)[:20]) + (", …" if len(endless) > 20 else "")
    return f"the grammar has no sentence, because these rules never end: {names}"


def _default_start(graph: dict[str, list[str]]) -> str:
    used = {callee for name, callees in graph.items() for callee in callees if callee != name}
    preferred = ["root", "start", *(name for name in graph if name not in used), *graph]
    return next(name for name in preferred if name in graph)

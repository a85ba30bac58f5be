"""A compiled grammar, and the checks that a set of named rules passes on the way to one."""

import difflib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.pda import analysis
from gramdec.pda.cache import Cache
from gramdec.pda.link import link
from gramdec.pda.rule import Rule
from gramdec.syntax.source import Source
from gramdec.syntax.tree import RuleSet, references

MOST_WARNINGS = 20


@dataclass(frozen=True, eq=False)
class Automaton:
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


def compile_rules(rule_set: RuleSet, start: str | None) -> Automaton:
    source, rules = rule_set.source, rule_set.rules
    if len(rules) > limits.RULES:
        raise LimitError(f"more than {limits.RULES:,} rules (limit RULES)", file=source.file)
    for definition in rules.values():
        for ref in references(definition.body):
            if ref.name not in rules:
                message = f"undefined rule '{ref.name}'{suggestion(ref.name, rules)}"
                raise source.error(message, ref.offset)
    graph = analysis.call_graph({name: rule.body for name, rule in rules.items()})
    if start is None:
        start = _default_start(graph)
    elif start not in rules:
        message = f"no rule '{start}' to start from{suggestion(start, rules)}"
        raise GrammarError(message, file=source.file)

    used = set(analysis.reachable(graph, start))
    cache = Cache()
    linked = link({name: rule.body for name, rule in rules.items() if name in used}, cache)
    endless = [name for name in rules if name in used and name not in linked]
    if start in endless:
        raise source.error(no_sentence(endless), rules[start].start)
    doubts = [(name, "is never used") for name in rules if name not in used]
    doubts += [(name, "never ends, so it matches nothing") for name in endless]
    warnings = tuple(
        source.warning(f"rule '{name}' {doubt}", rules[name].start)
        for name, doubt in doubts[:MOST_WARNINGS]
    )
    spans = {name: (rule.start, rule.end) for name, rule in rules.items()}
    return Automaton(linked[start], cache, source, spans, warnings)


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower = {other.lower(): other for other in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f"; did you mean '{by_lower[nearest[0]]}'?" if nearest else ""


def no_sentence(endless: Collection[str]) -> str:
    names = ", ".join(list(endless)[:20]) + (", …" if len(endless) > 20 else "")
    return f"the grammar has no sentence, because these rules never end: {names}"


def _default_start(graph: dict[str, list[str]]) -> str:
    used = {callee for name, callees in graph.items() for callee in callees if callee != name}
    preferred = ["root", "start", *(name for name in graph if name not in used), *graph]
    return next(name for name in preferred if name in graph)

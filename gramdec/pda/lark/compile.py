"""A Lark grammar as an automaton. docs/lark.md says which texts it describes."""

from gramdec import limits
from gramdec.cache import Cache
from gramdec.pda.automaton import MOST_WARNINGS, Automaton, no_sentence
from gramdec.pda.compose.lowering import Lowering
from gramdec.pda.lark.gaps import plain_name, with_gaps
from gramdec.pda.lark.indentation import with_indentation
from gramdec.pda.lark.lexicon import Lexicon
from gramdec.pda.trees import analysis
from gramdec.pda.trees.expression import ExpressionRule
from gramdec.pda.trees.link import link
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import tree
from gramdec.syntax.lark import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.tree import Choice, Concat, Expr, Ref


def compile_lark(grammar: LarkGrammar) -> Automaton:
    cache = Cache(lambda: limits.LARK_CACHE_BYTES)
    lexicon = Lexicon(grammar, cache)
    lowering = Lowering(cache)
    spaced = with_gaps(grammar, lexicon, lowering)
    bodies = {name: _as_loop(name, body) for name, body in spaced.items()}
    endless = _endless(grammar, bodies)
    if grammar.start in endless:
        names = dict.fromkeys(filter(None, map(grammar.shown_as, endless)))
        raise grammar.error(no_sentence(names), grammar.start)
    if lexicon.indentation:
        body = with_indentation(grammar, bodies, lexicon, cache)
        if body is tree.NOTHING:
            message = "the grammar has no sentence: _INDENT and _DEDENT must follow a newline"
            raise grammar.error(message, grammar.start)
    else:
        body = Call(link(bodies, cache, grammar.shown_as)[grammar.start])
    last_gap = lexicon.gap if grammar.ignores_at_edges[1] else tree.EMPTY
    text = tree.concat([lexicon.text_start, body, last_gap, Call(lexicon.text_end)])
    rule = ExpressionRule(cache, None, text)
    doubts = grammar.warnings_about(endless[:MOST_WARNINGS], "never ends, so it matches nothing")
    return Automaton(
        rule,
        cache,
        grammar.source,
        grammar.spans,
        grammar.warnings + doubts,
        has_many_stacks=True,
        has_guards=True,
        parts=lowering.parts,
        rules=grammar,
        start_name=grammar.start,
    )


def _as_loop(name: str, body: Expr) -> Expr:
    """`a: a x | y` as `y x*`, whose stacks have no cycles and so have tops in common."""
    bases, rounds = [], []
    for option in body.parts if isinstance(body, Choice) else [body]:
        match option:
            case Concat((Ref(first), *rest)) if first == name:
                rounds.append(tree.concat(rest))
            case _:
                bases.append(option)
    if not (bases and rounds):
        return body
    return tree.concat([tree.choice(bases), tree.repeat(tree.choice(rounds), 0, None)])


def _endless(grammar: LarkGrammar, bodies: dict[str, Expr]) -> list[str]:
    lengths = analysis.min_lengths(bodies | dict.fromkeys((NEWLINE, INDENT, DEDENT), tree.EMPTY))
    ending = {plain_name(name) for name in lengths}
    stuck = {plain_name(name) for name in bodies} - ending
    return [name for name in grammar.rules if name in stuck]

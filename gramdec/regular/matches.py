"""The three ways to match a regular tree: against a whole text, anywhere in one, or at a place."""

from collections.abc import Iterable
from typing import NamedTuple

from gramdec import limits
from gramdec.errors import UnsupportedError
from gramdec.regular import languages, lengths, terms, threads
from gramdec.regular.alphabet import ANY_CHARACTER, NO_CHARACTER, CharClass
from gramdec.regular.languages import Language
from gramdec.regular.lengths import are_equal
from gramdec.regular.nodes import Mode
from gramdec.syntax.tree import Expr


class FirstMatches(NamedTuple):
    """An open language for the start of the text, and one after each kind of character."""

    at_start: Language
    after: dict[Language, CharClass]


def whole_matches(expr: Expr) -> Language:
    """The texts that `re.fullmatch` takes."""
    return _closed(terms.without_end_anchors(terms.from_tree(expr)))


def search_matches(expr: Expr) -> Language:
    """The texts in which `re.search` finds a match."""
    return _closed(terms.open_end(terms.open_start(terms.from_tree(expr))))


def _closed(term: terms.Term) -> Language:
    return threads.start(term, Mode.WHOLE, threads.watchers_at_start(term))


def first_matches(expr: Expr) -> FirstMatches:
    """What `re.match` takes at a place in a text. An intersection or complement is greedy."""
    term = terms.from_tree(expr)
    initial = threads.watchers_at_start(term)
    starts = {initial: threads.start(term, Mode.FIRST, initial)}
    if not initial:
        return FirstMatches(starts[initial], {starts[initial]: ANY_CHARACTER})
    distinct, todo = [starts[initial]], [initial]
    after: dict[Language, CharClass] = {}
    for watchers in todo:
        watched, states = zip(*watchers, strict=True)
        for chars, rests in languages.aligned(states):
            if (later := frozenset(zip(watched, rests, strict=True))) not in starts:
                language = threads.start(term, Mode.FIRST, later)
                starts[later] = next((d for d in distinct if are_equal(d, language)), language)
                distinct += [language] * (starts[later] not in distinct)
                todo.append(later)
            after[starts[later]] = after.get(starts[later], NO_CHARACTER) | chars
            if any(chars & others for one, others in after.items() if one is not starts[later]):
                raise UnsupportedError(
                    "a lookbehind that sees over one character before the terminal"
                    " cannot be enforced"
                )
        if len(todo) > limits.PATTERN_STATES:
            raise lengths.too_many_states()
    return FirstMatches(starts[initial], after)


def repeated(pieces: Iterable[Language]) -> Language:
    """One or more strings of these closed languages."""
    piece = terms.choice(terms.term(terms.Kind.RUNNING, detail=one) for one in pieces)
    return _closed(terms.repeat(piece, 1, None))

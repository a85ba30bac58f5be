"""A schema with quotes is compiled once, and then given each of its sources."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from gramdec.cache import Cache
from gramdec.errors import GrammarError
from gramdec.pda.automaton import Automaton
from gramdec.pda.rule import Moves, Rule
from gramdec.schema.quotes.quotable import Quotable

# Makes the start rule and its cache for one source, building only what holds a quote.
Rebuild = Callable[[Quotable], tuple[Rule[Any], Cache]]


@dataclass(frozen=True, eq=False, kw_only=True)
class QuotingAutomaton(Automaton):
    """Of a schema with quotes. It has either a source or the means to take one."""

    quotable: Quotable | None = None
    rebuild: Rebuild | None = None


def awaiting_source(automaton: Automaton, rebuild: Rebuild) -> Automaton:
    """Any use of it is an error: its quotes must never pass as free strings."""
    parts: dict[str, Any] = vars(automaton) | {"start": _NoSource(None, automaton.cache)}
    return QuotingAutomaton(**parts, rebuild=rebuild)


def is_awaiting_source(automaton: Automaton) -> bool:
    return isinstance(automaton, QuotingAutomaton) and automaton.rebuild is not None


def with_source(automaton: Automaton, source: str | None) -> Automaton:
    """The same automaton if there is no source, or no need of one."""
    if not isinstance(source, str | None):
        raise GrammarError(f"the source of quotes is a string, not {type(source).__name__}")
    if source is None or not isinstance(automaton, QuotingAutomaton) or not automaton.rebuild:
        return automaton
    automaton.cache.trim()  # It holds the rules that all sources share, and no parser trims it.
    quotable = Quotable(source)
    try:
        start, cache = automaton.rebuild(quotable)
    except GrammarError as error:
        if type(error) is not GrammarError:
            raise
        problem = "has no text that fits here" if quotable.starts else "is empty"
        message = f"no quote can be taken, as the source {problem}; a nullable quote would be null"
        raise GrammarError(message, pointer=error.pointer) from None
    return replace(automaton, start=start, cache=cache, quotable=quotable, rebuild=None)


def no_source() -> GrammarError:
    return GrammarError("the schema has quotes, so it needs a source to take them from")


class _NoSource(Rule[None]):
    def expand(self, key: None) -> Moves:
        raise no_source()

    def distance(self, key: None) -> int:
        raise no_source()

"""Parts of a rule that several dialects spell alike: repetition bounds and literal text."""

from lark import Token

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.syntax import charset, tree
from gramdec.syntax.reading.notation import start_of
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

BOUNDS = r"\{\s*+(?:[0-9]++\s*+(?:,\s*+(?:[0-9]++|-1)?\s*+)?|,\s*+[0-9]++\s*+)\}"
_OPERATORS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


def postfix_bounds(operator: Token, source: Source) -> tuple[int, int | None]:
    """Of `?`, `*`, `+` and `{m,n}`. XGrammar spells a missing upper bound as -1."""
    if operator in _OPERATORS:
        return _OPERATORS[operator]
    bounds = [bound.strip() for bound in operator[1:-1].split(",")]
    return counts(bounds[0], "" if bounds[-1] == "-1" else bounds[-1], operator, source)


def counts(low: str, high: str, operator: Token, source: Source) -> tuple[int, int | None]:
    """A repetition's bounds from their digits, of which either may have none."""
    if any(len(bound) > 20 or int(bound or 0) > limits.REPEAT_BOUND for bound in (low, high)):
        raise too_many_repeats(source, start_of(operator))
    if high and int(high) < int(low or 0):
        raise source.error(f"{operator} has its bounds reversed", start_of(operator))
    return int(low or 0), int(high) if high else None


def too_many_repeats(source: Source, offset: int) -> GrammarError:
    message = f"a repetition bound above {limits.REPEAT_BOUND:,} (limit REPEAT_BOUND)"
    return source.error(message, offset, LimitError)


def literal(data: bytes) -> Expr:
    return tree.Literal(data) if data else tree.EMPTY


def shortest(body: Expr) -> Expr:
    """The texts of a regular `body` that do not go on after another of its texts."""
    longer = tree.concat([body, tree.repeat(tree.chars(charset.ANY), 1, None)])
    return tree.intersection([body, tree.complement(longer)])


def utf8(text: str | int) -> bytes | None:
    """The encoding of a text or a code point; None for a surrogate or a number out of range."""
    try:
        return (text if isinstance(text, str) else chr(text)).encode()
    except (ValueError, OverflowError):
        return None

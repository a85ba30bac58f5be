"""Finds the texts that a Lark terminal loses because an earlier option matches their start.

Lark takes what `re.match` takes, and llguidance every match, so `/a|ab/` means less to Lark.
"""

from gramdec.regular import languages, lengths
from gramdec.regular.matches import first_matches, whole_matches
from gramdec.syntax import tree
from gramdec.syntax.lark.terminals import is_ordered
from gramdec.syntax.tree import Choice, Expr

_MOST_STATES = 200


def lost_text(terminal: Expr) -> str | None:
    """A shortest one. A pattern with lookarounds or lazy quantifiers is written for Lark."""
    if is_ordered(terminal) or not any(isinstance(node, Choice) for node in tree.walk(terminal)):
        return None
    start = whole_matches(terminal), first_matches(terminal).at_start
    todo, seen = [(start, "")], {start}
    for (whole, first), text in todo:
        if text and whole.final and lengths.is_empty(first):
            return text
        for chars, (rest, first_rest) in languages.aligned([whole, first]):
            if (pair := (rest, first_rest)) not in seen and len(seen) < _MOST_STATES:
                seen.add(pair)
                todo.append((pair, text + chr(chars.ranges[0][0])))
    return None

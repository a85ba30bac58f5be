"""The rules around a whole value: the document's, and that of an argument in a notation."""

from typing import Any

from gramdec.cache import Cache
from gramdec.pda.rule import END, Moves, Rule
from gramdec.pda.trees.expression import lexical_rule
from gramdec.schema.notation import Arguments
from gramdec.schema.rules.context import NEVER, Measured, Value
from gramdec.schema.rules.punctuation import mark
from gramdec.schema.rules.scalars.notated import NotatedString

_BEFORE, _VALUE, _AFTER = range(3)


class RootRule(Rule[bool]):
    """The key says whether the value has been read."""

    nullable = False
    top_down = True

    def __init__(self, value: Value, cache: Cache) -> None:
        super().__init__(False, cache, "$")
        self._value = value

    def expand(self, key: bool) -> Moves:
        calls = [] if key else [(rule, self.state(True)) for rule in self._value.rules]
        return Moves({}, calls, final=key)

    def distance(self, key: bool) -> int:
        return 0 if key else self._value.length


class OtherArgumentRule(Measured):
    """An argument that is no string, with what stands before and after it."""

    looks_deeper = True  # A string may hide how short the rest of the value is.

    def __init__(self, value: Value, arguments: Arguments, cache: Cache) -> None:
        super().__init__(_BEFORE, cache)
        self._value = value
        self._before = mark("compact", then=arguments.other[0])
        self._after = lexical_rule(arguments.other[1])

    def inner_values(self) -> list[Value]:
        return [self._value]

    def measure(self) -> int:
        return self.distance(_BEFORE)

    @property
    def _rules(self) -> list[Rule[Any]]:
        return [rule for rule in self._value.rules if not isinstance(rule, NotatedString)]

    def expand(self, key: int) -> Moves:
        if key == _VALUE:
            return Moves({}, [(rule, self.state(_AFTER)) for rule in self._rules])
        return Moves({}, [(self._after, END) if key else (self._before, self.state(_VALUE))])

    def distance(self, key: int) -> int:
        lengths = (r.length if isinstance(r, Measured) else r.min_length for r in self._rules)
        parts = [self._before.min_length, min(lengths, default=NEVER), self._after.min_length]
        return sum(parts[key:])

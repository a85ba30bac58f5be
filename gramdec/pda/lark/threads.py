"""A regex tree as a Dfa, by running all its threads at once in Python's order of preference.

A thread carries the lookaheads that it has passed and that the text has not yet decided. Each
lookbehind is watched all along, by threads that start at every character.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gramdec import limits
from gramdec.errors import LimitError, UnsupportedError
from gramdec.pda.lark.alphabet import Symbols, split
from gramdec.pda.lark.dfa import Dfa, Dfas
from gramdec.syntax import charset, tree
from gramdec.syntax.charset import Charset
from gramdec.syntax.tree import Assertion, Chars, Choice, Concat, Expr, Literal, Repeat


@dataclass(eq=False, slots=True)
class _Node:
    """Reads one of `symbols`, or passes a lookaround, or else only forks; then tries `next`."""

    next: list[_Node] = field(default_factory=list)
    symbols: Symbols = 0
    # Whether it must match, and its body or the index of its lookbehind.
    look: tuple[bool, _Node | int] | None = None
    loop_exit: _Node | None = None


# Whether some of these threads must match, or none may.
_Condition = tuple[bool, frozenset["_Thread"]]
_Thread = tuple[_Node, frozenset[_Condition]]
_Behind = tuple[frozenset[_Thread], ...]
_State = tuple[tuple[_Thread, ...], _Behind]

_DONE = _Node()
_FREE: frozenset[_Condition] = frozenset()
_NEWLINE = charset.of("\n")


def charsets(expr: Expr) -> Iterator[Charset]:
    """What an alphabet must tell apart for this regex."""
    for node in tree.walk(expr):
        match node:
            case Literal(data):
                yield from (((ord(c), ord(c)),) for c in data.decode())
            case Chars(ranges):
                yield ranges
            case Assertion(_, body):
                yield from charsets(body) if body else (_NEWLINE, charset.complement(_NEWLINE))


def whole_matches(dfas: Dfas, expr: Expr) -> Dfa:
    """The texts that `re.fullmatch` takes."""
    program = _Program(dfas, expr, first_match=False)
    return program.dfa(program.text_start)


def first_matches(dfas: Dfas, expr: Expr) -> list[tuple[Symbols, Dfa]]:
    """The texts that `re.match` takes whole, after each kind of character.

    The bit above the alphabet's stands for the start of the text.
    """
    program = _Program(dfas, expr, first_match=True)
    found = {program.text_start: program.dfa(program.text_start)}
    after: dict[Dfa, Symbols] = defaultdict(int)
    after[found[program.text_start]] = dfas.alphabet.all + 1
    todo = [program.text_start]
    for behind in todo:
        for symbols in program.classes((), behind):
            if (later := program.watch(behind, symbols)) not in found:
                found[later] = program.dfa(later)
                todo.append(later)
            after[found[later]] |= symbols
    if sum(symbols.bit_count() for symbols in after.values()) > dfas.alphabet.all.bit_count() + 1:
        message = "a lookbehind that sees over one character before the terminal cannot be enforced"
        raise UnsupportedError(message)
    return [(symbols, dfa) for dfa, symbols in after.items()]


class _Program:
    def __init__(self, dfas: Dfas, expr: Expr, first_match: bool) -> None:
        self._dfas = dfas
        self._first_match = first_match
        self._steps = 0
        self._lookbehinds: list[_Node] = []
        self._indexes: dict[object, int] = {}
        self._follows: dict[_State, Dfa] = {}
        self._start = self._compile(expr, _DONE)
        self.text_start = self.watch(tuple(frozenset() for _ in self._lookbehinds), 0)

    def dfa(self, behind: _Behind) -> Dfa:
        start = self._cut(self._unfold([(self._start, _FREE)], behind))
        return self._dfas.build((start, behind), self._moves, self._follow)

    def classes(self, threads: Iterable[_Thread], behind: _Behind) -> list[Symbols]:
        """The sets of characters that all of these threads treat alike."""
        todo = [*threads, *(thread for watching in behind for thread in watching)]
        for _, conditions in todo:
            todo += [thread for _, inner in conditions for thread in inner]
        sets = {self._dfas.alphabet.all, *(node.symbols for node, _ in todo)}
        return [symbols for symbols, _ in split((symbols, None) for symbols in sets)]

    def watch(self, behind: _Behind, symbols: Symbols) -> _Behind:
        """Inner lookbehinds come first, so each finds those that it needs already moved on."""
        later: _Behind = ()
        for start, threads in zip(self._lookbehinds, behind, strict=True):
            going = self._advance(_unfinished(threads), symbols, later)
            later += (frozenset(going + self._unfold([(start, _FREE)], later)),)
        return later

    def _moves(self, state: _State) -> Iterator[tuple[Symbols, _State]]:
        threads = _unfinished(state[0])
        for symbols in self.classes(threads, state[1]):
            behind = self.watch(state[1], symbols)
            if going := self._advance(threads, symbols, behind):
                yield symbols, (self._cut(going), behind)

    def _cut(self, threads: list[_Thread]) -> tuple[_Thread, ...]:
        """Where the first match wins, a thread lives only if those before it have not matched."""
        if not self._first_match:
            return tuple(sorted(threads, key=hash))
        kept, unless = [], _FREE
        for node, conditions in threads:
            kept.append((node, conditions if node is _DONE else conditions | unless))
            if node is _DONE:
                if not conditions:
                    break
                unless |= {(False, frozenset([(node, conditions)]))}
        return tuple(dict.fromkeys(kept))

    def _follow(self, state: _State) -> Dfa | None:
        matches = _finished(state[0])
        if not (matches and self._first_match) or (_DONE, _FREE) in matches:
            return self._dfas.accepting(_match_at_end(matches))
        start = tuple(sorted(matches, key=hash)), state[1]
        if start not in self._follows:
            self._follows[start] = self._dfas.build(
                start, self._look_on, lambda later: self._dfas.accepting(_match_at_end(later[0]))
            )
        return self._follows[start]

    def _look_on(self, state: _State) -> Iterator[tuple[Symbols, _State]]:
        for symbols in self.classes(*state):
            behind = self.watch(state[1], symbols)
            if going := self._advance(state[0], symbols, behind):
                yield symbols, (tuple(sorted(going, key=hash)), behind)

    def _advance(
        self, threads: Iterable[_Thread], symbols: Symbols, behind: _Behind
    ) -> list[_Thread]:
        moved = []
        for node, conditions in threads:
            self._spend()
            if node is _DONE or node.symbols & symbols:
                left = _undecided(
                    (wanted, self._advance(inner, symbols, behind)) for wanted, inner in conditions
                )
                if left is not None:
                    moved.append((node if node is _DONE else node.next[0], left))
        return self._unfold(moved, behind)

    def _unfold(self, threads: list[_Thread], behind: _Behind) -> list[_Thread]:
        """Follow the moves that read nothing, in order, to the threads that read or are done."""
        ready, seen, todo = [], set(), threads[::-1]
        while todo:
            self._spend()
            node, conditions = thread = todo.pop()
            if thread in seen:
                if node.loop_exit:  # As in Python, a round that read nothing ends its loop.
                    todo.append((node.loop_exit, conditions))
                continue
            seen.add(thread)
            if node.symbols or node is _DONE:
                ready.append(thread)
            elif node.look:
                wanted, body = node.look
                if isinstance(body, int):
                    inner = _finished(behind[body])
                else:
                    inner = self._unfold([(body, _FREE)], behind)
                if (left := _undecided([(wanted, inner)])) is not None:
                    todo.append((node.next[0], conditions | left))
            else:
                todo += [(option, conditions) for option in reversed(node.next)]
        return ready

    def _spend(self) -> None:
        self._steps += 1
        if self._steps > limits.TERMINAL_STEPS:
            message = (
                f"it takes over {limits.TERMINAL_STEPS:,} steps to build (limit TERMINAL_STEPS)"
            )
            raise LimitError(message)

    def _compile(self, expr: Expr, after: _Node) -> _Node:
        self._spend()
        symbols = self._dfas.alphabet.symbols
        match expr:
            case Literal() | Chars():
                for ranges in reversed(list(charsets(expr))):
                    after = _Node([after], symbols[ranges])
            case Concat(parts):
                for part in reversed(parts):
                    after = self._compile(part, after)
            case Choice(parts):
                after = _Node([self._compile(part, after) for part in parts])
            case Repeat():
                after = self._repeat(expr, after)
            case Assertion("(?=" | "(?!" as kind, Expr() as body):
                after = _Node([after], look=(kind == "(?=", self._compile(body, _DONE)))
            case Assertion("(?<=" | "(?<!" as kind, Expr() as body):
                key = body.ranges if isinstance(body, Chars) else body
                if key not in self._indexes:
                    self._lookbehinds.append(self._compile(body, _DONE))
                    self._indexes[key] = len(self._lookbehinds) - 1
                after = _Node([after], look=(kind == "(?<=", self._indexes[key]))
            case Assertion():
                after = self._compile(_as_lookarounds(expr), after)
        return after

    def _repeat(self, expr: Repeat, after: _Node) -> _Node:
        if (expr.high or expr.low) > limits.TERMINAL_STATES:
            raise LimitError(f"it counts past {limits.TERMINAL_STATES:,} (limit TERMINAL_STATES)")
        order = -1 if expr.lazy else 1
        node = after
        if expr.high is None:
            node = _Node(loop_exit=after)
            node.next = [self._compile(expr.body, node), after][::order]
        for _ in range(expr.low, expr.high or 0):
            node = _Node([self._compile(expr.body, node), after][::order])
        for _ in range(expr.low):
            node = self._compile(expr.body, node)
        return node


def _as_lookarounds(anchor: Assertion) -> Expr:
    anything, in_line = Chars(charset.ANY), Chars(charset.complement(_NEWLINE))
    match anchor.kind:
        case "^" | r"\A":
            return Assertion(
                "(?<!", in_line if anchor.multiline and anchor.kind == "^" else anything
            )
        case r"\Z":
            return Assertion("(?!", anything)
        case "$":
            more = [] if anchor.multiline else [tree.concat([Literal(b"\n"), anything])]
            return Assertion("(?!", tree.choice([in_line, *more]))
    sides = ("(?!", "(?=") if anchor.kind == r"\b" else ("(?=", "(?!")
    return tree.choice(
        tree.concat([Assertion(back, anchor.body), Assertion(ahead, anchor.body)])
        for back, ahead in zip(("(?<=", "(?<!"), sides, strict=True)
    )


def _finished(threads: Iterable[_Thread]) -> list[_Thread]:
    return [thread for thread in threads if thread[0] is _DONE]


def _unfinished(threads: Iterable[_Thread]) -> list[_Thread]:
    return [thread for thread in threads if thread[0] is not _DONE]


def _undecided(conditions: Iterable[tuple[bool, list[_Thread]]]) -> frozenset[_Condition] | None:
    """None if one of them has failed."""
    left = []
    for wanted, threads in conditions:
        matched = (_DONE, _FREE) in threads
        if threads and not matched:
            left.append((wanted, frozenset(threads)))
        elif matched != wanted:
            return None
    return frozenset(left)


def _match_at_end(threads: Iterable[_Thread]) -> bool:
    return any(
        all(_match_at_end(inner) == wanted for wanted, inner in conditions)
        for _, conditions in _finished(threads)
    )

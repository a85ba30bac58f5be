"""A term as a language, by running all the threads of its NFA at once.

A thread carries its counters, and as its condition the language that the lookaheads it has passed
still ask of the rest of the text. Each lookbehind is watched all along, by a language of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from gramdec import limits
from gramdec.cache import SHARED
from gramdec.errors import LimitError
from gramdec.fuel import burn
from gramdec.regular import counters, languages, lengths, terms
from gramdec.regular.alphabet import CharClass, split
from gramdec.regular.counters import Counters
from gramdec.regular.languages import ALL, NONE, Branches, Language
from gramdec.regular.nodes import ENDS, Mode, Node, before
from gramdec.regular.terms import Kind, Term

Thread = tuple[Node, Language, Counters]
# For each lookbehind, the open language that is left of "any text, then its body".
Watchers = frozenset[tuple[Term, Language]]
# The threads that are about to read, the follow, and the watchers that those threads need.
_Parts = tuple[Collection[Thread], Language, Watchers]

_NO_WATCHERS: Watchers = frozenset()


def watchers_at_start(term: Term) -> Watchers:
    """Before the first character of the text."""
    return frozenset(
        (one, start(one, Mode.OPEN, watchers_at_start(one))) for one in term.lookbehinds
    )


def start(term: Term, mode: Mode, watchers: Watchers) -> Language:
    needed = frozenset(watcher for watcher in watchers if watcher[0] in term.lookbehinds)
    return _start(term, mode, needed)


@lru_cache(maxsize=4096)
def _start(term: Term, mode: Mode, watchers: Watchers) -> Language:
    if mode is not Mode.WHOLE and term.kind in (Kind.AND, Kind.NOT):
        parts = languages.intersection(start(part, Mode.OPEN, watchers) for part in term.parts)
        return parts if term.kind is Kind.AND else languages.negation(parts)
    return _Closure(mode, watchers).of([(before(term, ENDS[mode]), ALL, ())])


class _Closure:
    """Follows the moves that read nothing, in Python's order of preference."""

    def __init__(self, mode: Mode, watchers: Watchers) -> None:
        self._mode, self._watchers = mode, watchers
        self._readers: list[Thread] = []
        self._follows: list[Language] = []
        self._found: list[Language] = []
        # With each thread, the loops whose present round has read nothing yet.
        self._todo: list[tuple[Node, Language, Counters, tuple[Node, ...]]] = []

    def of(self, threads: list[Thread]) -> Language:
        todo, seen = self._todo, set()
        todo += [(*thread, ()) for thread in reversed(threads)]
        while todo:
            node, condition, counts, idle = step = todo.pop()
            kind = node.term.kind
            if kind is Kind.READ:
                self._add_reader(node, condition, counts)
            elif step not in seen:
                seen.add(step)
                if node.next is node:
                    self._follows.append(condition)
                    if condition is ALL and self._mode is Mode.FIRST:
                        break
                elif kind is Kind.LOOP:
                    _check_work(len(seen))
                    self._loop(*step)
                elif kind is Kind.REPEAT:
                    todo.append((node.ways[0], condition, (*counts, node.term.detail), idle))
                elif kind is Kind.SEQUENCE or kind is Kind.CHOICE:
                    todo += [(way, condition, counts, idle) for way in reversed(node.ways)]
                elif kind is Kind.FOUND:
                    self._found.append(condition)
                else:
                    self._ask(*step)
        burn(5 + 2 * len(seen) + 2 * len(self._readers))
        return self._language()

    def _add_reader(self, node: Node, condition: Language, counts: Counters) -> None:
        if self._follows and self._mode is Mode.FIRST:
            # It lives only if the matches that are preferred to it fail their lookaheads.
            for follow in self._follows:
                condition = languages.difference(condition, follow)
        if condition is not NONE:
            self._readers.append((node, condition, counts))

    def _loop(
        self, node: Node, condition: Language, counts: Counters, idle: tuple[Node, ...]
    ) -> None:
        (low, high), body = counts[-1], node.term.parts[0]
        if low and not body.length and body.is_plain and self._mode is not Mode.FIRST:
            low, counts = 0, (*counts[:-1], (0, high))  # Empty rounds can make up any count.
        if idle and idle[-1] is node:  # As in Python, a round that read nothing is the last.
            self._todo.append((node.next, condition, counts[:-1], idle[:-1]))
            return
        ways = [] if low else [(node.next, condition, counts[:-1], idle)]
        if high:
            within = idle if low or body.length else (*idle, node)
            ways.append((node.ways[0], condition, counters.next_round(counts), within))
        self._todo += reversed(ways) if node.term.detail else ways

    def _ask(
        self, node: Node, condition: Language, counts: Counters, idle: tuple[Node, ...]
    ) -> None:
        """Pass a term that another automaton decides, on the condition that it sets."""
        term = node.term
        if term.kind is Kind.AHEAD or term.kind is Kind.BEHIND:
            if term.kind is Kind.AHEAD:
                asked = start(term.parts[0], Mode.WHOLE, self._watchers)
            else:
                asked = dict(self._watchers)[term.parts[0]].follow
            asked = asked if term.detail else languages.negation(asked)
        else:
            is_running = term.kind is Kind.RUNNING
            inner = term.detail if is_running else start(term, Mode.OPEN, self._watchers)
            if inner is not NONE:
                self._add_reader(_running(inner, node.next), condition, counts)
            asked = inner.follow
        if (condition := languages.intersection([condition, asked])) is not NONE:
            self._todo.append((node.next, condition, counts, idle))

    def _language(self) -> Language:
        if ALL in self._found:
            return ALL
        if self._mode is Mode.WHOLE:
            follow = ALL if any(follow.final for follow in self._follows) else NONE
        else:
            follow = languages.union(self._follows) if self._follows else NONE
        needed = _NO_WATCHERS
        if self._watchers:
            needed = frozenset(
                (term, _onward(watcher))
                for term, watcher in self._watchers
                if any(term in node.lookbehinds for node, _, _ in self._readers)
            )
        language = _state(self._readers, follow, needed)
        return languages.union([language, *self._found]) if self._found else language


def _check_work(steps: int) -> None:
    if steps > limits.PATTERN_STEPS:
        raise LimitError(
            f"one character of a regex takes over {limits.PATTERN_STEPS:,} steps"
            " (limit PATTERN_STEPS)"
        )
    if not steps % 1024:
        burn(1024)


def _running(inner: Language, after: Node) -> Node:
    return before(terms.term(Kind.RUNNING, detail=inner), after)


def _onward(watcher: Language) -> Language:
    """Less its verdict on the present place, which no later step needs."""
    threads, _, watchers = watcher.parts
    return languages.intern(_Threads, (threads, NONE, watchers))


def _state(threads: list[Thread], follow: Language, watchers: Watchers) -> Language:
    kept: Collection[Thread]
    if not threads and follow is NONE:
        return NONE
    if len(threads) < 2:
        kept = tuple(threads)
    elif threads[0][0].mode is Mode.FIRST:
        kept = tuple(dict.fromkeys(threads))
    else:
        kept = frozenset(threads)
        if len({node for node, _, _ in kept}) < len(kept):
            kept = frozenset(counters.strongest(kept))
        kept = kept if len(kept) > 1 else tuple(kept)
    return languages.intern(_Threads, (kept, follow, watchers))


class _Threads(Language):
    """Threads that are about to read a character."""

    parts: _Parts

    def __init__(self, parts: _Parts) -> None:
        super().__init__(parts)
        threads, follow, _ = parts
        self.final = follow is not NONE
        self.is_exact = (follow is ALL or follow is NONE) and all(
            node.is_plain and condition is ALL for node, condition, _ in threads
        )
        self.estimate = 0 if self.final else min(map(_fewest_characters, threads))
        if len(threads) > 1:
            SHARED.charge(self, 150 * len(threads))

    @property
    def follow(self) -> Language:
        return self.parts[1]

    @property
    def byte_estimate(self) -> int:
        if self.final:
            return 0
        return max(self.estimate, min(node.fewest_bytes(c) for node, _, c in self.parts[0]))

    def branch(self) -> Branches:
        threads, watchers = list(self.parts[0]), self.parts[2]
        inner = {watcher for _, watcher in watchers}
        labels: dict[CharClass, list[int | tuple[Language, Language]]] = defaultdict(list)
        for index, (node, condition, _) in enumerate(threads):
            if node.term.kind is Kind.READ:
                labels[node.term.detail].append(index)
            else:
                labels[node.term.detail.first].append(index)
                inner.add(node.term.detail)
            if condition is not ALL:
                inner.add(condition)
        for language in inner:
            for chars, rest in language.branches:
                labels[chars].append((language, rest))
        branches = []
        for chars, found in split(labels):
            if readers := sorted([label for label in found if isinstance(label, int)]):
                rests = dict(pair for pair in found if not isinstance(pair, int)) if inner else {}
                branches.append((chars, _after([threads[i] for i in readers], watchers, rests)))
        return branches

    def relaxed(self, horizon: int) -> tuple[Language, int | None] | None:
        threads, follow, watchers = self.parts
        if self.is_exact and not any(node.mode is Mode.FIRST for node, _, _ in threads):
            found = counters.relaxed(threads, horizon)
            return found and (_state(found[0], follow, watchers), found[1])
        return lengths.without_far_counts(self, horizon)

    def uncounted(self, length: int) -> Language:
        threads, follow, watchers = self.parts
        larger = []
        for node, condition, counts in threads:
            if node.term.kind is Kind.RUNNING:
                node = _running(node.term.detail.uncounted(length), node.next)
            if node.mode is Mode.WHOLE:
                condition = condition.uncounted(length)
            larger.append((node, condition, counters.lifted(counts, length + 1, length + 2)))
        return self if larger == list(threads) else _state(larger, follow, watchers)


def _fewest_characters(thread: Thread) -> int:
    node, condition, counts = thread
    length = node.fewest_characters(counts)
    return max(length, condition.estimate) if node.mode is Mode.WHOLE else length


def _after(threads: list[Thread], watchers: Watchers, rests: dict[Language, Language]) -> Language:
    """Once these threads have read a character. `rests` has what it leaves of inner languages."""
    moved = []
    for node, condition, counts in threads:
        if condition is ALL or (condition := rests.get(condition, NONE)) is not NONE:
            is_read = node.term.kind is Kind.READ
            after = node.next if is_read else _running(rests[node.term.detail], node.next)
            moved.append((after, condition, counts))
    if watchers:
        watchers = frozenset((term, rests[watcher]) for term, watcher in watchers)
    return _Closure(threads[0][0].mode, watchers).of(moved)

"""How short a language's strings can be, which also says whether it has any."""

import heapq
from itertools import count

from gramdec import limits
from gramdec.schema.languages import ALL, Language


class TooManyStatesError(Exception):
    """The search gave up, so the language may or may not have such a string."""


def shortest(language: Language, least: int = 0) -> int | None:
    """The length of the shortest string that has at least `least` characters."""
    if language is ALL:
        return least
    if language.is_exact and language.estimate >= least:
        return language.estimate
    findings = language.findings
    if least not in findings:
        findings[least] = _shortest_from(language, least) if least else _search(language)
    return findings[least]


def _search(start: Language) -> int | None:
    """A*, which leaves what it learns on the states that it passed."""
    serials = count()
    frontier = [(start.estimate, 0, next(serials), start, False)]
    parents: dict[Language, Language | None] = {start: None}
    depths = {start: 0}
    while frontier:
        total, minus_depth, _, language, is_known = heapq.heappop(frontier)
        if is_known or language.final:
            step: Language | None = language
            while step:
                step.findings[0], step = total - depths[step], parents[step]
            return total
        if len(depths) > limits.PATTERN_STATES:
            raise TooManyStatesError
        depth = 1 - minus_depth
        for _, rest in language.branches:
            known = rest.estimate if rest.is_exact else rest.findings.get(0, -1)
            if known is not None and depth < depths.get(rest, depth + 1):
                depths[rest], parents[rest] = depth, language
                left = max(known, rest.estimate, not rest.final)
                heapq.heappush(frontier, (depth + left, -depth, next(serials), rest, known >= 0))
    for language in depths:
        language.findings[0] = None
    return None


def _shortest_from(start: Language, least: int) -> int | None:
    length = shortest(start)
    if length is None or length >= least:
        return length
    level, left, work = frozenset([start]), least, 0
    seen: dict[frozenset[Language], int] = {}
    while left and level:
        if level in seen:  # The levels repeat from here on.
            left %= seen[level] - left
            seen = {}
            continue
        seen[level] = left
        following = set()
        for language in level:
            for _, rest in language.branches:
                if (length := shortest(rest)) is not None:
                    if length == left - 1 or (rest is language and length < left):
                        return least
                    following.add(rest)
        level, left, work = frozenset(following), left - 1, work + len(level)
        if work > 10 * limits.PATTERN_STATES:
            raise TooManyStatesError
    return min((least + (shortest(language) or 0) for language in level), default=None)


def slack(start: Language) -> int | None:
    """No prefix needs more characters than this to become a string; None if that is unknown."""
    if "slack" not in start.findings:
        states, seen = [start], {start}
        for language in states:
            states += (fresh := [rest for _, rest in language.branches if rest not in seen])
            seen.update(fresh)
            if len(states) > limits.PATTERN_STATES // 10:
                break
        is_whole = len(states) <= limits.PATTERN_STATES // 10
        most = max(shortest(language) or 0 for language in states) if is_whole else None
        for language in states:
            language.findings["slack"] = most
    return start.findings.get("slack")


def within(language: Language, least: int, most: int | None) -> int | None:
    """The length of the shortest string within the bounds, if there is one."""
    length = shortest(language, least)
    return None if length is None or (most is not None and length > most) else length


def fitting(
    language: Language, least: int, most: int | None, if_unknown: int | None = None
) -> int | None:
    """As `within`, for callers that have a safe answer when the search gives up."""
    try:
        return within(language, least, most)
    except TooManyStatesError:
        return if_unknown

"""How short a language's strings can be, which also says whether it has any."""

import heapq
from itertools import count

from gramdec import limits
from gramdec.errors import LimitError
from gramdec.fuel import burn
from gramdec.regular.languages import ALL, NONE, Branches, Language, difference, reachable

# Keys of `Language.findings`. A number is the `least` of `shortest`.
_IN_CHARACTERS, _IN_BYTES, _SLACK = 0, "UTF-8", "slack"
# A search that has met this many states may be counting its way down a dead end.
_LONG_SEARCH = 200
_SMALL_COUNT = 16
# A search may meet this many more states for each character that a string must have.
_STATES_A_CHARACTER = 6
# Far counts are dropped only where every prefix can then end within this many characters.
_MOST_SLACK = 64


class TooManyStatesError(LimitError):
    """The search gave up, so the language may or may not have such a string."""


def too_many_states() -> TooManyStatesError:
    return TooManyStatesError(
        f"it takes over {limits.PATTERN_STATES:,} states to learn which texts can still match"
        " (limit PATTERN_STATES)"
    )


def shortest(language: Language, least: int = 0) -> int | None:
    """The length of the shortest string that has at least `least` characters."""
    if language is ALL:
        return least
    if language.is_exact and language.estimate >= least:
        return language.estimate
    findings = language.findings
    if least not in findings:
        findings[least] = _shortest_from(language, least) if least else _search(language, False)
    return findings[least]


def fewest_bytes(language: Language) -> int | None:
    """The length of the shortest string in UTF-8."""
    findings = language.findings
    if _IN_BYTES not in findings:
        is_known = language.is_exact
        findings[_IN_BYTES] = language.byte_estimate if is_known else _search(language, True)
    return findings[_IN_BYTES]


def is_empty(language: Language) -> bool:
    return not language.is_exact and fewest_bytes(language) is None


def is_subset(first: Language, second: Language) -> bool:
    """False also where the search gives up."""
    try:
        return is_empty(difference(first, second))
    except TooManyStatesError:
        return False


def are_equal(first: Language, second: Language) -> bool:
    """False also where the search gives up."""
    return is_subset(first, second) and is_subset(second, first)


def live_branches(language: Language) -> Branches:
    """The branches after which a string can still end."""
    return [branch for branch in language.branches if not is_empty(branch[1])]


def _search(start: Language, in_bytes: bool) -> int | None:
    """A*, which leaves what it learns on the states that it passed."""

    def estimate(language: Language) -> int:
        return language.byte_estimate if in_bytes else language.estimate

    if start is NONE:
        return None
    key, serials = _IN_BYTES if in_bytes else _IN_CHARACTERS, count()
    most = limits.PATTERN_STATES
    if start.estimate <= 2 * most:
        most += _STATES_A_CHARACTER * start.estimate
    frontier = [(estimate(start), 0, next(serials), start, False)]
    parents: dict[Language, Language | None] = {start: None}
    depths = {start: 0}
    while frontier:
        total, minus_depth, _, language, is_known = heapq.heappop(frontier)
        if is_known or (language.final and not is_empty(language.follow)):
            step: Language | None = language
            while step:
                step.findings[key], step = total - depths[step], parents[step]
            return total
        if len(depths) > most:
            raise too_many_states()
        if len(depths) > _LONG_SEARCH and _is_empty_whatever_its_counts(language):
            continue
        burn(3 + 3 * len(language.branches))
        for chars, rest in language.branches:
            depth = (chars.width if in_bytes else 1) - minus_depth
            known = estimate(rest) if rest.is_exact else rest.findings.get(key, -1)
            if known is not None and depth < depths.get(rest, depth + 1):
                depths[rest], parents[rest] = depth, language
                left = known if known >= 0 else max(estimate(rest), not rest.final)
                heapq.heappush(frontier, (depth + left, -depth, next(serials), rest, known >= 0))
    for language in depths:
        language.findings[_IN_BYTES] = language.findings[_IN_CHARACTERS] = None
    return None


def _is_empty_whatever_its_counts(language: Language) -> bool:
    larger = language.uncounted(_SMALL_COUNT)
    return larger is not language and is_empty(larger)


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
        burn(3 * len(level))
        if work > 10 * limits.PATTERN_STATES:
            raise too_many_states()
    return min((least + (shortest(language) or 0) for language in level), default=None)


def slack(start: Language) -> int | None:
    """No prefix needs more characters than this to become a string; None if that is unknown."""
    if _SLACK not in start.findings:
        states = reachable(start, limits.PATTERN_STATES // 10)
        is_whole = len(states) <= limits.PATTERN_STATES // 10
        most = max(shortest(state) or 0 for state in states) if is_whole else None
        for language in states:
            language.findings[_SLACK] = most
    return start.findings.get(_SLACK)


def without_far_counts(language: Language, horizon: int) -> tuple[Language, None] | None:
    """As `Language.relaxed`, where a lookaround may make a prefix need more room than it seems."""
    larger = language.uncounted(horizon + _MOST_SLACK)
    try:
        needed = None if larger is language else slack(larger)
    except TooManyStatesError:
        return None
    return None if needed is None or needed > _MOST_SLACK else (larger, None)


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

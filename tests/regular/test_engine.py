"""The engine against the `regex` package and Python's `re`, on seeded patterns."""

import itertools
import random
import re

import pytest
import regex

from gramdec import Grammar, LimitError
from gramdec.regular import languages, lengths
from gramdec.regular.languages import ALL, NONE
from gramdec.regular.matches import first_matches, search_matches, whole_matches
from gramdec.regular.minimal import minimal
from gramdec.syntax import tree
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from tests.lark.helpers import assert_masks_equal_checks, vocabulary_from

TEXTS = ["".join(t) for n in range(5) for t in itertools.product("aé\n", repeat=n)]
ATOMS = ["a", "é", r"\n", "[aé]", ".", "[^a]", r"\p{Ll}", "[[:space:]]", ""]
ANCHORS = [r"\b", "^", "$", r"\Z", "(?m:^)", "(?m:$)", "(?<=a)", r"(?<!\w)"]
FORMS = ["{}{}", "{}{}", "(?:{}|{})", "(?={}){}", "{}(?!{})"]
FORMS += [f"(?:{{}}){sign}{{}}" for sign in ("*", "+", "?", "*?", "+?", "??")]
FORMS += [f"(?:{{}}){{{{{count}}}}}{{}}" for count in ("2", "0,2", "1,3", "2,")]
LOOKBEHINDS = ["{}(?<={})", "{}(?<!{})"]


def pattern(chance, forms, depth=3):
    if not depth or chance.random() < 0.15:
        return chance.choice(ANCHORS if chance.random() < 0.2 else ATOMS)
    return chance.choice(forms).format(*(pattern(chance, forms, depth - 1) for _ in range(2)))


def patterns(seed, forms=FORMS + LOOKBEHINDS, count=150):
    chance = random.Random(seed)
    return [pattern(chance, forms) for _ in range(count)]


def read(text):
    return read_regex(Source(text))


def after(language, text):
    for character in text:
        language = next((rest for on, rest in language.branches if on.has(character)), NONE)
    return language


@pytest.mark.parametrize(
    ("ours", "theirs"), [(whole_matches, regex.fullmatch), (search_matches, regex.search)]
)
def test_it_matches_what_regex_matches(ours, theirs):
    for one in patterns(1):
        language, compiled = ours(read(one)), regex.compile(one)
        expected = [text for text in TEXTS if theirs(compiled, text)]
        assert [text for text in TEXTS if language.matches(text)] == expected, one
        # The lengths that it promises are those of real strings, so it has no dead ends.
        if expected:
            assert lengths.shortest(language) <= len(expected[0]), one
            assert lengths.fewest_bytes(language) <= min(len(t.encode()) for t in expected), one
        for prefix in TEXTS[:4]:
            if not lengths.is_empty(rest := after(language, prefix)):
                assert theirs(compiled, prefix + witness(rest)), (one, prefix)


def witness(language):
    text = ""
    while left := lengths.fewest_bytes(language):
        chars, language = next(
            (chars, rest)
            for chars, rest in lengths.live_branches(language)
            if chars.width + lengths.fewest_bytes(rest) == left
        )
        text += chr(chars.lowest)
    return text


def test_the_first_match_is_pythons_wherever_it_starts():
    for one in patterns(2, FORMS):
        one = one.replace(r"\p{Ll}", r"\w").replace("[[:space:]]", r"\s")
        matches, compiled = first_matches(read(one)), re.compile(one)
        for text, start in itertools.product(TEXTS, (0, 1)):
            if start > len(text):
                continue
            language = matches.at_start
            if start:
                language = next(one for one, on in matches.after.items() if on.has(text[0]))
            ends = [
                end
                for end in range(start, len(text) + 1)
                if after(language, text[start:end]).follow.matches(text[end:])
            ]
            found = compiled.match(text, start)
            assert ends[-1:] == ([found.end()] if found else []), (one, text, start)


def test_intersections_and_complements_stand_anywhere():
    plain = [one for one in patterns(3, count=500) if not re.search(r"\?[=!<m]|[$^]|\\[bZ]", one)]
    for a, b, c in zip(plain, plain[1:], plain[2:], strict=False):
        first, second, third = ({t for t in TEXTS if regex.fullmatch(p, t)} for p in (a, b, c))
        rounds = {""}
        for _ in range(2):
            rounds |= {x + y for x in rounds for y in first - second if len(x + y) < 5}
        expected = {x + y for x in rounds for y in set(TEXTS) - third if len(x + y) < 5}
        less = tree.intersection([read(a), tree.complement(read(b))])
        language = whole_matches(tree.concat([tree.repeat(less, 0, 2), tree.complement(read(c))]))
        assert set(filter(language.matches, TEXTS)) == expected, (a, b, c)


def test_lookarounds_see_out_of_an_intersection():
    inner = tree.intersection([read(r"(?<=a)\w+(?=!)"), tree.complement(read(r"\w*x\b"))])
    language = whole_matches(tree.concat([read("."), inner, read(".")]))
    assert list(filter(language.matches, ["ab!", "axb!", "bb!", "ab?", "abx!"])) == ["ab!", "axb!"]


def test_equal_small_languages_have_one_minimal_automaton():
    forms = ["(a|b)*abb", "[ab]*ab{2}", "(?=.*abb$)[ab]+"]
    assert len({minimal(whole_matches(read(form))) for form in forms}) == 1
    assert minimal(whole_matches(read("(?s)a.*|(?!a).*"))) is ALL
    assert minimal(whole_matches(read("(?=a)b*"))) is NONE
    assert minimal(languages.words(["ab"])) is not minimal(languages.words(["ab", "a"]))


def test_patterns_share_the_states_of_what_they_have_in_common():
    short, long = (whole_matches(read(one)) for one in ("[0-9a-f]{8}", "id-[0-9a-f]{10}"))
    assert after(long, "id-00") is short


@pytest.mark.parametrize(
    ("one", "accepted", "rejected"),
    [
        (r"(?!.*__)[a-z_]{2,1000000000}", "a_" * 300, "a__"),
        (r"[a-z-]{2,30000}(?<!-)", "a-b", "a-"),
        (r"(?=.*\d)(?=.*[A-Z])\w{8,5000}", "abcdefG1", "abcdefgh"),
        (r"(?:\b\w+\b ?){1,50000}", "one two", "one  two"),
        (r"(a?){1000000}b", "aab", "ba"),
        (r"(?=.{3,40000}$)(ab)+", "abab", "ab"),
    ],
)
def test_large_counts_cost_nothing_beside_lookarounds(one, accepted, rejected):
    grammar = Grammar.from_regex(one)
    assert grammar.accepts(accepted) and not grammar.accepts(rejected)
    vocabulary = vocabulary_from([accepted[:20], rejected], size=30)
    assert_masks_equal_checks(grammar, accepted[:20], vocabulary)


def test_masks_stay_exact_where_a_far_count_runs_out():
    grammar = Grammar.from_regex(r"(?=.*bc$)(?!.*aaaa)[a-c]{2,90}")
    vocabulary = vocabulary_from([], extra=[b"aa", b"abc", b"caca", b"cccccc"], size=0)
    assert_masks_equal_checks(grammar, "ac" * 44 + "bc", vocabulary)


def test_a_dead_end_is_found_without_counting_through_it():
    grammar = Grammar.from_regex(r"(?=.*\d)(?:x[a-z]{1,1000000}|y\d)")
    assert [grammar.check(text).status for text in ("x", "y")] == ["rejected", "prefix"]


@pytest.mark.parametrize(
    ("one", "limit"),
    [
        ("(?:^|a){1000000000}", "PATTERN_STEPS"),
        ("(?=" * 40 + "a" + ")" * 40 + "a", "NESTING"),
        ("(?=(?:aa)*$)a{1000001}", "PATTERN_STATES"),
    ],
)
def test_a_pattern_past_a_limit_is_refused_by_its_name(one, limit):
    with pytest.raises(LimitError, match=limit):
        Grammar.from_regex(one)

"""What the two syntaxes mean, and what they refuse."""

import json
import random
import re
import warnings

import pytest
import regex

from gramdec import Grammar, GrammarError, UnsupportedError
from gramdec.regular.matches import whole_matches
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source

PIECES = [*"aaA1-^$.|*+?()[]{}, #\n\\", "{1}", "{,2}", "{1,}", "(?:", "(?i:", "(?x:", "(?=", "(?#"]
PIECES += [r"\d", r"\W", r"\b", r"\x41", r"\101", r"\0", r"\-", r"\]", r"\n", "[^", "[a-z]", "(a)"]
TEXTS = [*"aA1-^ #\n]{},\0\b", "", "aa", "a1", "1a", "a{", "a}", "a-", "a a", "{}", "a,"]
CHARACTERS = "aZ_7 \t\n!$éÉßſЖλ山ひ٣²\u00a0\u2028🐙☀\U0001f3fd"


def test_any_text_is_read_as_python_reads_it():
    chance, compared = random.Random(1), 0
    for _ in range(3000):
        pattern = "".join(chance.choices(PIECES, k=chance.randint(1, 6)))
        try:
            with warnings.catch_warnings(action="ignore"):
                theirs = re.compile(pattern)
        except re.error as error:
            theirs, problem = None, error.msg
        try:
            ours = whole_matches(read_regex(Source(pattern)))
        except GrammarError as error:
            assert theirs is None or isinstance(error, UnsupportedError), pattern
            continue
        if theirs is None:
            assert "bad character range" in problem, pattern  # A hyphen beside `\d` is taken.
            continue
        compared += 1
        assert list(filter(ours.matches, TEXTS)) == list(filter(theirs.fullmatch, TEXTS)), pattern
    assert compared > 1000


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\p{L}", r"\pN", r"\P{Lu}", r"\p{^Ll}", r"[^\p{L}\d]", r"(?i)\p{Lu}", r"\p{gc=Sc}"),
        *(r"\p{Greek}", r"\p{Script=Han}", r"\p{scx=Hira}", r"\p{Emoji_Modifier}"),
        *(r"\p{Extended_Pictographic}", "[[:alpha:]]", "[[:^alnum:]_]", "[^[:punct:][:space:]]"),
        *("(?a)[[:upper:]]", "[[:digit:]-]"),
    ],
)
def test_properties_and_posix_classes_hold_in_a_regex_and_a_terminal(pattern):
    expected = [c for c in CHARACTERS if regex.fullmatch(pattern, c)]
    assert expected
    assert list(filter(Grammar.from_regex(pattern).accepts, CHARACTERS)) == expected
    if not pattern.startswith("(?"):
        terminal = Grammar.from_text(f"start: /{pattern}/", format="lark")
        assert list(filter(terminal.accepts, CHARACTERS)) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        *("[a-z&&[^aeiou]]", r"[\p{L}--[a-z]]", r"[\S--\d--[_é]]", r"[^\p{L}&&\p{Lu}]"),
        *(
            r"[[^a]&&\p{L}]",
            r"[[[:alpha:]7]--\p{Latin}]",
            r"[[:alpha:]&&[:upper:]]",
            r"[!-z--\w&&\S]",
        ),
    ],
)
def test_classes_intersect_and_subtract(pattern):
    expected = [c for c in CHARACTERS if regex.fullmatch(pattern, c, regex.VERSION1)]
    assert list(filter(Grammar.from_regex(pattern).accepts, CHARACTERS)) == expected
    with pytest.raises(UnsupportedError, match="validators read differently"):
        Grammar.from_schema({"type": "string", "pattern": pattern})


def test_spellings_of_other_engines():
    assert Grammar.from_regex(r"(?<name>\x{1F419})\u{e9}[\w-.]\z").accepts("🐙é-")


@pytest.mark.parametrize(
    ("pattern", "kind", "message", "column"),
    [
        (r"a\\\1", UnsupportedError, "a backreference", 4),
        (r"(?<x>a)\k<x>", UnsupportedError, "a backreference", 8),
        ("(a)(?(1)b)", UnsupportedError, "a conditional group", 4),
        ("[(?>]a(?>b)", UnsupportedError, "an atomic group", 7),
        ("a{2}+", UnsupportedError, "a possessive quantifier", 2),
        ("a(?R)", UnsupportedError, "a recursive pattern", 2),
        ("[a-z&&[a-f--[c]]]", UnsupportedError, "a set operation inside another", 11),
        (r"[a-z--[c]x]", GrammarError, "expected ], && or --", 10),
        ("a[:digit:]", GrammarError, "write [[:digit:]]", 2),
        (r"a\p{Klingon}", GrammarError, "unknown Unicode property", 2),
        (r"\p{L)(}", GrammarError, "unknown Unicode property", 1),
        ("[[:vowel:]]", GrammarError, "unknown POSIX class", 2),
        ("a(b(c)", GrammarError, "missing )", 2),
        ("a[z-a]", GrammarError, "bad character range z-a", 3),
        ("a(?i)b", GrammarError, "global flags", 2),
    ],
)
def test_a_fault_is_named_at_its_place(pattern, kind, message, column):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_regex(pattern)
    error = caught.value
    assert (type(error), error.column) == (kind, column) and message in error.message


@pytest.mark.parametrize(
    ("pattern", "accepted", "rejected"),
    [
        ("(^a$|^b$)+", ["a", "b"], ["ab", "", "aa"]),
        ("^(^x)*y$", ["y", "xy"], ["xxy"]),
        (r"^(^\d+$|^$){1,5}$", ["", "12"], ["1a"]),
        ("^((?!ab).)*$", ["ba", ""], ["cab"]),
        ("^((?=a)|b)*a$", ["a", "bba"], ["b"]),
        ("^[a-z-]{2,12}(?<!-)$", ["-a-b"], ["ab-"]),
        (r"(?<![\w.])\d+(?<=[05])\b", ["x 15."], ["x15", "1.5", "16"]),
        (r"^\p{Script=Greek}\p{Emoji}[[:upper:]]$", ["λ🐙A"], ["l🐙A", "λ🐙É"]),
        (r"^\cJ\ud83d\udc19\u{e9}[^]$|[]", ["\n🐙é\n"], ["", "]"]),
        (r"^\w\d\s.$", ["a1\u00a0é"], ["é1 a", "a٣ a", "a1\ufeffa", "a1 \r"]),
        # Where validators disagree, a negative lookahead forbids both readings.
        (r"^(?!a$|.x)", ["ab"], ["a", "a\n", "\rx"]),
    ],
)
def test_a_schema_pattern_is_an_ecma_search(pattern, accepted, rejected):
    grammar = Grammar.from_schema({"type": "string", "pattern": pattern})
    spelled = [json.dumps(text, ensure_ascii=False) for text in accepted + rejected]
    assert list(filter(grammar.accepts, spelled)) == spelled[: len(accepted)]


def test_reading_warns_of_nothing_and_leaves_the_filters_alone():
    with warnings.catch_warnings(action="error"):
        before = list(warnings.filters)
        assert Grammar.from_regex("[[a]+[a||b][a~~b]").accepts("[a|~")
        assert warnings.filters == before

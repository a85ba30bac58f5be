"""llguidance's Lark, held against llguidance itself on every short text."""

import itertools

import llguidance
import pytest

from gramdec import Grammar, GrammarError, GrammarWarning, UnsupportedError
from tests.lark.helpers import assert_language, assert_masks_equal_checks, lark, vocabulary_from


class Bytes:
    """A tokenizer with a token for each byte."""

    eos_token_id, bos_token_id, special_token_ids = 256, None, (256,)
    tokens = (*(bytes([byte]) for byte in range(256)), b"\xff<end>")

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


TOKENIZER = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))
CALLS = """
start: (call | other)* TEXT
TEXT: /(.|\\n)*/
head[lazy]: TEXT "<f"
call: head "=a>" %json {"type": "integer"} "</f>"
other: head "=b>"
"""


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        ('start: "a"{2,} "b"{,2} "c"{1}', "abc"),
        ('start: x-1 X-1 # note\nx-1: "a"\nX-1: ("b" | "c"){2} "c"~1..2', "abc"),
        ('start: "" | "a" ""', "a"),
        ('start: X\nX: /[ab]+/ & ~/.*aa.*/ | "c"', "abc"),
        ('start: X "c"\nX: /[ab]*/ & ~"a"+', "abc"),
        ('start: X\nX: "c" (A & B) "c"\nA: /a+b*/\nB: /a*b+/', "abc"),
        ('start: X\nX: "a" ~B\nB: /b.*/', "ab"),
        ("start: T\nT: /(.|\\n)*/ & ~/(?s:.*)ab(?s:.*)/", "ab\n"),
        ('start: h "c"\nh[lazy]: /[abc]*/ "b"', "abc"),
        ("start: h /[ab]*/\nh[lazy]: /a+/", "ab"),
        ('start: h "c"\nh[suffix=/b+a/]: /[abc]*/', "abc"),
        ('start: h "c"\nh[suffix=E]: T\nE: "bb" | "ca"\nT: /[abc]*/', "abc"),
        ('start: h "c"\nh[capture="x", suffix="b", stop_capture="y"]: /a*/', "abc"),
        ('start: (f | g)* T\nT: /[abc]*/\nf: h "a"\ng: h "b"\nh[lazy]: T "cc"', "abc"),
        ('start: (T | f)*\nT: /[abc]+/\nf: h "a"\nh[lazy]: /[abc]*cc/', "abc"),
        ('start: h "a" | g "b"\nh[lazy]: /[abc]*cc/\ng[lazy]: /[abc]*[bc]c/', "abc"),
        ('%llguidance {}\nstart: /a|ab/ X\nX: /c|d/ "c"', "abcd"),
        ('%llguidance {}\nstart: /^a+$/ "b" /[$^]/', "ab$"),
        ('%llguidance {}\nstart: "\\u0061\\/" /[\\[&]/', "a/\\["),
        ('%llguidance {}\nstart: "a" "b"\n%ignore " "', "ab "),
        ('%llguidance {}\nstart: "a" "b"\n%ignore "#"', "ab#"),
        ('%llguidance {"allow_initial_skip": true}\nstart: "a" "b"\n%ignore " "', "ab "),
        ('start: "a" x "a"\nx: %lark {\nstart: "b" "b"\n%ignore " "\n}', "ab "),
        ('start: x\nx: %lark {\n start: "}" /\\{+/ # }\n}', "{}"),
        ('start: "a" %json {"type": "integer"} "a"', "a1 "),
        ('start: %json {"type": "array", "items": {"const": 1}}', "[]1, "),
        ('start: %json {"type": "array", "x-guidance": {"whitespace_flexible": false}}', "[]1, "),
        ('start: %json {"const": "}"} | %json\n{"const": 1}', '"}1'),
        ('start: S "c"\nS: %regex {"substring_chars": "abba"}', "abc"),
        ('start: %regex {"substring_words": "a_b  a.. b"}', "ab_. "),
        ('start: S\nS: %regex {"substring_chunks": ["ab", "", "c"]} & /.+/', "abc"),
        ("%llguidance {}\nstart: /\\pL\\PL\\x{61}[[:digit:]]/", "aé1"),
    ],
)
def test_it_agrees_with_llguidance(text, alphabet):
    grammar, peer = Grammar.from_text(text), llguidance.LLMatcher(TOKENIZER, text, log_level=0)
    assert grammar.format == "lark" and not peer.is_error()
    longest = 6 if len(alphabet) < 4 else 4
    texts = ["".join(t) for n in range(longest + 1) for t in itertools.product(alphabet, repeat=n)]

    def is_due(text):
        """The end token is legal exactly after a sentence."""
        tokens = [*text.encode(), Bytes.eos_token_id]
        return peer.validate_tokens(tokens) == len(tokens)

    assert list(filter(grammar.accepts, texts)) == list(filter(is_due, texts)) != []


def test_free_text_cannot_run_past_a_lazy_rule():
    grammar, text = lark(CALLS), "a <b <f=a>12</f> é<f=b> <"
    assert_language(grammar, [text, ""], ["a <f", "a <f=c>", "<f=a>x</f>", "<f=b><foo"])
    assert_masks_equal_checks(grammar, text, vocabulary_from([text, "a <foo <f=c"]))
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(20))
    assert [node.data for node in grammar.parse(text).children[:2]] == ["call", "other"]


def test_masks_allow_no_gap_at_the_edges():
    grammar = lark('start: "a"{2} /[bc]+/\n%ignore /[ ]+/\n%ignore /#[^#]*#/')
    assert_masks_equal_checks(grammar, "a #x# a bc", vocabulary_from([" a #x# a bc #"]))
    assert grammar.check(" aab").offset == grammar.check("#aab").offset == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('start: x\nx[stop="."]: /a*/', "2:3: the attribute 'stop'"),
        ("start: x\nx[max_tokens=2]: /a*/", "2:3: the attribute 'max_tokens'"),
        ("start: x\nx[temperature=0.5]: /a*/", "2:3: the attribute 'temperature'"),
        ('start: p::0x0\np::_: "a" %if bit_clear(0)', "1:9: parametric rules"),
        ('start: %int_ranges {"min": 1, "max": 3}', "1:8: %int_ranges"),
        ('%llguidance {"ignore_once": true}\nstart: "a"', "1:1: the option 'ignore_once'"),
        ('start: %json {"x-guidance": {"whitespace_pattern": " ?"}}', "'whitespace_pattern'"),
        ('start: %regex {"type": "number"}', "1:8: %regex supports only"),
        ("%llguidance {}\nstart: /[a-c--b]/", "2:8: -- inside a class"),
        ("%llguidance {}\nstart: /[a[b]]/", r"2:8: \[ inside a class"),
    ],
)
def test_the_unsupported_is_refused_by_name(text, words):
    with pytest.raises(UnsupportedError, match=words):
        lark(text)


def test_an_error_in_a_nested_grammar_has_its_true_place():
    with pytest.raises(GrammarError, match=r"^3:14: undefined rule 'nope'"):
        lark('start: x\nx: %lark {\n  start: "a" nope\n}')


@pytest.mark.parametrize(
    ("text", "as_lark", "as_llguidance"),
    [('start: X\nX: /a|b/ "c"', "a", "ac"), ('start: "a\\/"', "a\\/", "a/")],
)
def test_where_lark_differs_a_warning_says_so(text, as_lark, as_llguidance):
    with pytest.warns(GrammarWarning, match="as in Lark.*%llguidance"):
        assert_language(lark(text), [as_lark], [as_llguidance])
    assert_language(lark(text + "\n%llguidance {}"), [as_llguidance], [as_lark])


def test_a_named_grammar_comes_from_rules():
    grammar = lark('start: "<" @day ">"', rules={"day": Grammar.load("date")})
    assert_language(grammar, ["<2024-02-29>"], ["<2023-02-29>"])

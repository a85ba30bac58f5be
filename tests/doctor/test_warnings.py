import itertools
import random
import re
from functools import cache

import lark
import pytest

from gramdec.bundled import bundled_grammars
from gramdec.doctor import diagnose
from gramdec.formats import find_source
from gramdec.syntax.source import Source


def warnings(text, word=""):
    diagnosis = diagnose(Source(text))
    assert diagnosis.errors == ()
    return [warning.message for warning in diagnosis.warnings if word in warning.message]


@pytest.mark.parametrize("name", bundled_grammars())
def test_bundled_grammars_raise_no_alarm(name):
    assert diagnose(find_source(name)).findings == ()


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ('root ::= "a" ws "b"\nws ::= [ \\t\\n]*', "rule 'ws'"),
        ('root ::= "a" ws "b"\nws ::= ([ \\t\\n] ws)?', "rule 'ws'"),
        ('root ::= "a" ws "b"\nws ::= ws " " | ""', "rule 'ws'"),
        ('root ::= "a" ws "b"\nws ::= " " more?\nmore ::= ws', "rule 'ws'"),
        ('root ::= "a" sp+ "b"\nsp ::= " "', "rule 'root'"),
        ('root ::= "a" " "{2,} "b"', "rule 'root'"),
        ('root ::= "a" ws "b"\nws ::= (" " | "#" [^\\n]* "\\n")*', "rule 'ws'"),
        ('root ::= "a" sep "b"\nsep ::= [ ,]+', "rule 'sep'"),
        ('root = "a" gap "b" .\ngap = { " " | "\\r\\n" } .', "rule 'gap'"),
        ("doc ::= 'a' S 'b'\nS ::= (#x20 | #x9)+", "rule 'S'"),
        ('pair = "a" OWS "b"\nOWS = *( SP / HTAB )', "rule 'OWS'"),
        ('start: "a" WS "b"\n%import common.WS', "terminal WS"),
        ('start: "a" x\nx: /b\\s*c/', "rule 'x'"),
        ('start: "a" x\nx: " "* "b"', "rule 'x'"),
        ('start: "a" %lark {\nstart: GAP "b"\nGAP: / +/\n}', "terminal GAP"),
        (r"yes\s*no", "the regex"),
    ],
)
def test_unbounded_whitespace_is_named(text, culprit):
    assert [w.partition(" allows")[0] for w in warnings(text, "whitespace")] == [culprit]


@pytest.mark.parametrize(
    "text",
    [
        'root ::= "a" ws "b"\nws ::= [ \\t\\n]{0,20}',
        'root ::= "\\"" [^"]* "\\""',
        'root ::= "\\"" chars "\\""\nchars ::= [^"] chars | ""',
        'root ::= ([a-z] | " ")+',
        'root ::= word (" " word)*\nword ::= [a-z]+',
        'root ::= line ("\\n" line)*\nline ::= [^\\n]+',
        'root ::= "(" " "? root ")" | "x"',
        'start: "a" "b"\n%import common.WS\n%ignore WS',
        "start: /(.|\\n)*/",
    ],
)
def test_bounded_whitespace_and_free_text_pass(text):
    assert warnings(text) == []


def test_an_option_that_lark_never_reaches():
    text = "start: NUMBER\nNUMBER: /[0-9]|[1-9][0-9]/"
    assert [w.partition(":")[0] for w in warnings(text)] == ['terminal NUMBER never matches "10"']
    assert warnings(text + "\n%llguidance {}") == warnings('start: A\nA: "a" | "ab" | /cd|c/') == []


def test_a_warning_has_its_place():
    found = diagnose(Source('root ::= ws "a"\n\n  ws ::= " "*\nspare ::= "b"', "g.gbnf")).warnings
    assert [(w.file, w.line, w.column) for w in found] == [("g.gbnf", 3, 3), ("g.gbnf", 4, 1)]
    assert str(found[1]) == "g.gbnf:4:1: rule 'spare' is never used"


@pytest.mark.parametrize(
    ("text", "rule", "sentence"),
    [
        ('e ::= e "+" e | [0-9]', "e", "1+1+1"),
        ('s ::= s s | "a"', "s", "aaa"),
        ("root ::= word+\nword ::= [a-z]+", "root", "aa"),
        ("root ::= a | b\na ::= [a-m]\nb ::= [k-z]", "root", "k"),
        ('root ::= "<" (key | name) ">"\nkey ::= "while"\nname ::= [a-z]+', "root", "<while>"),
        ('root ::= "a" sp sp "b"\nsp ::= " "?', "root", None),
        ('a ::= a | "x"', "a", "x"),
        ('s ::= "if " s (" else " s)? | "go"', "s", "if if go else go"),
        ('sum = sum "-" sum / 1*DIGIT', "sum", "1-1-1"),
        ('start: e\ne: e "*" e | NAME\nNAME: /[a-z]+/\n%ignore " "', "e", "a * a * a"),
        ('start: e\ne: e "," e | %json {"type": "null"}', "e", "null,null,null"),
        ("root ::= root root | <|a|>", "root", "<|a|><|a|><|a|>"),
    ],
)
def test_ambiguity_comes_with_a_sentence(text, rule, sentence):
    found = [w.partition(" has two")[0] for w in warnings(text, "ambiguous")]
    assert found == ([f"rule '{rule}' is ambiguous: \"{sentence}\""] if sentence else [])


def test_ambiguity_shows_both_parses():
    (message,) = warnings('e ::= e "-" e | "1"')
    assert set(message.partition("with ")[2].split(" or with ")) == {
        'e("1-1") "-" e("1")',
        'e("1") "-" e("1-1")',
    }


@pytest.mark.parametrize(
    "text",
    [
        'e ::= e "+" t | t\nt ::= [0-9]+ | "(" e ")"',
        'root ::= "a"* "a"* | "a"',  # One tree, however the rule is walked.
        'root ::= a b\na ::= "x"{3}\nb ::= "x"{1,2}',
        'start: word+\nword: NAME\nNAME: /[a-z]+/\n%ignore " "',
        'start: kw | name\nkw: "if"\nname: /[a-z]+/\n%ignore " "',
        'start: a | b\na.2: "x"\nb: "x"',
        'start: "y" | a | b\na: X\nb: X\nX: /x(?=z)/',  # The two parses are of no sentence.
    ],
)
def test_these_are_not_ambiguous(text):
    assert warnings(text) == []


def test_lark_finds_two_parses_in_the_sentence_too():
    text = """
start: statement+
statement: "if" NAME "then" statement ("else" statement)? | NAME "=" NAME ";"
NAME: /[a-z]/
%ignore " "
"""
    (message,) = warnings(text)
    tree = lark.Lark(text, ambiguity="explicit").parse(re.search('"(.*?)" has two', message)[1])
    assert list(tree.find_data("_ambig"))


def test_it_agrees_with_counting_parses():
    """On seeded grammars without empty or unit rules, whose parses are easy to count."""
    outcomes = []
    for seed in range(60):
        chance = random.Random(seed)
        rules = {
            name: {(chance.choice("xy"),)}
            | {tuple(chance.choices("xxyyABC", k=chance.randint(2, 3))) for _ in range(2)}
            for name in "ABC"
        }

        @cache
        def parses(symbols, text, rules=rules):
            first, *rest = symbols
            if not rest:
                return (
                    sum(parses(o, text) for o in rules[first]) if first in rules else text == first
                )
            splits = range(1, len(text))
            return sum(parses((first,), text[:n]) * parses((*rest,), text[n:]) for n in splits)

        source = "\n".join(
            f"{name} ::= "
            + " | ".join(
                " ".join(s if s in rules else f'"{s}"' for s in o) for o in sorted(options)
            )
            for name, options in rules.items()
        )
        found = diagnose(Source(source), start="A").warnings
        sentences = [m[1] for w in found if (m := re.search('"(.*?)" has two', w.message))]
        assert all(parses(("A",), sentence) > 1 for sentence in sentences), source
        short = ("".join(t) for n in range(1, 7) for t in itertools.product("xy", repeat=n))
        assert sentences or not any(parses(("A",), text) > 1 for text in short), source
        outcomes.append(bool(sentences))
    assert 5 < sum(outcomes) < 55


@pytest.mark.parametrize(
    "text",
    [
        "root ::= r0\n"
        + "".join(f"r{n} ::= r{n + 1} r{n + 1}\n" for n in range(80))
        + 'r80 ::= "a"',
        "root ::= r0\n"
        + "".join(f'r{n} ::= "b" r{n + 1}\n' for n in range(2000))
        + 'r2000 ::= "a"',
        "root ::= " + "(" * 20 + '"a"' + '){50,70} "b"' * 20,
        "root ::= " + '("a" ' * 95 + '"b"' + ")?" * 95,
    ],
    ids=["doubling", "long", "counted", "deep"],
)
def test_huge_grammars_end_the_search_quietly(text):
    assert warnings(text) == []

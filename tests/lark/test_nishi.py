"""The bundled grammar against a plain restatement of NishiLang's rules."""

import random
import re

from tests.lark.helpers import assert_masks_equal_checks, bundled, vocabulary_from

KEYWORDS = {"if", "while", "return", "let", "var", "func", "as"}
BANNED = {"abs", "min", "max", "pow", "sqrt", "fabs", "floor", "ceil"}
NAME = r"[A-Za-z_]\w*"
PARAMETER = rf"{NAME}\s*:\s*i64\s*"
HEADER = rf"\s*func\s+({NAME}\s*\(\s*(?:{PARAMETER}(?:,\s*{PARAMETER})*)?\))\s*->\s*i64\s*(?=\{{)"
FUNCTION = """\
func maxi(a: i64, b: i64) -> i64 {
    let c = (a - b) * -2;
    if (c >= 0) { return a % 3; } else { while c != 1 { c = c -1; } }
    return -1;
}"""


def is_nishi(text):
    header = re.match(HEADER, text, re.ASCII)
    if not header or set(re.findall(NAME, header[1])) & (KEYWORDS | BANNED | {"else"}):
        return False
    body = text[header.end() :]
    if not re.fullmatch(r"[\w \t\r\n+\-*/%<>=!,;:(){}]*\}", body, re.ASCII):
        return False
    matches = list(re.finditer(rf"{NAME}|\d+|\S", body))
    words = ["", *(match[0] for match in matches), ""]
    brackets = []
    for match, before, word, after in zip(matches, words, words[1:], words[2:], strict=False):
        after_value = before == ")" or (before.isidentifier() and before not in KEYWORDS)
        is_unary = word == "-" and not (after_value or before.isdigit())
        if (
            word in BANNED
            or (word == "else" and (before, after) != ("}", "{"))
            or (word == "(" and after_value)
            or (word == "{" and "(" in brackets)
            or (is_unary and not body[match.end()].isdigit())
        ):
            return False
        if word in "({":
            brackets.append(word)
        elif word in ")}" and (
            brackets.pop() + word not in ("()", "{}") or bool(brackets) != bool(after)
        ):
            return False
    return not brackets


def test_examples():
    good = ["", "maxi - 1", "return (1)", "2 (3)", "{} else {} else {}", "a--1", "abs1"]
    bad = [
        "abs",
        "1min",
        "f(1)",
        "(1) (2)",
        "-a",
        "- 1",
        "return -a",
        "else {}",
        "({})",
        "a.b",
        "é",
    ]
    texts = [f"func f() -> i64 {{{body}}}" for body in good + bad]
    expected = [True] * len(good) + [False] * len(bad)
    assert [bundled("nishi").accepts(text) for text in texts] == expected
    assert [is_nishi(text) for text in texts] == expected
    assert bundled("nishi").check(FUNCTION + "\n").offset == len(FUNCTION)


def test_random_and_mutated_texts():
    grammar, chance = bundled("nishi"), random.Random(0)
    pieces = [*"(){}--+  a1", "", "else", "{}", "()", "if", "as", "ab", "s", "min", "i64", "-1"]
    texts = [grammar.sample(seed) for seed in range(100)]
    for _ in range(2000):
        start = chance.randrange(len(FUNCTION))
        end = start + chance.randint(0, 3)
        texts.append(FUNCTION[:start] + chance.choice(pieces) + FUNCTION[end:])
        texts.append(f"func f()->i64{{{''.join(chance.choices(pieces, k=chance.randint(1, 6)))}}}")
    assert [text for text in texts if grammar.accepts(text) != is_nishi(text)] == []
    assert 1000 < sum(map(is_nishi, texts)) < 3000


def test_masks_equal_checks():
    vocabulary = vocabulary_from([FUNCTION], extra=[b"max ", b"}\n", b"}}"])
    assert_masks_equal_checks(bundled("nishi"), FUNCTION, vocabulary)

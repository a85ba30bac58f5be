import ast
import importlib
import inspect

import pytest

from gramdec import Grammar
from tests.lark.helpers import (
    assert_language,
    assert_masks_equal_checks,
    bundled,
    completions,
    vocabulary_from,
)

PROGRAM = '''\
@cache
def f(a, *b, c=0x1F) -> "é":
    """Say "what"."""
    for i in range(a):  # note
        if not i: continue

        try:
            match {i: [1.5e3,  # note
      -2]}:
                case _: pass
        finally:
            x = a if b else \\
 r'\\''[::2]
    return ((a)) ** 2
'''


@pytest.mark.parametrize("module", ["bisect", "colorsys", "keyword", "sched", "fnmatch", "shlex"])
def test_standard_modules(module):
    assert bundled("python").accepts(inspect.getsource(importlib.import_module(module)))


def test_indentation_and_keywords():
    accept = [PROGRAM, "", "if a:\r\n\tb\r\n", "match = case\n", "iffy = not_\n", "\f\nx\n"]
    reject = [" x\n", "if a:\nb\n", "a\n  b\n", "if a:\n    b\n  c\n", "if a:\n b\n else: c\n"]
    reject += [
        "x = if\n",
        "def class(): pass\n",
        "x = 1 +\n2\n",
        "x = # note\n",
        "ifa: b\nelse: c\n",
    ]
    assert_language(bundled("python"), accept, reject)


def test_masks_equal_checks():
    vocabulary = vocabulary_from([PROGRAM], extra=[b"()", b"())\n", b'""),', b"))))"])
    assert_masks_equal_checks(bundled("python"), PROGRAM, vocabulary, every=4)


def test_dropping_the_caches_changes_no_mask(monkeypatch):
    grammar, text = Grammar.load("python"), "if a:\n  f([1])\n"
    monkeypatch.setattr("gramdec.limits.LARK_CACHE_BYTES", 1 << 20)
    assert_masks_equal_checks(grammar, text, vocabulary_from([text], size=30), every=3)


def test_every_prefix_has_a_completion():
    grammar, data = bundled("python"), PROGRAM.encode()
    for prefix, rest in completions(grammar, (data[:n] for n in range(len(data)))):
        assert rest is not None and grammar.accepts(prefix + rest), prefix


def test_completions_are_short_and_indent_with_spaces():
    prefixes = [b"for", b"class A:\n        def f():\n", b"try:\n    f(x"]
    found = [rest for _, rest in completions(bundled("python"), prefixes)]
    assert found[1:] == [b" " * 9 + b"a\n", b")\nexcept:a\n"]
    for prefix, rest in zip(prefixes, found, strict=True):
        ast.parse(prefix + rest)

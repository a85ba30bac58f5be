"""What masks cost on schemas that an engine has not seen, and whether memory stays level."""

import json
import os
import subprocess
import time
from collections import defaultdict
from importlib import import_module
from importlib.util import find_spec
from statistics import mean, median

from gramdec import Grammar, GrammarError, Vocabulary
from tests.benchmarks.corpus import own_schemas

ROWS = [
    ("Vocabulary set-up", "vocabulary", mean),
    ("New schema to first mask, median", "first", median),
    ("New schema to first mask, mean", "first", mean),
    ("Mask and advance, new schema, median", "new", median),
    ("Mask and advance, new schema, mean", "new", mean),
    ("The same, second document, median", "second", median),
    ("The same, second document, mean", "second", mean),
    ("Check first, new schema, mean", "check", mean),
]


def _encode(tokenizer, value):
    return tokenizer.encode(json.dumps(value, ensure_ascii=False), add_special_tokens=False)


def _walk(engine, schema, documents, checks_first):
    start = time.perf_counter()
    engine.start(schema)
    engine.mask()
    times = {"first": [time.perf_counter() - start]}
    for name, tokens in zip(
        ["check"] if checks_first else ["new", "second"], documents, strict=False
    ):
        engine.reset()
        times[name] = []
        for index, token in enumerate(tokens):
            start = time.perf_counter()
            if not checks_first or index % 10 == 9:
                engine.mask()
            taken = engine.advance(token)
            times[name].append(time.perf_counter() - start)
            if not taken:
                raise ValueError("a valid document was refused")
    return times


def compare_masks(makers, tokenizer, cases):
    """Microseconds by row and engine, and the number of schemas that every engine could do."""
    for module in filter(find_spec, ["llguidance", "xgrammar"]):
        import_module(module)  # Not part of the set-up time.
    engines, totals, used = {}, {name: defaultdict(list) for name in makers}, 0
    for name, make in makers.items():
        start = time.perf_counter()
        engines[name] = make(tokenizer)
        totals[name]["vocabulary"].append(time.perf_counter() - start)
    for number, (schema, values) in enumerate(cases):
        documents = [_encode(tokenizer, value) for value in values]
        try:  # Each schema serves one mode only, so that it is new in either.
            walks = {n: _walk(e, schema, documents, number % 2) for n, e in engines.items()}
        except (GrammarError, ValueError, RuntimeError):
            continue
        used += 1
        for name, times in walks.items():
            for key, seconds in times.items():
                totals[name][key] += seconds
    table = {
        title: {name: 1e6 * statistic(times[key]) for name, times in totals.items()}
        for title, key, statistic in ROWS
    }
    return table, used


def _resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def memory_growth(tokenizer, count):
    """Resident megabytes above the tokenizer, after each tenth of so many different schemas."""
    baseline, levels = _resident_megabytes(), []
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    for number, (schema, values) in enumerate(own_schemas(count, seed=1), 1):
        matcher = Grammar.from_schema(schema, extra_keys=True).matcher(vocabulary)
        for token in _encode(tokenizer, values[0]):
            matcher.mask()
            matcher.advance(token)
        if number % (count // 10) == 0:
            levels.append(_resident_megabytes() - baseline)
    return levels


def scaling():
    """Seconds to check JSON documents of growing size and depth, each with a new grammar."""
    values = (value for _, pair in own_schemas(1000) for value in pair)
    text = json.dumps(next(values))
    while len(text) < 100_000:
        text += "," + json.dumps(next(values))
    texts = {
        "100 kB": f"[{text}]",
        "1 MB": f"[{','.join([text] * 10)}]",
        "10,000 nested arrays": "[" * 10_000 + "]" * 10_000,
    }
    for title, document in texts.items():
        grammar, start = Grammar.load("json"), time.perf_counter()
        assert grammar.accepts(document)
        yield title, len(document.encode()), time.perf_counter() - start

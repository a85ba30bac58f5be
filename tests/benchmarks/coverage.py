"""How many of MaskBench's real schemas compile and judge all their instances rightly."""

import json
import warnings
from collections import Counter

from gramdec import Grammar, GrammarError

OUTCOMES = ("Passes", "Refused", "Rejects a valid instance", "Accepts an invalid one")


def _outcome(case, key_order):
    try:
        with warnings.catch_warnings(action="ignore"):
            grammar = Grammar.from_schema(case["schema"], key_order=key_order, extra_keys=True)
    except GrammarError:
        return OUTCOMES[1]
    wrong = {
        test["valid"]
        for test in case.get("tests", ())
        if grammar.accepts(json.dumps(test["data"], ensure_ascii=False)) != test["valid"]
    }
    return OUTCOMES[3 if False in wrong else 2 if wrong else 0]


def measure_coverage(cases, key_order):
    return Counter(_outcome(case, key_order) for case in cases)

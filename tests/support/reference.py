"""Random grammars, and a slow, obvious recogniser to hold the engine against."""

import itertools
import json

from hypothesis import strategies as st

ALPHABET = "abé"
NAMES = ["root", "one", "two"]
TEXTS = ["".join(t) for n in range(5) for t in itertools.product(ALPHABET, repeat=n)]

_BOUNDS = [(0, 1), (0, None), (1, None), (2, 2), (1, 3), (0, 7), (2, None), (3, 3)]
_atoms = st.one_of(
    st.tuples(st.just("text"), st.text(ALPHABET, max_size=2)),
    st.tuples(st.just("class"), st.sampled_from(["ab", "bé"])),
    st.tuples(st.just("rule"), st.sampled_from(NAMES)),
)
_expressions = st.recursive(
    _atoms,
    lambda inner: st.one_of(
        st.tuples(st.sampled_from(["all", "any"]), st.lists(inner, min_size=2, max_size=3)),
        st.tuples(st.just("repeat"), inner, st.sampled_from(_BOUNDS)),
    ),
    max_leaves=6,
)
rule_sets = st.fixed_dictionaries(dict.fromkeys(NAMES, _expressions))


def gbnf(rules):
    def spell(expr):
        match expr:
            case "text", text:
                return json.dumps(text, ensure_ascii=False)
            case "class", members:
                return f"[{members}]"
            case "rule", name:
                return name
            case "repeat", body, (low, high):
                return f"({spell(body)}){{{low},{high or ''}}}"
        return "(" + (" " if expr[0] == "all" else " | ").join(map(spell, expr[1])) + ")"

    return "\n".join(f"{name} ::= {spell(body)}" for name, body in rules.items())


def sentences(rules, longest=4):
    """Every sentence up to a length, by growing each rule's set until none grows."""
    known = {name: set() for name in rules}

    def join(firsts, seconds):
        return {a + b for a in firsts for b in seconds if len(a + b) <= longest}

    def texts(expr):
        match expr:
            case "text", text:
                return {text}
            case "class", members:
                return set(members)
            case "rule", name:
                return known[name]
            case "any", parts:
                return set().union(*map(texts, parts))
            case "all", parts:
                found = {""}
                for part in parts:
                    found = join(found, texts(part))
                return found
        _, body, (low, high) = expr
        once, level, found = texts(body), {""}, set()
        for count in range((high or low + longest) + 1):
            found |= level if count >= low else set()
            level = join(level, once)
        return found

    while (grown := {name: texts(body) for name, body in rules.items()}) != known:
        known = grown
    return known["root"]

"""Random grammars, and a slow, obvious recogniser to hold the engine against."""

import itertools
import json

from hypothesis import strategies as st

from gramdec.pda.automaton import compile_tree
from gramdec.syntax import charset, tree

ALPHABET = "abé"
# In these texts, one character stands for a control token.
TOKEN, TOKEN_NAME = "§", "<t>"
NAMES = ["root", "one", "two"]
TEXTS = ["".join(t) for n in range(5) for t in itertools.product(ALPHABET, repeat=n)]
TEXTS_WITH_TOKENS = [
    "".join(t) for n in range(5) for t in itertools.product(ALPHABET + TOKEN, repeat=n)
]

_BOUNDS = [(0, 1), (0, None), (1, None), (2, 2), (1, 3), (0, 7), (2, None), (3, 3)]
_characters = st.one_of(
    st.tuples(st.just("text"), st.text(ALPHABET, max_size=2)),
    st.tuples(st.just("class"), st.sampled_from(["ab", "bé"])),
)
_atoms = _characters | st.tuples(st.just("rule"), st.sampled_from(NAMES))


def _expressions(atoms):
    return st.recursive(
        atoms,
        lambda inner: st.one_of(
            st.tuples(st.sampled_from(["all", "any"]), st.lists(inner, min_size=2, max_size=3)),
            st.tuples(st.just("repeat"), inner, st.sampled_from(_BOUNDS)),
        ),
        max_leaves=6,
    )


def _rule_sets(atoms):
    return st.fixed_dictionaries(dict.fromkeys(NAMES, _expressions(atoms)))


rule_sets = _rule_sets(_atoms)
_regular = st.recursive(
    _expressions(_characters),
    lambda inner: st.one_of(
        st.tuples(st.just("both"), st.lists(inner, min_size=2, max_size=2)),
        st.tuples(st.just("not"), inner),
    ),
    max_leaves=3,
)
_markers = st.text(ALPHABET + TOKEN, max_size=3)
_composing_atoms = st.one_of(
    st.just(("text", TOKEN)),
    st.tuples(
        st.just("until"),
        st.lists(_markers, min_size=1, max_size=3),
        st.lists(_markers.filter(bool), max_size=2),
    ),
    st.tuples(st.just("substring"), st.lists(st.text(ALPHABET, max_size=2), max_size=4)),
    _regular,
)
composed_rule_sets = _rule_sets(
    _atoms | _composing_atoms | st.tuples(st.just("embed"), _rule_sets(_atoms | _composing_atoms))
)


def automaton(rules):
    """For the kinds of rule that no one dialect has all of."""

    def text(characters):
        token = tree.Token((TOKEN_NAME,))
        return tree.concat(token if c == TOKEN else tree.Literal(c.encode()) for c in characters)

    def build(expr):
        match expr:
            case "text", characters:
                return text(characters)
            case "class", members:
                return tree.chars(charset.of(members))
            case "rule", name:
                return tree.Ref(name)
            case "repeat", body, bounds:
                return tree.repeat(build(body), *bounds)
            case "until", markers, avoiding:
                return tree.until(map(text, markers), map(text, avoiding))
            case "substring", chunks:
                return tree.Substring(tuple(chunks))
            case "embed", inner:
                return tree.Embed(automaton(inner))
            case "both", parts:
                return tree.intersection(map(build, parts))
            case "not", body:
                return tree.complement(build(body))
        return (tree.concat if expr[0] == "all" else tree.choice)(map(build, expr[1]))

    return compile_tree(tree.Ref("root"), {name: build(body) for name, body in rules.items()})


def _is_until(text, markers, avoiding):
    if any(avoided in text for avoided in avoiding):
        return False
    if any(marker and marker in text[:-1] for marker in markers):
        return False
    return any(text.endswith(m) and TOKEN not in text.removesuffix(m) for m in markers)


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
            case "until", markers, avoiding:
                return {text for text in TEXTS_WITH_TOKENS if _is_until(text, markers, avoiding)}
            case "substring", chunks:
                ends = range(len(chunks) + 1)
                return join({"".join(chunks[a:b]) for a in ends for b in ends}, {""})
            case "embed", inner:
                return sentences(inner, longest)
            case "both", parts:
                return set.intersection(*map(texts, parts))
            case "not", body:
                return set(TEXTS) - texts(body)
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

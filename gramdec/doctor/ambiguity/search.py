"""Tries short texts of each rule on a parser that counts to two, and words what it finds."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from gramdec.doctor.ambiguity.earley import Ambiguity, Children, Earley
from gramdec.doctor.ambiguity.network import Budget, Exhausted, Network, Symbols
from gramdec.doctor.ambiguity.spelling import Speller
from gramdec.doctor.ambiguity.texts import Texts
from gramdec.doctor.outline import Outline
from gramdec.text import quoted

_STEPS = 400_000
_MOST_DEPARTURES = 6
_MOST_REPORTED = 3
_TRIES_A_RULE = 4
_LONGEST_SHOWN = 80


def ambiguous_rules(outline: Outline, accepts: Callable[[bytes], bool]) -> Mapping[str, str]:
    """A message for each of a few rules. It counts only if the grammar `accepts` the sentence."""
    messages: dict[str, str] = {}
    with suppress(Exhausted):
        budget = Budget(_STEPS)
        network = Network(outline.rules, outline.start, budget)
        texts = Texts(network, budget)
        speller = Speller(network.leaves, outline.rules, outline.lark)
        surroundings = texts.surroundings()
        tried: dict[str, set[Symbols]] = {name: set() for name in surroundings}
        for found in _ambiguities(network, texts, budget):
            known = tried.get(found.rule)
            if known is None or len(known) == _TRIES_A_RULE or found.text in known:
                continue
            known.add(found.text)
            before, after = surroundings[found.rule]
            is_told = outline.shown(found.rule) in map(outline.shown, messages)
            if not is_told and _is_worth_telling(found, outline):
                sentence = speller.spell(before + found.text + after)
                if sentence is not None and accepts(sentence):
                    messages[found.rule] = _message(found, sentence, speller, outline)
            if len(messages) == _MOST_REPORTED:
                break
    return messages


def _ambiguities(network: Network, texts: Texts, budget: Budget) -> Iterator[Ambiguity]:
    entries = {name: state for name, state in network.entries.items() if state in texts.shortest}
    earley = Earley(network, {n for n, s in entries.items() if not texts.shortest[s]}, budget)
    candidates = [(name, texts.shortest[state]) for name, state in entries.items()]
    seen: set[tuple[str, Symbols]] = set()
    for departures in range(_MOST_DEPARTURES + 1):
        for candidate in texts.with_one_more_departure() if departures else candidates:
            if candidate not in seen:
                seen.add(candidate)
                yield from earley.ambiguities(*candidate)


def _is_worth_telling(found: Ambiguity, outline: Outline) -> bool:
    """Not in a rule that the author cannot change, nor where priorities already decide."""
    if outline.lark is None:
        return True
    origins = outline.lark.origins
    priorities = {sum(origins[child.rule].priority for child in parse) for parse in found.parses}
    return origins[found.rule].file is outline.lark.file and len(priorities) == 1


def _message(found: Ambiguity, sentence: bytes, speller: Speller, outline: Outline) -> str:
    def shown(start: int, end: int) -> str:
        return quoted(speller.spell(found.text[start:end]) or b"")

    def described(children: Children) -> str:
        parts, offset = [], 0
        for rule, start, end in children:
            parts += [shown(offset, start)] * (offset < start)
            parts.append(f"{outline.shown(rule)}({shown(start, end)})")
            offset = end
        return " ".join(parts + [shown(offset, len(found.text))] * (offset < len(found.text)))

    text = quoted(sentence) if len(sentence) <= _LONGEST_SHOWN else shown(0, len(found.text))
    first, second = map(described, found.parses)
    return f"is ambiguous: {text} has two parses, with {first} or with {second}"

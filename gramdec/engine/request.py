"""A prompt, a constraint and options, checked and made ready. Any thread may build one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gramdec.chat.turn import Turn
from gramdec.constraint import grammar_for, needs_source, without_source
from gramdec.engine.options import Options, checked
from gramdec.engine.prompt import Prompt, is_token_ids, source_of, turn_for
from gramdec.engine.scoring.named import are_named
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of, masker_of
from gramdec.masks.masker import Masker
from gramdec.masks.vocabulary import Vocabulary
from gramdec.values.bare import Bare


@dataclass(frozen=True)
class Request:
    """What one answer is asked for."""

    tokenizer: Any
    turn: Turn
    options: Options  # Every one of them.

    @classmethod
    def of(
        cls,
        tokenizer: Any,
        prompt: Prompt,
        constraint: Any,
        given: Mapping[str, Any],
        most_tokens: int | None = None,
    ) -> Request:
        """With an engine's defaults. No constraint means free text.

        A prompt that is far longer than `most_tokens` is refused before it is all encoded.
        """
        options = checked({"show_schema": not is_token_ids(prompt), **given})
        vocabulary = Vocabulary.from_tokenizer(tokenizer)
        if unknown := [token for token in options["logit_bias"] or () if token >= len(vocabulary)]:
            raise GramdecError(f"logit_bias holds {unknown[0]}, which is not a token id")
        grammar = shown = None
        if constraint is not None:
            grammar = without_source(constraint)
            if needs_source(grammar):
                grammar = grammar_for(grammar, source_of(prompt, options))
            shown = (
                _instruction(grammar, prompt, options["system"]) if options["show_schema"] else None
            )
        turn = turn_for(tokenizer, prompt, options, shown, grammar, most_tokens)
        return cls(tokenizer, turn, options)

    @property
    def prompt(self) -> list[int]:
        return self.turn.prompt

    @property
    def grammar(self) -> Grammar:
        """Of the whole reply, with its thinking and its calls."""
        return self.turn.grammar

    @cached_property
    def masker(self) -> Masker:
        return masker_of(self.grammar, Vocabulary.from_tokenizer(self.tokenizer))

    def with_options(self, **changes: Any) -> Request:
        """For options that leave the prompt as it is, such as the seed and the budget."""
        return replace(self, options=checked({**self.options, **changes}))


def _instruction(grammar: Grammar, prompt: Prompt, system: str | None) -> str | None:
    """It goes before the user's own text, so that all rows share it."""
    automaton = automaton_of(grammar)
    if automaton.describe_schema:
        return f"Answer with JSON that follows this schema:\n{automaton.describe_schema()}"
    if isinstance(automaton.parse_value, Bare) and automaton.parse_value.values:
        labels = list(automaton.parse_value.values)
        return None if are_named(labels, prompt, system) else labels_instruction(labels)
    return None


def labels_instruction(labels: list[str]) -> str:
    return f"Answer with one of: {json.dumps(labels, ensure_ascii=False)[1:-1]}"

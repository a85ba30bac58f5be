"""The value of a bare answer: one of a list of strings, written without JSON's quotes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Bare:
    """An automaton's `parse_value`. `values` holds what each string stands for, if known."""

    values: Mapping[str, Any] | None = None

    def __call__(self, text: str) -> Any:
        if self.values is not None:
            return self.values[text]
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

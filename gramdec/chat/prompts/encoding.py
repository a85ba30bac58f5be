"""A prompt's text as tokens."""

from functools import lru_cache

from gramdec.chat.prompts.escaping import CUT
from gramdec.chat.template import Template
from gramdec.errors import LimitError

_SLICE = 1 << 16
_LONG_STRETCH = 1 << 13
# Prose has about four. Text past this may well be too long, and is counted before it is encoded.
_CHARACTERS_A_TOKEN = 6


def encode(template: Template, text: str, most_tokens: int | None) -> list[int]:
    check_length(template, text.replace(CUT, ""), most_tokens)
    first, *others = text.split(CUT)
    continuation = lru_cache(None)(template.encode_continuation)
    return _encode_in_stretches(template, first) + [
        token for piece in others for token in continuation(piece)
    ]


def _encode_in_stretches(template: Template, text: str) -> list[int]:
    """A long stretch, such as a list of tools, recurs in the next prompt and is encoded only once.

    A tokenizer splits its text at control tokens anyway, so the tokens are the same.
    """
    tokens, start = list[int](), 0
    for offset, name in template.controls_in(text):
        if offset - start >= _LONG_STRETCH and len(alone := template.encode(name)) == 1:
            stretch = template.encode_recurring(text[start : offset + len(name)])
            if stretch[-1] == alone[0]:
                tokens += stretch[:-1]
                start = offset
    return tokens + template.encode(text[start:])


def check_length(template: Template, text: str, most_tokens: int | None) -> None:
    """Refuses a text that is plainly too long, without encoding all of it."""
    if most_tokens is None or len(text) <= _CHARACTERS_A_TOKEN * most_tokens:
        return
    count = 0
    for start in range(0, len(text), _SLICE):
        # A slice's edge may split a token or two.
        count += len(template.encode(text[start : start + _SLICE])) - 8
        if count > most_tokens:
            raise LimitError(f"the prompt is over {most_tokens:,} tokens (limit CONTEXT_TOKENS)")

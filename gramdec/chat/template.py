"""A tokenizer's chat template, and the control tokens that its text spells."""

import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import regex

from gramdec.errors import GramdecError
from gramdec.masks.vocabulary import Vocabulary
from gramdec.pda.compose.labels import CLOSE, OPEN

Message = dict[str, Any]

_KEPT_TEXTS = 64
# Tokenizers also add runs of whitespace and plain words.
_MARK = regex.compile(r"[^\w\s]\w")


class TemplateError(GramdecError):
    """The chat template refused a conversation."""


def has_chat_template(tokenizer: Any) -> bool:
    return bool(getattr(tokenizer, "has_chat_template", None) or tokenizer.chat_template)


def label(name: str) -> bytes:
    """A control token as a grammar reads it."""
    return bytes([OPEN, *name.encode(), CLOSE])


def _added_marks(tokenizer: Any) -> set[str]:
    """Added tokens that the template writes, though they pass for text in a grammar."""
    source = str(tokenizer.chat_template)
    names = (added.content for added in getattr(tokenizer, "added_tokens_decoder", {}).values())
    return {name for name in names if name in source and _MARK.search(name)}


class Template:
    """Renders conversations as they are given. It does not keep its tokenizer alive."""

    def __init__(self, tokenizer: Any, vocabulary: Vocabulary) -> None:
        self.tokenizer = weakref.proxy(tokenizer)
        self.vocabulary = vocabulary
        self.control_names = frozenset(name for name in vocabulary.names.values() if len(name) > 1)
        self._guarded_names = self.control_names | _added_marks(tokenizer)
        # There may be thousands of names, which one pattern would try one by one.
        self._lengths: dict[str, list[int]] = defaultdict(list)
        for start, length in sorted({(n[:2], len(n)) for n in self._guarded_names}, reverse=True):
            self._lengths[start].append(length)
        self._starts = regex.compile("|".join(map(regex.escape, self._lengths)) or "(?!)")
        self.encode_recurring = lru_cache(_KEPT_TEXTS)(lambda text: array("i", self.encode(text)))

    def render(
        self,
        messages: Sequence[Message],
        tools: Sequence[Message] = (),
        *,
        think: bool = True,
        is_prompt: bool = False,
        arguments: Mapping[str, Any] | None = None,
    ) -> str:
        """`is_prompt` adds the opening of the assistant's turn."""
        options = {"enable_thinking": think, **(arguments or {})}
        try:
            text: str = self.tokenizer.apply_chat_template(
                list(messages),
                add_generation_prompt=is_prompt,
                tokenize=False,
                **options | ({"tools": list(tools)} if tools else {}),
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            reason = f"the model's chat template refused the messages: {error}"
            raise TemplateError(reason) from None
        return text

    def controls_in(self, text: str) -> Iterator[tuple[int, str]]:
        """Each place where a control token or a mark's added token is spelled, and its name."""
        for start in self._starts.finditer(text, overlapped=True):
            offset = start.start()
            for length in self._lengths[start[0]]:
                if (name := text[offset : offset + length]) in self._guarded_names:
                    yield offset, name
                    break

    def labelled(self, text: str) -> bytes:
        """Rendered text as a grammar reads it."""
        parts, done = [], 0
        for offset, name in self.controls_in(text):
            if offset >= done and name in self.control_names:
                parts += [text[done:offset].encode(), label(name)]
                done = offset + len(name)
        return b"".join(parts) + text[done:].encode()

    def encode(self, text: str, *, add_special_tokens: bool = False) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise GramdecError(f"the prompt is not valid Unicode: {text[error.start]!a}") from None
        # Not verbose: the length that a tokenizer warns of is seldom the model's.
        options = {"add_special_tokens": add_special_tokens, "verbose": False}
        return list(self.tokenizer.encode(text, **options))

    def encode_continuation(self, text: str) -> list[int]:
        """Encoded after a newline, so that SentencePiece adds no space of its own."""
        newline, tokens = self.encode("\n"), self.encode("\n" + text)
        return tokens[len(newline) :] if tokens[: len(newline)] == newline else self.encode(text)

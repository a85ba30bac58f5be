"""A tokenizer's tokens as bytes, read from its decoder's data and never from its class name."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from gramdec.errors import GramdecError
from gramdec.masks.tables import Tables

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# Some tokenizers do not flag markers such as <think> and <tool_call> as special.
_MARKER = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")
# Others add HTML's tags, which are text unless the chat template uses them.
_HTML_TAG = re.compile(
    r"</?(?:a|abbr|article|aside|b|blockquote|body|br|button|caption|cite|code|col|colgroup|dd|del"
    r"|details|div|dl|dt|em|figcaption|figure|footer|form|h[1-6]|head|header|hr|html|i|iframe|img"
    r"|input|ins|kbd|label|li|link|main|mark|meta|nav|ol|option|p|pre|q|s|script|section|select"
    r"|small|span|strong|style|sub|summary|sup|table|tbody|td|textarea|tfoot|th|thead|title|tr|u"
    r"|ul)/?>"
)

_known: WeakKeyDictionary[Any, dict[Any, Vocabulary]] = WeakKeyDictionary()


class Vocabulary:
    """The bytes of each token. Control tokens and padding have none, and never match text.

    A control token has a name instead, by which a grammar can ask for it.
    """

    def __init__(
        self,
        tokens: Sequence[bytes],
        end_tokens: Iterable[int],
        names: Mapping[int, str] | None = None,
    ) -> None:
        self.end_tokens = frozenset(token for token in end_tokens if 0 <= token < len(tokens))
        self._tokens = list(tokens)
        self.names = {t: name for t, name in (names or {}).items() if 0 <= t < len(tokens)}
        self._by_name = {name: token for token, name in self.names.items()}
        for token in (*self.end_tokens, *self.names):
            self._tokens[token] = b""

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, *, size: int | None = None) -> Vocabulary:
        """From mlx-lm's wrapper or a Hugging Face tokenizer. `size` is the width of the logits."""
        if not hasattr(tokenizer, "get_vocab"):
            raise GramdecError(f"expected a tokenizer, not {type(tokenizer).__name__}")
        if size is not None and size < 1:
            raise GramdecError(f"size must be positive, not {size}")
        ends = _end_tokens(tokenizer)
        versions = _known.setdefault(tokenizer, {})
        # Tokens and end tokens can be added to a tokenizer at any time.
        version = (len(tokenizer), ends)
        if (version, None) not in versions:
            versions[version, None] = cls(_token_bytes(tokenizer), ends, _names(tokenizer, ends))
        whole = versions[version, None]
        if size is None or size == len(whole):
            return whole
        if (version, size) not in versions:
            tokens = whole._tokens[:size] + [b""] * (size - len(whole))
            versions[version, size] = cls(tokens, ends, whole.names)
        return versions[version, size]

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, token: int) -> bytes:
        return self._tokens[token]

    def spelling(self, token: int) -> bytes:
        """What the token adds to a result's text: its bytes or, for a control token, its name."""
        data = self._tokens[token] if 0 <= token < len(self._tokens) else b""
        return data or self.names.get(token, "").encode()

    def token_named(self, name: str) -> int | None:
        """The control token of this name or, failing that, the token that spells just this."""
        if name in self._by_name:
            return self._by_name[name]
        tokens = self._tables.spell(name.encode(errors="surrogatepass"), len(self)) or []
        return tokens[0] if len(tokens) == 1 else None

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self._tokens)


def tables_of(vocabulary: Vocabulary) -> Tables:
    return vocabulary._tables


def _end_tokens(tokenizer: Any) -> frozenset[int]:
    ends = getattr(tokenizer, "eos_token_ids", None)
    if ends is None:
        ends = tokenizer.eos_token_id
    return frozenset([ends] if isinstance(ends, int) else ends or ())


def _token_bytes(tokenizer: Any) -> list[bytes]:
    pieces: dict[str, int] = tokenizer.get_vocab()
    decode = _piece_decoder(tokenizer)
    tokens = [b""] * (max(pieces.values()) + 1)
    for piece, token in pieces.items():
        tokens[token] = decode(piece)
    for token, added in getattr(tokenizer, "added_tokens_decoder", {}).items():
        if not _BYTE_PIECE.fullmatch(added.content):
            tokens[token] = decode(added.content)
    return tokens


def _names(tokenizer: Any, ends: Iterable[int]) -> dict[int, str]:
    """Of the control tokens."""
    template = str(getattr(tokenizer, "chat_template", None))

    def is_marker(name: str) -> bool:
        is_html = _HTML_TAG.fullmatch(name) and name not in template
        return bool(_MARKER.fullmatch(name)) and not is_html

    names = {
        token: added.content
        for token, added in getattr(tokenizer, "added_tokens_decoder", {}).items()
        if (added.special or is_marker(added.content)) and not _BYTE_PIECE.fullmatch(added.content)
    }
    for token in {*tokenizer.all_special_ids, *ends} - names.keys():
        if token is not None and 0 <= token < len(tokenizer):
            names[token] = tokenizer.convert_ids_to_tokens(token) or ""
    return names


def _piece_decoder(tokenizer: Any) -> Callable[[str], bytes]:
    decoder = getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", None)
    if decoder is None:
        if hasattr(tokenizer, "sp_model"):
            return _sentencepiece_decoder({"▁": " "}, byte_fallback=True)
        raise GramdecError("this tokenizer has no decoder data to read its tokens' bytes from")
    description = json.loads(decoder.__getstate__())
    steps = description.get("decoders", [description])
    kinds = {step["type"] for step in steps}
    if "ByteLevel" in kinds:
        return _byte_level_decoder()
    replacements = {}
    for step in steps:
        if step["type"] == "Metaspace":
            replacements[step["replacement"]] = " "
        elif step["type"] == "Replace" and "String" in step["pattern"]:
            replacements[step["pattern"]["String"]] = step["content"]
        elif step["type"] not in ("ByteFallback", "Fuse", "Strip"):
            raise GramdecError(
                f"this tokenizer's {step['type']} decoder is not supported:"
                " gramdec needs byte-level BPE or SentencePiece"
            )
    return _sentencepiece_decoder(replacements, "ByteFallback" in kinds)


def _byte_level_decoder() -> Callable[[str], bytes]:
    """Byte-level BPE spells visible Latin-1 bytes as themselves, and the others from U+0100 up."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    table = {0x100 + index: byte for index, byte in enumerate(hidden)}
    table |= dict.fromkeys(hidden, 0xFFFF)

    def decode(piece: str) -> bytes:
        try:
            return piece.translate(table).encode("latin-1")
        except UnicodeEncodeError:  # An added token, which is plain text.
            return piece.encode()

    return decode


def _sentencepiece_decoder(
    replacements: dict[str, str], byte_fallback: bool
) -> Callable[[str], bytes]:
    def decode(piece: str) -> bytes:
        if byte_fallback and (byte := _BYTE_PIECE.fullmatch(piece)):
            return bytes.fromhex(byte[1])
        for old, new in replacements.items():
            piece = piece.replace(old, new)
        return piece.encode()

    return decode

"""What models are known to write though their templates never do."""

from dataclasses import replace

from gramdec.chat.formats.marks import NAME, shown
from gramdec.chat.formats.shapes import Block, CallFormat, ReplyFormat
from gramdec.chat.template import label

_CHANNEL, _MESSAGE = label("<|channel|>"), label("<|message|>")
_CONSTRAIN, _PYTHON_TAG = label("<|constrain|>"), label("<|python_tag|>")


def with_known_habits(calls: CallFormat, turn: ReplyFormat, names: frozenset[str]) -> CallFormat:
    """`names` are those of the tokenizer's control tokens."""
    return _as_llama(_as_harmony(calls, turn, names), names)


def _as_llama(calls: CallFormat, names: frozenset[str]) -> CallFormat:
    """Llama 3 may announce a call with a token, and copy `"type"` from the tool's definition."""
    head = calls.heads[0]
    if not (head.startswith(b'{"name"') and not calls.opening and shown(_PYTHON_TAG) in names):
        return calls
    objects = head, b'{"type": "function", ' + head[1:]
    return replace(calls, heads=(*objects, *(_PYTHON_TAG + start for start in objects)))


def _as_harmony(calls: CallFormat, turn: ReplyFormat, names: frozenset[str]) -> CallFormat:
    """In the Harmony format of gpt-oss, a recipient may also follow the channel."""
    recipient, found, _ = calls.heads[0].partition(_CHANNEL + b"commentary")
    if not (found and recipient.endswith(NAME)):
        return calls
    kinds = [b"", b" json"] + [b" " + _CONSTRAIN + b"json"] * (shown(_CONSTRAIN) in names)
    heads = [
        start + kind + _MESSAGE
        for start in (recipient + found, found + recipient)
        for kind in kinds
    ]
    preamble = Block(found + _MESSAGE, turn.thought.closing)
    return replace(calls, heads=tuple(dict.fromkeys([*calls.heads, *heads])), preamble=preamble)

"""What models are known to write though their templates never do."""

from dataclasses import replace

from gramdec.chat.formats.marks import NAME, shown
from gramdec.chat.formats.shapes import Block, CallFormat, ReplyFormat
from gramdec.chat.template import label

_CHANNEL, _MESSAGE = label("<|channel|>"), label("<|message|>")
_CONSTRAIN = label("<|constrain|>")


def with_known_habits(calls: CallFormat, turn: ReplyFormat, names: frozenset[str]) -> CallFormat:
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

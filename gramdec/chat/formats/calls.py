"""Learns how a model writes calls: what stands between the marked words of rendered ones.

Nothing here is trusted until `proof` has read the template's own calls back.
"""

import re
from dataclasses import replace
from typing import Any

from gramdec.chat.formats.habits import with_known_habits
from gramdec.chat.formats.marks import ID, NAME, common_end, common_start, has_token
from gramdec.chat.formats.samples import CALL_IDS, OTHER_TOOL, TEXT, TOOL, Calls, Sampler
from gramdec.chat.formats.shapes import Block, CallFormat, Members, ReplyFormat

# In the order that sorting leaves them in.
_KEY, _OTHER_KEY, _STRING, _NUMBER = "qzkeya", "qzkeyb", "qzvalue", 7391
_MARKED = re.compile(f"{_KEY}|{_OTHER_KEY}|{_STRING}|{_NUMBER}".encode())
_OBJECT_START, _OBJECT_END = re.compile(rb'\{\s*"\Z'), re.compile(rb"\s*\}")
_JSON_COLON = re.compile(rb'"\s*:\s*')


class UnlearntError(Exception):
    """Why a template's calls cannot be used."""


def learn_calls(sampler: Sampler, turn: ReplyFormat) -> CallFormat:
    def parts(calls: Calls, text: str = "") -> list[bytes]:
        """The marks between keys and values."""
        reply = sampler.answer(turn.thought, text, calls)
        for word in (TOOL, OTHER_TOOL):
            reply = reply.replace(word.encode(), NAME)
        for word in CALL_IDS:
            reply = reply.replace(word.encode(), ID)
        return _MARKED.split(reply)

    def with_arguments(arguments: dict[str, Any], count: int) -> list[bytes]:
        found = parts([(TOOL, arguments)])
        if len(found) != count:
            raise UnlearntError("the chat template does not show a call's arguments")
        return found

    one = [(TOOL, {_KEY: _NUMBER})]
    if not any(NAME in part for part in parts(one)):
        raise UnlearntError("the chat template does not show calls")
    if NAME not in parts(one)[0]:
        raise UnlearntError("the chat template names a tool only after its arguments")
    start, colon, end = with_arguments(one[0][1], 3)
    opening, _, after_name = start.partition(NAME)
    two = parts([*one, (OTHER_TOOL, {_KEY: _NUMBER})])
    close, before_name, separator = end, opening, None
    if len(two) == 5:
        between = two[2].partition(NAME)[0]
        close = common_start(between, end).rstrip()
        before_name = common_end(opening, between[len(close) :])
        separator = between[len(close) :].removesuffix(before_name)
    calls = CallFormat(
        heads=(before_name + NAME + after_name,),
        opening=opening.removesuffix(before_name),
        separator=separator,
        closing=end[len(close) :],
    )
    brace, ending = _OBJECT_START.search(calls.heads[0]), _OBJECT_END.match(close)
    if brace and ending and _JSON_COLON.fullmatch(colon):
        calls = replace(calls, heads=(calls.heads[0][: brace.start()],), tail=close[ending.end() :])
    else:
        head, _, first_key = calls.heads[0].rpartition(NAME)
        members = _members(
            with_arguments({_KEY: _STRING, _OTHER_KEY: _NUMBER}, 5),
            with_arguments({_KEY: _NUMBER, _OTHER_KEY: _STRING}, 5),
            with_arguments({_KEY: {_OTHER_KEY: [_STRING]}}, 4),
            first_key=first_key,
            empty=with_arguments({}, 1)[0].rpartition(NAME)[2].removesuffix(calls.closing),
            close=close,
        )
        calls = replace(calls, heads=(head + NAME,), members=members)
    calls = _beside_text(calls, turn, parts(one, TEXT))
    return with_known_habits(calls, turn, sampler.template.control_names)


def _members(
    string_first: list[bytes],
    string_last: list[bytes],
    nested: list[bytes],
    *,
    first_key: bytes,
    empty: bytes,
    close: bytes,
) -> Members:
    _, before_string, after_string, before_other, last_other = string_first
    _, _, after_other, _, last_string = string_last
    key_closing = common_start(before_string, before_other)
    string_closing = common_start(after_string, last_string).rstrip()
    other_closing = common_start(after_other, last_other).rstrip()
    members = Members(
        empty=empty.rstrip(),
        first_key=first_key,
        next_key=after_other[len(other_closing) :],
        close=close[len(other_closing) :].rstrip(),
        key_closing=key_closing,
        string=Block(before_string[len(key_closing) :], string_closing),
        other=Block(before_other[len(key_closing) :], other_closing),
        inner_string=Block(nested[2].rpartition(b"[")[2], nested[3].partition(b"]")[0]),
        has_bare_keys=nested[1].rstrip().endswith(b"{"),
    )
    needed = (members.empty, first_key, members.next_key, members.close, key_closing)
    if not all(mark.strip() for mark in (*needed, string_closing, members.inner_string.closing)):
        raise UnlearntError("nothing marks where a call's arguments begin or end")
    return members


def _beside_text(calls: CallFormat, turn: ReplyFormat, parts: list[bytes]) -> CallFormat:
    """`parts` are of a reply with both a text and a call."""
    opening, found, rest = parts[0].partition(TEXT.encode())
    start = calls.starts()[0].lstrip()
    closing = rest.partition(NAME)[0].removesuffix(start)
    if found and len(parts) > 1 and opening.strip() != turn.thought.opening.strip():
        return replace(calls, preamble=Block(opening if has_token(opening) else b"", closing))
    has_text_after = len(parts) > 1 and TEXT.encode() in parts[-1]
    # Models speak before a call even where their template leaves that out of a history.
    may_speak = calls.opens_with_token and not turn.text.opening
    return replace(calls, preamble=Block() if may_speak else None, has_text_after=has_text_after)

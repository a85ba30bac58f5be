"""A reply's format as plain data. Every field of bytes is a mark; see `marks`."""

from dataclasses import dataclass

from gramdec.chat.formats.marks import NAME, has_token, trigger


@dataclass(frozen=True)
class Block:
    """The marks around something."""

    opening: bytes = b""
    closing: bytes = b""


@dataclass(frozen=True)
class Members:
    """Arguments that are not one JSON object: tags, Python's keywords and the like.

    They are `empty`, or `first_key KEY key_closing VALUE (next_key KEY key_closing VALUE)* close`.
    """

    empty: bytes
    first_key: bytes
    next_key: bytes
    close: bytes
    key_closing: bytes
    string: Block
    other: Block
    # Inside lists and objects.
    inner_string: Block
    has_bare_keys: bool


@dataclass(frozen=True)
class CallFormat:
    """Calls are `opening CALL (separator CALL)* closing`, and a call is a head, then arguments.

    The arguments are `members` or, failing those, a JSON object and the `tail`.
    """

    # The template's own comes first. Each holds the tool's name.
    heads: tuple[bytes, ...]
    tail: bytes = b""
    members: Members | None = None
    opening: bytes = b""
    separator: bytes | None = None  # None: one call a turn.
    closing: bytes = b""
    preamble: Block | None = None  # Around the text that may come before the calls.
    has_text_after: bool = False
    # Opens the JSON object that a call is, where that stands in the text as any other would.
    envelope: bytes = b""

    def starts(self, before: bytes = b"") -> list[bytes]:
        """For each head, all that comes before the first call's name."""
        return [before + self.opening + head.partition(NAME)[0] for head in self.heads]

    @property
    def opens_with_token(self) -> bool:
        return all(has_token(trigger(start)) for start in self.starts())


@dataclass(frozen=True)
class ReplyFormat:
    """A reply is a thought, then a text, then calls, each of them optional."""

    thought: Block
    text: Block = Block()
    # Closes a thought that the prompt has opened, with nothing in it.
    empty_thought: bytes = b""
    # Whether the template knows of thoughts, and whether its prompt can ask for none.
    has_thoughts: bool = False
    has_thinking_switch: bool = False


# For a model that was not trained on calls, which may indent it.
PLAIN_CALLS = CallFormat(
    heads=(b'"tool_call": {\n        "name": "' + NAME + b'",\n        "arguments": ',),
    tail=b"\n    }\n}",
    preamble=Block(),
    envelope=b"{\n    ",
)

"""Other syntaxes than JSON for a schema's values, as chat templates write a tool's arguments.

Numbers, brackets, braces and commas stay JSON's, and `True`, `False` and `None` count as well. Two
spellings of one string count as different items, so a caller checks the result again as JSON.
"""

from dataclasses import dataclass

from gramdec.syntax import tree


@dataclass(frozen=True)
class Quotes:
    """One way to write a string.

    If `is_escaped`, the one closing is a quotation mark, and there are JSON's escapes, `\\'`, bare
    newlines and bare tabs. Otherwise the text is raw, and ends where its earliest closing begins.
    """

    opening: bytes
    closings: tuple[bytes, ...]
    is_escaped: bool = False


@dataclass(frozen=True)
class Arguments:
    """The root object: `empty | first_key MEMBER (next_key MEMBER)* close`.

    A member is its key as raw text, `key_closing` and its value. A string value stands in any of
    `strings`, and any other between the two parts of `other`.
    """

    empty: tree.Expr
    first_key: tree.Expr
    next_key: tree.Expr
    close: tree.Expr
    key_closing: bytes
    strings: tuple[Quotes, ...]
    other: tuple[bytes, tree.Expr]


@dataclass(frozen=True)
class Notation:
    """`strings` and `bare_keys` hold inside arrays and objects. Keys are otherwise as strings."""

    strings: tuple[Quotes, ...]
    bare_keys: bool
    root: Arguments

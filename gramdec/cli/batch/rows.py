"""A batch's input once it is read. It is all plain JSON, so that ranks can be sent it."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

CONSTRAINT_KEYS = ("grammar", "schema", "regex", "choices")
KEYS = ("id", "prompt", "system", "messages", *CONSTRAINT_KEYS, "seed", "max_tokens")


class Row(TypedDict):
    """`place` is for messages. A row that cannot be read has a `problem`, and its text as `raw`."""

    place: str
    # What is asked: some of `KEYS`, and in JSON any others, which are data.
    fields: dict[str, Any]
    problem: NotRequired[str]
    raw: NotRequired[str]
    # Of a table or a folder, by the distinct names of the columns. Under a template, a JSON row.
    cells: NotRequired[dict[str, Any]]
    # The cells that the prompt was made of, which quotes come from.
    sources: NotRequired[dict[str, str]]


class Layout(TypedDict):
    """How a table was written, so that it comes out alike."""

    header: list[str]
    separator: str
    has_byte_order_mark: bool


class Input(TypedDict):
    rows: list[Row]
    layout: Layout | None
    # What the user should know of how it was read.
    notes: list[str]


def has_own_constraints(rows: Iterable[Row]) -> bool:
    return any(key in row["fields"] for row in rows for key in CONSTRAINT_KEYS)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def row_digest(row: Row) -> str:
    asked = row.get("raw") or sorted(row["fields"].items())
    return digest([asked, list(row["cells"].values())] if "cells" in row else asked)


def distinct(names: Iterable[str]) -> list[str]:
    """A column without a name goes by its number, and a name's second use gains a `(2)`."""
    taken: dict[str, None] = {}
    for number, written in enumerate(names, 1):
        name = base = " ".join(written.split()) or f"column {number}"
        uses = 1
        while name in taken:
            uses += 1
            name = f"{base} ({uses})"
        taken[name] = None
    return list(taken)

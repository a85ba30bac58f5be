"""Tells a grammar's dialect from its content."""

import json
import re

from gramdec.syntax.source import Source

FORMATS = ("ebnf", "gbnf", "abnf", "lark", "regex", "choices", "schema")

_COMMENTS = r"(?>\s+|//[^\n]*|#[^\n]*|/\*.*?\*/|\(\*.*?\*\))*+"
_OPENINGS = {
    "gbnf": r"<?[\w-]+>?\s*::=",
    "ebnf": rf"[^\W\d][\w-]*+{_COMMENTS}=",
    "lark": r"%(?:import|ignore|declare|extend|override)\b"
    r"|[?!]{0,2}[A-Za-z_]\w*(?:\{[\w\s,]*\})?(?:\.-?\d+)?[ \t]*:",
    "choices": r'\[\s*"(?:\\.|[^"\\\]])*"\s*,\s*["\]]',  # Even if what follows is broken.
    "schema": r"\{\s*(?:[\"'}]|\n)|(?:true|false)\s*\Z",
}


def listed_choices(text: str) -> list[str] | None:
    """The strings, if the text is a JSON array of strings."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list) and all(isinstance(v, str) for v in value) else None


def without_blank_lines(text: str) -> str:
    """Those that an editor leaves around a pattern are no part of it."""
    return re.sub(r"\A\s*\n|\n\s*\Z", "", text)


def detect_format(source: Source) -> str:
    text = source.text
    if re.fullmatch(_COMMENTS, text, re.DOTALL) and (len(text.split()) != 1 or text[-1] == "\n"):
        raise source.error("the grammar is empty", 0)
    for dialect, opening in _OPENINGS.items():
        if re.match(f"{_COMMENTS}(?:{opening})", text, re.DOTALL):
            return dialect
    if text.lstrip().startswith("[") and listed_choices(text) is not None:
        return "choices"
    # A mistyped rule must not pass for a pattern that matches its own text.
    if "::=" in text:
        return "gbnf"
    looks_like_rule = re.match(r"\s*[\w-]+\s+(?:\S{1,3}\s+)?[\"'].*[\"']\s*[.;]?\s*\Z", text)
    if text.startswith("(?x)") or ("\n" not in text.strip() and not looks_like_rule):
        return "regex"
    message = (
        "cannot tell the grammar's format: a rule begins `name =` (EBNF), `name ::=` (GBNF) or"
        " `name:` (Lark), a regex is one line, and choices are a JSON array; or name the format"
    )
    leading = re.match(_COMMENTS, text, re.DOTALL)
    raise source.error(message, leading.end() if leading else 0)

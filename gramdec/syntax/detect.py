"""Tells a grammar's dialect from its content. A file's suffix settles what that leaves open."""

import json
import re
from pathlib import PurePath

from gramdec.errors import GrammarError
from gramdec.syntax.bnf.abnf import CORE_RULES, AbnfReader
from gramdec.syntax.bnf.dialects import COMMENTS
from gramdec.syntax.bnf.ebnf import EbnfReader
from gramdec.syntax.bnf.gbnf import GbnfReader
from gramdec.syntax.bnf.w3c import PRODUCTION_NUMBER, W3cReader
from gramdec.syntax.reading.notation import start_of
from gramdec.syntax.source import Source

FORMATS = ("ebnf", "gbnf", "abnf", "lark", "regex", "choices", "schema")

_SUFFIXES = {f".{format}": format for format in ("ebnf", "gbnf", "abnf", "lark")}
_OPENINGS = {
    "gbnf": rf"(?:{PRODUCTION_NUMBER}\s*+)?<?[\w.-]++>?(?:\[[^\]\n]*+\])?{COMMENTS}::=",
    "abnf": r"(?:;[^\n]*+\s++)++[A-Za-z][\w-]*+\s*+=",
    "ebnf": rf"[^\W\d][\w-]*+{COMMENTS}=",
    "lark": r"%(?:import|ignore|declare|extend|override|llguidance)\b"
    r"|[?!]{0,2}[A-Za-z_]\w*(?:\{[\w\s,]*\})?(?:\.-?\d+)?[ \t]*:"
    # What only llguidance writes could also begin a pattern, so more must follow.
    r"|[?!]{0,2}[A-Za-z_][\w-]*+(?:\[[a-z_]{4}[^\n]*?\])?[ \t]*:[ \t]+[\"/%<(\w][^\n]*[\"/\n]",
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
    """Raises where the text fits no dialect, or fits two and means something else in each."""
    text = source.text
    suffix = PurePath(source.file or "").suffix.lower()
    if suffix in (".yaml", ".yml"):  # YAML's `type: object` would pass for Lark.
        return "schema"
    named = _SUFFIXES.get(suffix)
    if re.fullmatch(COMMENTS, text, re.DOTALL) and (len(text.split()) != 1 or text[-1] == "\n"):
        raise source.error("the grammar is empty", 0)
    for format, opening in _OPENINGS.items():
        if re.match(f"{COMMENTS}(?:{opening})", text, re.DOTALL):
            if format == "gbnf":
                return _gbnf_or_w3c(source, named)
            return _ebnf_or_abnf(source, named) if format == "ebnf" else format
    if text.lstrip().startswith("[") and listed_choices(text) is not None:
        return "choices"
    # A mistyped rule must not pass for a pattern that matches its own text.
    if "::=" in text and named != "lark":
        return _gbnf_or_w3c(source, named)
    if named:
        return named
    looks_like_rule = re.match(r"\s*[\w-]+;?\s+(?:\S{1,3}\s+)?[\"'].*[\"']\s*[.;]?\s*\Z", text)
    if text.startswith("(?x)") or ("\n" not in text.strip() and not looks_like_rule):
        return "regex"
    message = (
        "cannot tell the grammar's format: a rule begins `name =` (EBNF, ABNF), `name ::=` (GBNF)"
        " or `name:` (Lark), a regex is one line, and choices are a JSON array; or name the format"
    )
    leading = re.match(COMMENTS, text, re.DOTALL)
    raise source.error(message, leading.end() if leading else 0)


def _gbnf_or_w3c(source: Source, named: str | None) -> str:
    """GBNF, unless something in the text is at home only in W3C's EBNF."""
    source.check_size()
    gbnf, w3c = GbnfReader(source), W3cReader(source)
    if named == "gbnf":
        return "gbnf"
    code = next(gbnf.character_codes(), None)
    tokens = gbnf.notation.scan(source.text)
    is_odd = any(t.type == "STRAY" and t in "'/-" for t in tokens) or source.text.lstrip()[0] == "["
    if not (code or is_odd):
        return "gbnf"
    gbnf_mistakes, w3c_mistakes = gbnf.count_mistakes(), w3c.count_mistakes()
    if code and not gbnf_mistakes:
        if named == "ebnf":
            return "ebnf"
        raise _two_readings(source, *code, gbnf="a comment or plain text", ebnf="one character")
    if gbnf_mistakes < w3c_mistakes:
        return "gbnf"
    if (escape := next(w3c.would_be_escapes(), None)) and not w3c_mistakes:
        raise _two_readings(source, *escape, gbnf="an escape", ebnf="plain text")
    return "gbnf" if escape else "ebnf"


def _ebnf_or_abnf(source: Source, named: str | None) -> str:
    """EBNF, unless something in the text is at home only in ABNF."""
    source.check_size()
    text = source.text
    if named in ("abnf", "ebnf") or text.rstrip().endswith(";"):
        return "abnf" if named == "abnf" else "ebnf"
    tokens = EbnfReader.notation.scan(text)
    odd_kinds = ("STRAY", "UNCLOSED", "TIMES")
    if not any(t.type in odd_kinds or t in (";", "*") or t in CORE_RULES for t in tokens):
        return "ebnf"
    ebnf_mistakes, abnf_mistakes = (r(source).count_mistakes() for r in (EbnfReader, AbnfReader))
    if ebnf_mistakes or abnf_mistakes:
        return "abnf" if abnf_mistakes < ebnf_mistakes else "ebnf"
    heads = {str(token) for token in tokens if token.type == "HEAD"}
    core = next((t for t in tokens if t in CORE_RULES and str(t) not in heads), None)
    for token in tokens:
        if token.type == "TIMES":
            meanings = {"ebnf": "exactly that many", "abnf": "at least that many"}
        elif token == "*" and text[start_of(token) - 1].isspace():
            meanings = {"ebnf": "any number of what precedes", "abnf": "of what follows"}
        else:
            continue
        if core:  # Two signs of ABNF, of which one would be an error in EBNF.
            return "abnf"
        raise _two_readings(source, token, start_of(token), **meanings)
    if core and any(t.type == "STRING" and t.lower() != t.upper() for t in tokens):
        meanings = {"ebnf": "undefined", "abnf": "a core rule, beside strings that ignore case,"}
        raise _two_readings(source, core, start_of(core), **meanings)
    return "abnf" if core else "ebnf"


def _two_readings(source: Source, what: str, offset: int, **meanings: str) -> GrammarError:
    readings = " and ".join(f"{meaning} with --format {f}" for f, meaning in meanings.items())
    return source.error(f"this reads in two dialects: {what} is {readings}; name one", offset)

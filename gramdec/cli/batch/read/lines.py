"""Rows from JSON Lines, a JSON array, or one prompt a line."""

import difflib
import json
import re
from functools import lru_cache
from typing import Any

from gramdec.cli.batch.rows import CONSTRAINT_KEYS, KEYS, Row
from gramdec.engine.options import Options
from gramdec.errors import GramdecError

# Someone who writes these expects an effect, so they are not passed through as data.
_LOOK_LIKE_OPTIONS = set(Options.__annotations__) - {*KEYS, "source", "confidence"} | {
    "guided_json",
    "json_schema",
    "max_completion_tokens",
    "max_new_tokens",
    "response_format",
    "stop",
    "system_prompt",
    "temperature",
}
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_NAMES_A_PROMPT = re.compile(r"""^[ \t[]*+\{.*["'](?:prompt|messages)["'] ?:""", re.MULTILINE)
_OPENS_JSON = re.compile(r"""\s*+(?:(?:\[\s*)?\{|\[[ \t]*\n)\s*["']""")
# An array, or an object spread over lines: after a mistake in it, rows cannot be told apart.
_IS_NOT_A_ROW_A_LINE = re.compile(r"\s*+(?:\{[ \t]*\n|\[(?!.*\][ \t]*\n\s*\S))")
# Comments and Markdown fences. No line of JSON can begin like this.
_REMARK = re.compile(r"^[ \t]*+(?:#|//|```).*", re.MULTILINE)
_NOT_BLANK = re.compile(r"\S")


def is_json(text: str, suffix: str) -> bool:
    looks_so = _OPENS_JSON.match(text) or _NAMES_A_PROMPT.search(text)
    return suffix in _JSON_SUFFIXES or bool(looks_so) or _is_one_array(text)


def plain_rows(text: str) -> list[Row]:
    return [Row(place=place, fields={"prompt": line.strip()}) for place, line in _lines(text)]


def json_rows(text: str, name: str) -> list[Row]:
    """A row that cannot be read has `raw`. Whether a row makes sense is for `check_row` to say."""
    return _json_rows(_REMARK.sub("", text), name)


def check_row(row: Row) -> Row:
    if "problem" not in row and (mistake := _problem(row["fields"])):
        row["problem"] = mistake
    return row


def _lines(text: str) -> list[tuple[str, str]]:
    """Not `splitlines`, which would also split at a U+2028 within a prompt."""
    return [(f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


class _Object(dict[str, Any]):
    """Remembers a key that it was given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__()
        self.repeated: str | None = None
        for key, value in pairs:
            self.repeated = key if key in self else self.repeated
            self[key] = value


# Python writes an empty cell of a table as NaN.
_DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_constant=lambda _: None)


def _is_one_array(text: str) -> bool:
    try:
        return text.lstrip().startswith("[") and bool(_DECODER.decode(text.strip()))
    except (ValueError, RecursionError):
        return False


def _json_rows(text: str, name: str) -> list[Row]:
    try:
        values = _json_values(text)
    except (ValueError, RecursionError) as error:
        if _IS_NOT_A_ROW_A_LINE.match(text):
            line = f":{error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise GramdecError(f"{name}{line}: not JSON: {_reason(error)}") from None
        return [_json_line(place, line) for place, line in _lines(text)]
    if len(values) == 1 and isinstance(items := values[0][1], list) and not _is_chat(items):
        values = [(f"item {number}", item) for number, item in enumerate(items, 1)]
    return [_row(place, value) for place, value in values]


def _json_values(text: str) -> list[tuple[str, Any]]:
    """One after another, on a line each or spread out as `jq` prints them."""
    values, line, start, end = [], 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        value, end = _DECODER.raw_decode(text, start)
        values.append((f"line {line}", value))
    return values


def _json_line(place: str, line: str) -> Row:
    try:
        return _row(place, _DECODER.decode(line.strip().removesuffix(",")))
    except (ValueError, RecursionError) as error:
        return Row(place=place, fields={}, problem=f"not JSON: {_reason(error)}", raw=line.strip())


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _is_chat(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(m, dict) and "role" in m and "prompt" not in m for m in value)
    )


def _row(place: str, value: Any) -> Row:
    if isinstance(value, str):
        value = {"prompt": value}
    elif _is_chat(value):
        value = {"messages": value}
    elif not isinstance(value, dict):
        problem = "a row is an object, a string or a list of chat messages"
        return Row(place=place, fields={}, problem=problem, raw=json.dumps(value))
    given = {key: item for key, item in value.items() if item is not None or key not in KEYS}
    for key in ("seed", "max_tokens"):  # A table's column with gaps is exported as floats.
        if isinstance(number := given.get(key), float) and number.is_integer():
            given[key] = int(number)
    row = Row(place=place, fields=given)
    if repeated := getattr(value, "repeated", None):
        row["problem"] = f"the key '{repeated}' is given twice"
    return row


def _problem(given: dict[str, Any]) -> str | None:
    for key in given:
        if key in _LOOK_LIKE_OPTIONS:
            return f"a row cannot set '{key}'; its keys are {', '.join(KEYS)}"
        if key not in KEYS and (meant := _misspelling_of(key)) and meant not in given:
            return f"unknown key '{key}'; did you mean '{meant}'?"
    if ("prompt" in given) == ("messages" in given):
        return "a row needs either 'prompt' or 'messages'"
    if "system" in given and "messages" in given:
        return "'system' goes with 'prompt'; put it among the messages"
    if len(constraints := [key for key in CONSTRAINT_KEYS if key in given]) > 1:
        return f"a row takes one constraint, not {' and '.join(constraints)}"
    for key in ("prompt", "system", "grammar", "regex"):
        if not isinstance(given.get(key, ""), str):
            return f"'{key}' must be a string"
    if "messages" in given and not _is_chat(given["messages"]):
        return "'messages' must be a list of objects with a 'role' and a 'content'"
    for message in given.get("messages", ()):
        # A chat template may pass over a role that it does not know.
        if not re.fullmatch("[a-z_]+", str(message["role"])):
            return f"{message['role']!r} is no role; roles are written as 'system' or 'user' are"
    if "prompt" in given and not given["prompt"].strip():
        return "the prompt is empty"
    return None


@lru_cache
def _misspelling_of(key: str) -> str | None:
    # 'id' changes no answer, so its look-alikes are just data.
    return next(iter(difflib.get_close_matches(key.strip().lower(), KEYS[1:], 1, 0.82)), None)

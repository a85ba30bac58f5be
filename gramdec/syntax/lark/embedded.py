"""llguidance's grammars within a grammar: `%json {...}` and `%lark {...}`."""

from lark import Token

from gramdec.errors import UnsupportedError
from gramdec.schema_options import SchemaOptions, Whitespace
from gramdec.syntax.lark.files import File
from gramdec.syntax.lark.loader import CompilePart
from gramdec.syntax.reading.notation import start_of, too_deep
from gramdec.syntax.reading.problems import Problems
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Embed
from gramdec.text import line_and_column

_SEPARATORS: dict[tuple[str, str], Whitespace] = {(",", ":"): "compact", (", ", ": "): "spaced"}


def read_embedded(token: Token, file: File, compile_part: CompilePart, problems: Problems) -> Embed:
    if token.type == "SCHEMA":
        source = _in_place(token[len("%json") :], start_of(token) + len("%json"), file)
        automaton = compile_part(source, "schema", None, _schema_options(token, file))
    else:
        inside = token.index("{") + 1
        source = _in_place(token[inside:-1] + "\n%llguidance {}", start_of(token) + inside, file)
        try:
            automaton = compile_part(source, "lark", None, None)
        except RecursionError:  # It imports the rule that holds it.
            raise too_deep(file.source, start_of(token)) from None
    for warning in automaton.warnings:
        problems.warn(warning)
    return Embed(automaton)


def _in_place(text: str, offset: int, file: File) -> Source:
    """Padded to the line and column where it stands, so that its errors have their true places."""
    line, column = line_and_column(file.source.text, offset)
    return Source("\n" * (line - 1) + " " * (column - 1) + text, file.source.file)


def _schema_options(token: Token, file: File) -> SchemaOptions:
    """As in llguidance, keys that the schema does not forbid are allowed."""
    schema = file.json_after(token)
    given = schema.get("x-guidance", {}) if isinstance(schema, dict) else {}
    if not isinstance(given, dict):
        raise file.error("x-guidance must be an object", token)
    separators = str(given.pop("item_separator", ",")), str(given.pop("key_separator", ":"))
    is_flexible, lenient = given.pop("whitespace_flexible", True), given.pop("lenient", False)
    unknown = [name for name, value in given.items() if value]
    if unknown or separators not in _SEPARATORS:
        what = f"'{unknown[0]}'" if unknown else "a separator other than JSON's usual ones"
        raise file.error(f"{what} in x-guidance is not supported", token, UnsupportedError)
    whitespace = _SEPARATORS[separators]
    if is_flexible and whitespace == "compact":
        whitespace = "flexible"
    return SchemaOptions(extra_keys=True, whitespace=whitespace, lenient=bool(lenient))

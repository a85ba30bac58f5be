"""The notation of Lark files. A statement is a line, with those after it that begin with `|`."""

import re
from collections.abc import Iterator

from lark import Token

from gramdec import limits
from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax.reading.elements import BOUNDS
from gramdec.syntax.reading.notation import Notation, end_of, start_of, too_deep
from gramdec.syntax.reading.token_reference import TOKEN_REFERENCE
from gramdec.syntax.source import Source

_PATTERNS = {
    "NEWLINE": r"\n",
    "COMMENT": r"(?://|#)[^\n]*",
    "RULE": r"_*+[a-z](?:[_a-z0-9]|-(?!>))*+(?!\w)",
    "TERMINAL": r"_*+[A-Z](?:[_A-Z0-9]|-(?!>))*+(?!\w)",
    "MISNAMED": r"[^\W\d][\w-]*+",
    "STRING": r'"(?:\\[^\n]|[^"\\\n])*+"i?',
    "REGEXP": r"/(?:\\.|[^/\\])++/[imslux]*+",
    "UNCLOSED": r'["/][^\n]*',
    "OPERATOR": rf"[?*+](?![0-9])|~[ \t]*[+-]?[0-9]++(?:[ \t]*\.\.[ \t]*[+-]?[0-9]++)?|{BOUNDS}",
    "NUMBER": r"[+-]?[0-9]++(?:\.[0-9]++)?",
    "TOKEN": TOKEN_REFERENCE,
    "REFERENCE": r"@[\w-]++",
    # Each of these three runs on to the end of its JSON.
    "SCHEMA": r"%json\s*+(?=\{)|%json\s++(?:true|false)\b",
    "SUBSTRING": r"%regex\s*+(?=\{)",
    "OPTIONS": r"%llguidance\s*+(?=\{)",
    "NESTED": r"%lark\s*+\{",
    "PARAMETRIC": r"::(?!=)|%if\b",
    "MARK": r"%(?:ignore|import|declare|override|extend)\b|->|\.\.|[.,:|&~!=()\[\]{}]",
    "DIRECTIVE": r"%\w++",
}
_SYNTAX = """
    ?start: definition
        | "%override" definition -> override
        | "%extend" definition -> extend
        | "%ignore" expansions -> ignore
        | "%declare" _name+ -> declare
        | "%import" path -> import
        | "%import" path "->" _name -> import
        | "%import" path "(" names ")" -> import
        | OPTIONS -> options
    path: _name ("." _name)* | "." _name ("." _name)* -> relative_path
    names: _name ("," _name)*
    _name: RULE | TERMINAL

    definition: modifiers _name parameters priority attributes ":" expansions
    !modifiers: (OPERATOR | "!")*
    parameters: ("{" RULE ("," RULE)* "}")?
    priority: ("." NUMBER)?
    attributes: ("[" attribute ("," attribute)* "]")?
    attribute: RULE ("=" (value | NUMBER))?

    expansions: alias ("|" alias)*
    ?alias: conjunction ("->" RULE)?
    ?conjunction: expansion ("&" expansion)*
    expansion: repetition*
    ?repetition: atom OPERATOR?
    ?atom: "(" expansions ")" | "[" expansions "]" -> maybe | "~" atom -> complement | value
    ?value: nonterminal
        | TERMINAL -> terminal
        | (STRING | REGEXP) -> literal
        | STRING ".." STRING -> range
        | nonterminal "{" value ("," value)* "}" -> template_usage
        | SUBSTRING -> substring
        | (SCHEMA | NESTED) -> embedded
        | TOKEN -> token_reference
    nonterminal: RULE | REFERENCE
"""
_JSON_PIECE = re.compile(r'"(?:\\.|[^"\\\n])*+"?|[{}]')
_NEW_STATEMENT = re.compile(
    r"%(?!json|regex|lark)|[?!]*+[\w-]++(?:\{[\w ,]*+\})?(?:\.-?\d++)?(?:\[[^\n]*?\])?[ \t]*+:"
)
_DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}
# Each nested grammar is compiled by a call within a call, and so counts as this many levels.
_LEVELS_A_GRAMMAR = 20
_LLGUIDANCE_ONLY = ("SCHEMA", "SUBSTRING", "OPTIONS", "NESTED", "TOKEN", "REFERENCE")


class _LarkNotation(Notation):
    """Lark's tokens, grouped into statements."""

    space = r"[^\S\n]+|\\[ \t]*\n"

    def statements(self, source: Source) -> Iterator[list[Token]]:
        """A line also goes on while a bracket is open, unless the next is plainly a statement."""
        statement: list[Token] = []
        depth, is_new_line = 0, False
        for token in self._with_nested_whole(source):
            if token.type in ("NEWLINE", "COMMENT"):
                is_new_line = True
                continue
            may_end = is_new_line and statement and token != "|"
            if may_end and (depth <= 0 or _NEW_STATEMENT.match(source.text, start_of(token))):
                yield statement
                statement, depth = [], 0
            statement.append(token)
            depth, is_new_line = depth + _DEPTHS.get(token, 0), False
        if statement:
            yield statement

    def _with_nested_whole(self, source: Source) -> Iterator[Token]:
        """`%lark { ... }` becomes one token."""
        opened: list[Token] = []
        for token in self.scan(source.text):
            if token.type == "NESTED" or (opened and token == "{"):
                opened.append(token)
                if len(opened) * _LEVELS_A_GRAMMAR > limits.NESTING:
                    raise too_deep(source, start_of(token))
            elif not opened:
                yield token
            elif token == "}":
                start = start_of(opened.pop())
                if not opened:
                    yield Token("NESTED", source.text[start : end_of(token)], start)
        if opened:
            yield opened[0].update("UNCLOSED")

    def _extent(self, found: re.Match[str]) -> tuple[str, int]:
        kind, end = super()._extent(found)
        text = found.string
        if kind == "REGEXP" and "\n" in found[0] and _swallows_a_statement(found[0]):
            return "UNCLOSED", text.index("\n", found.start())
        if kind not in ("SCHEMA", "SUBSTRING", "OPTIONS", "DIRECTIVE"):
            return kind, end
        if not re.compile(r"[ \t]*\{").match(text, end):
            return kind, end
        depth = 0
        for piece in _JSON_PIECE.finditer(text, end):
            depth += (piece[0] == "{") - (piece[0] == "}")
            if not depth:
                return kind, piece.end()
        return "UNCLOSED", len(text)

    def _unexpected(self, token: Token, source: Source) -> GrammarError:
        offset = start_of(token)
        match token.type:
            case "PARAMETRIC":
                return source.error("parametric rules are not supported", offset, UnsupportedError)
            case "DIRECTIVE":
                word = re.split(r"[\s{]", token)[0][:40]
                if word in ("%json", "%regex", "%lark", "%llguidance"):
                    return source.error(f"{word} reads {word} {{ ... }}", offset)
                return source.error(f"{word} is not supported", offset, UnsupportedError)
            case "MISNAMED":
                message = f"'{token[:40]}' is no name: a rule's is all in a-z, a terminal's in A-Z"
                return source.error(message, offset)
        return super()._unexpected(token, source)


def _swallows_a_statement(regex: str) -> bool:
    """Only a verbose regex is meant to span lines. Others have lost their closing slash."""
    pattern, _, flags = regex.rpartition("/")
    return "x" not in flags and any(map(_NEW_STATEMENT.match, pattern.split("\n")[1:]))


def begins_definition(text: str, offset: int) -> bool:
    return bool(_NEW_STATEMENT.match(text, offset))


def is_llguidance(statement: list[Token]) -> bool:
    """Whether it holds something that llguidance reads and Lark does not."""
    head = statement[: statement.index(Token("MARK", ":"))] if ":" in statement else []
    return "[" in head or any(
        token.type in _LLGUIDANCE_ONLY
        or token in ("&", "~", '""')
        or (token.type == "OPERATOR" and token[0] == "{")
        or (token.type in ("RULE", "TERMINAL") and "-" in token)
        for token in statement
    )


LARK = _LarkNotation(_PATTERNS, _SYNTAX, example='name: "text" OTHER')

"""XGrammar's macros. An argument is a string, a tuple, or a `Ref` for a name or a number."""

import re
from typing import Any

from lark import Token

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax import tree
from gramdec.syntax.reading.notation import start_of
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr, Ref

_USAGE = {
    "Token": "Token(1, 2)",
    "ExcludeToken": "ExcludeToken(1, 2)",
    "Regex": 'Regex("[0-9]+")',
    "TagDispatch": 'TagDispatch(("<a>", rule), loop_after_dispatch=true, excludes=("</b>",))',
    "TokenTagDispatch": "TokenTagDispatch((7, rule), loop_after_dispatch=true, excludes=(8,))",
}
MACROS = frozenset([*_USAGE, "Substring"])


class _WrongArguments(Exception):
    pass


def expand_macro(name: Token, arguments: list[Any], source: Source) -> Expr:
    listed = [value for value in arguments if not isinstance(value, dict)]
    named = {k: v for pair in arguments if isinstance(pair, dict) for k, v in pair.items()}
    try:
        expr = _expand(name, listed, named)
    except _WrongArguments:
        raise source.error(f"{name} reads {_USAGE[name]}", start_of(name)) from None
    except GrammarError as error:
        raise source.error(error.message, start_of(name), type(error)) from None
    if named:
        message = f"{name}'s argument '{min(named)}' is not supported"
        raise source.error(message, start_of(name), UnsupportedError)
    return expr


def _expand(name: str, listed: list[Any], named: dict[str, Any]) -> Expr:
    """Takes the arguments that it knows out of `named`."""
    match name, listed:
        case "Token" | "ExcludeToken", [_, *_]:
            return _tokens(listed, negated=name == "ExcludeToken")
        case "Regex", [str(pattern)]:
            if _flag(named, "json_string", default=False):
                raise UnsupportedError("Regex's json_string=true is not supported")
            return _regex(pattern)
        case "TagDispatch" | "TokenTagDispatch", _:
            excludes = named.pop("excludes", ())
            # Older releases print these two, whose defaults change nothing.
            if not _flag(named, "stop_eos", default=True) or named.pop("stop_str", ()) != ():
                raise UnsupportedError(
                    "stop_eos=false and stop_str are not supported; use excludes"
                )
            if not (isinstance(excludes, tuple) and all(map(_is_dispatch, listed))):
                raise _WrongArguments
            dispatch = _on_text if name == "TagDispatch" else _on_tokens
            call, rest = dispatch(listed, list(excludes))
            if _flag(named, "loop_after_dispatch", default=True):
                return tree.concat([tree.repeat(call, 0, None), rest])
            return tree.choice([call, rest])
        case "Substring", _:
            raise UnsupportedError("the macro Substring is not supported")
    raise _WrongArguments


def _on_text(pairs: list[tuple[Any, Ref]], excludes: list[Any]) -> tuple[Expr, Expr]:
    """Free text, a tag and the tag's rule; and free text without any tag."""
    texts = [tag for tag, _ in pairs] + excludes
    if not all(isinstance(text, str) and text for text in texts):
        raise _WrongArguments
    markers = {text: tree.Literal(text.encode()) for text in texts}
    calls = []
    for tag, rule in pairs:
        others = [marker for text, marker in markers.items() if text != tag]
        calls.append(tree.concat([tree.until([markers[tag]], others), rule]))
    return tree.choice(calls), tree.until([tree.EMPTY], markers.values())


def _on_tokens(pairs: list[tuple[Any, Ref]], excludes: list[Any]) -> tuple[Expr, Expr]:
    free = tree.repeat(_tokens([tag for tag, _ in pairs] + excludes, negated=True), 0, None)
    calls = tree.choice(tree.concat([_tokens([tag]), rule]) for tag, rule in pairs)
    return tree.concat([free, calls]), free


def _tokens(numbers: list[Any], negated: bool = False) -> Expr:
    if not all(isinstance(n, Ref) and re.fullmatch("[0-9]{1,10}", n.name) for n in numbers):
        raise _WrongArguments
    return tree.Token(ids=tuple((int(n.name), int(n.name)) for n in numbers), negated=negated)


def _regex(pattern: str) -> Expr:
    """XGrammar's classes are ASCII, and its dot matches a line break."""
    bare = re.sub(r"\A\^|(?<!\\)\$\Z", "", pattern)
    expr = read_regex(Source(bare), re.ASCII | re.DOTALL)
    if any(isinstance(node, tree.Assertion) for node in tree.walk(expr)):
        raise UnsupportedError("a lookaround or an anchor inside Regex is not supported")
    return expr


def _is_dispatch(pair: Any) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], Ref)


def _flag(named: dict[str, Any], name: str, default: bool) -> bool:
    match named.pop(name, None):
        case None:
            return default
        case Ref("true" | "false" as word):
            return word == "true"
    raise _WrongArguments

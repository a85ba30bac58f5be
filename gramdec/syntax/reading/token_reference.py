"""References to the model's tokens, which GBNF and llguidance's Lark spell alike."""

import re

from lark import Token

from gramdec.syntax import tree
from gramdec.syntax.reading.elements import utf8
from gramdec.syntax.reading.notation import start_of
from gramdec.syntax.source import Source

TOKEN_REFERENCE = r"<\[[-^*,0-9 ]*+\]>|<[^<>\s]++>"
_IDS = re.compile(r" *([0-9]{1,10}) *(?:- *([0-9]{1,10}) *)?")


def read_token_reference(token: Token, source: Source) -> tree.Token:
    """`<name>`, `<[7]>`, `<[1-5,9]>`, `<[^7]>` or `<[*]>`. A `!` before it negates it."""
    spelling = token.removeprefix("!")
    negated = token.startswith("!")
    if utf8(spelling) is None:
        raise source.error("a token's name is not text", start_of(token))
    if not (spelling.startswith("<[") and spelling.endswith("]>")):
        return tree.Token(names=(str(spelling),), negated=negated)
    listed = spelling[2:-2].strip()
    if listed == "*" and not negated:
        return tree.Token(negated=True)
    ids = []
    for item in listed.removeprefix("^").split(","):
        found = _IDS.fullmatch(item)
        if not found or int(found[1]) > int(found[2] or found[1]):
            message = f"{token[:40]} lists no token ids; write <[7]>, <[1-5,9]>, <[^7]> or <[*]>"
            raise source.error(message, start_of(token))
        ids.append((int(found[1]), int(found[2] or found[1])))
    return tree.Token(ids=tuple(ids), negated=negated != listed.startswith("^"))

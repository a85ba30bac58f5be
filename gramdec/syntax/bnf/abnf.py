"""ABNF (RFC 5234 and 7405). A value is a code point, and names and plain strings ignore case."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lark import Token

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax import charset, tree
from gramdec.syntax.bnf.reader import Reader
from gramdec.syntax.reading.elements import counts, literal, utf8
from gramdec.syntax.reading.notation import Notation, start_of
from gramdec.syntax.tree import Definition, Expr, Ref

_BASES = {"b": 2, "d": 10, "x": 16}


def _one_of(*ranges: str) -> Expr:
    return tree.chars(charset.charset((ord(ends[0]), ord(ends[-1])) for ends in ranges))


_WSP, _CRLF = _one_of(" ", "\t"), literal(b"\r\n")
CORE_RULES = {
    "ALPHA": _one_of("AZ", "az"),
    "BIT": _one_of("01"),
    "CHAR": _one_of("\x01\x7f"),
    "CR": _one_of("\r"),
    "CRLF": _CRLF,
    "CTL": _one_of("\x00\x1f", "\x7f"),
    "DIGIT": _one_of("09"),
    "DQUOTE": _one_of('"'),
    "HEXDIG": _one_of("09", "AF", "af"),
    "HTAB": _one_of("\t"),
    "LF": _one_of("\n"),
    "LWSP": tree.repeat(tree.concat([tree.repeat(_CRLF, 0, 1), _WSP]), 0, None),
    "OCTET": _one_of("\x00\xff"),
    "SP": _one_of(" "),
    "VCHAR": _one_of("!~"),
    "WSP": _WSP,
}


class AbnfReader(Reader):
    title = "ABNF"
    notation = Notation(
        {
            "COMMENT": r";[^\n]*",
            "NAME": r"[A-Za-z][A-Za-z0-9_-]*+",
            "DEFINE": "=/?",
            "STRING": r'(?:%[sSiI])?"[^"\n]*+"',
            "VALUE": r"%[bBdDxX][0-9A-Za-z.-]*+",
            "PROSE": r"<[^>\n]*+>",
            "UNCLOSED": r'["<][^\n]*',
            # With a space after it, it is some other dialect's postfix operator.
            "REPEAT": r"(?:[0-9]*+[*#][0-9]*+|[0-9]++)(?!\s)",
            "NUMBER": r"[0-9]++",
            "MARK": r"[/()\[\]]",
        },
        """
        start: HEAD DEFINE choice
        choice: concat ("/" concat)*
        concat: term+
        ?term: atom | REPEAT atom -> repetition
        ?atom: NAME -> reference
            | PROSE -> reference
            | STRING -> literal
            | VALUE -> value
            | "(" choice ")"
            | "[" choice "]" -> option
        """,
        example='name = 1*DIGIT / "text" other',
    )

    def _statements(self, names: list[str]) -> Iterable[list[Token]]:
        """A name is spelled throughout as by the caller, else as where it is first defined."""
        statements = list(super()._statements(names))
        heads = [str(first) for first, *_ in statements if first.type == "HEAD"]
        spellings = {name.lower(): name for name in reversed([*names, *heads])}
        for statement in statements:
            yield [
                token.update(value=spellings.setdefault(token.lower(), str(token)))
                if token.type in ("HEAD", "NAME")
                else token
                for token in statement
            ]

    def _define(self, head: Token, operator: Token, definition: Definition) -> None:
        if operator == "=":
            return super()._define(head, operator, definition)
        old = self.rules.get(head)
        if old is None and head.upper() in CORE_RULES:
            old = replace(definition, body=CORE_RULES[head.upper()])
        if old is None:
            raise self.source.error(
                f"=/ adds to '{head}', which is not yet defined", start_of(head)
            )
        options = [old.body, definition.body]
        flat = (p for o in options for p in (o.parts if isinstance(o, tree.Choice) else [o]))
        return self._keep(head, replace(old, body=tree.choice(flat)))

    def _supply_built_in_rules(self, known: set[str]) -> None:
        """In place, so that only the user's own rules have names."""

        def supply(leaf: Expr) -> Expr:
            if isinstance(leaf, Ref) and leaf.name not in known:
                return CORE_RULES.get(leaf.name.upper(), leaf)
            return leaf

        for name, rule in self.rules.items():
            self.rules[name] = replace(rule, body=tree.map_leaves(rule.body, supply))

    def _undefined(self, ref: Ref) -> GrammarError:
        """Prose is read as a reference, as it does no harm where it is repeated 0 times."""
        if not ref.name.startswith("<"):
            return super()._undefined(ref)
        message = f"the prose {ref.name[:40]} cannot be enforced; write its rule out"
        return self.source.error(message, ref.offset, UnsupportedError)

    def repetition(self, parts: list[Any]) -> Expr:
        operator, body = parts
        if "#" in operator:
            message = 'HTTP\'s list operator # is not supported; write item *("," item)'
            raise self.source.error(message, start_of(operator), UnsupportedError)
        bounds = operator.split("*")
        return tree.repeat(body, *counts(bounds[0], bounds[-1], operator, self.source))

    def literal(self, parts: list[Token]) -> Expr:
        (token,) = parts
        prefix, text, _ = token.split('"')
        if utf8(text) is None:
            raise self.source.error("this string is not text", start_of(token))
        if prefix.lower() == "%s":
            return literal(text.encode())
        return tree.concat(
            _one_of(letter.lower(), letter.upper()) if letter else literal(other.encode())
            for letter, other in re.findall("([A-Za-z])|([^A-Za-z]+)", text)
        )

    def value(self, parts: list[Token]) -> Expr:
        (token,) = parts
        is_range = token.count("-") == 1
        try:
            digits = token[2:].split("-" if is_range else ".")
            codes = [int(number, _BASES[token[1].lower()]) for number in digits]
            if max(codes) > charset.LAST or min(codes) < 0 or (is_range and codes[0] > codes[1]):
                raise ValueError
            if not is_range:
                return literal("".join(map(chr, codes)).encode())
        except ValueError:
            message = f"{token[:40]} is no character, range or series, as in %x41-5A or %d13.10"
            raise self.source.error(message, start_of(token)) from None
        if codes == [0x80, 0xBF]:
            message = "values are characters, not bytes of UTF-8; for any beyond ASCII, write"
            self.warn(f"{message} %x80-10FFFF", start_of(token))
        return tree.chars(charset.charset([(codes[0], codes[1])]))

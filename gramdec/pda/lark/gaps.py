"""Puts room for ignored text before each terminal.

With indentation, line breaks are ignored inside brackets, so rules used there get a second copy.
"""

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.pda.compose.lowering import Lowering
from gramdec.pda.lark.lexicon import Lexicon
from gramdec.syntax import tree
from gramdec.syntax.lark import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.tree import Choice, Concat, Embed, Expr, Ref, Repeat, Substring, Token, Until

_IN_BRACKETS = "()"
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def with_gaps(grammar: LarkGrammar, lexicon: Lexicon, lowering: Lowering) -> dict[str, Expr]:
    """Bodies that refer only to rules and, outside brackets, to NEWLINE, INDENT and DEDENT."""
    return _Spacer(grammar, lexicon, lowering).bodies


def plain_name(name: str) -> str:
    """The grammar's rule that one of these bodies was made from."""
    return name.removesuffix(_IN_BRACKETS)


class _Spacer:
    """Rewrites the rules that the start reaches, with a gap before each terminal."""

    def __init__(self, grammar: LarkGrammar, lexicon: Lexicon, lowering: Lowering) -> None:
        self._grammar, self._lexicon, self._lowering = grammar, lexicon, lowering
        self._brackets = {
            key: _BRACKETS[terminal.text]
            for key, terminal in grammar.terminals.items()
            if terminal.text in _BRACKETS and lexicon.indentation
        }
        self.bodies: dict[str, Expr] = {}
        self._todo = [grammar.start]
        for name in self._todo:
            if name not in self.bodies:
                self._rule = plain_name(name)
                self._floor = int(name != self._rule)
                self.bodies[name], depth = self._space(grammar.rules[self._rule], self._floor)
                if depth != self._floor:
                    raise self._unbalanced()

    def _space(self, expr: Expr, depth: int) -> tuple[Expr, int]:
        """The tree with its gaps, and the number of open brackets after it."""
        match expr:
            case Ref(name):
                return self._reference(name, depth)
            case Concat(parts):
                spaced = []
                for part in parts:
                    part, depth = self._space(part, depth)
                    spaced.append(part)
                return tree.concat(spaced), depth
            case Embed() | Token() | Until() | Substring():
                separates = (
                    self._lexicon.ignores_whitespace and not self._grammar.file.is_llguidance
                )
                call = self._lowering.as_terminal(expr, separates_words=separates)
                return tree.concat([self._gap(depth), call]), depth
            case Choice(parts) if parts:
                options, depths = zip(*[self._space(part, depth) for part in parts], strict=True)
                if len(set(depths)) > 1:
                    raise self._unbalanced()
                return tree.choice(options), depths[0]
            case Repeat(body, low, high):
                body, after = self._space(body, depth)
                if after != depth:
                    raise self._unbalanced()
                return tree.repeat(body, low, high), depth
        return expr, depth

    def _reference(self, name: str, depth: int) -> tuple[Expr, int]:
        if name in (NEWLINE, INDENT, DEDENT):
            return tree.NOTHING if depth else Ref(name), depth
        if name in self._grammar.rules:
            self._todo.append(name + _IN_BRACKETS if depth else name)
            return Ref(self._todo[-1]), depth
        after = depth + self._brackets.get(name, 0)
        if after < self._floor:
            raise self._unbalanced()
        return tree.concat([self._gap(depth), self._lexicon.calls[name]]), after

    def _gap(self, depth: int) -> Expr:
        return self._lexicon.gap_in_brackets if depth else self._lexicon.gap

    def _unbalanced(self) -> GrammarError:
        message = "with indentation, a bracket that its own rule does not pair cannot be enforced"
        return self._grammar.error(message, self._rule, UnsupportedError)

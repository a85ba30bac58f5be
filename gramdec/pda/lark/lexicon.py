"""A Lark grammar's terminals and ignored text, as trees of calls to lexemes.

A mark is a rule that reads nothing. Lexemes see that it was called, and so learn where they stand.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.pda.cache import Cache
from gramdec.pda.expression import ExpressionRule
from gramdec.pda.lark.alphabet import Alphabet, Symbols, split
from gramdec.pda.lark.characters import GuardRule
from gramdec.pda.lark.dfa import Dfa, Dfas
from gramdec.pda.lark.lexeme import Lexeme, Pattern, Role
from gramdec.pda.lark.threads import charsets, first_matches, whole_matches
from gramdec.pda.nfa import Call
from gramdec.pda.rule import Rule
from gramdec.syntax import charset, tree
from gramdec.syntax.lark import NEWLINE, LarkGrammar
from gramdec.syntax.lark_terminals import Terminal
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr

# Ways to narrow a terminal.
_NOT_EMPTY = r".+"
_BLANK = r"\s+"
_NOT_BLANK = r".*\S.*"
_WHOLE_LINES = r".*\n"
_NOT_INDENTED = r".+(?<![ \t])|(?!.*\n[ \t]+\Z).+"


@cache
def _regex(pattern: str) -> Expr:
    return read_regex(Source(f"(?s){pattern}"))


class Lexicon:
    def __init__(self, grammar: LarkGrammar, cache: Cache) -> None:
        regexes = {t: t.regex() for t in [*grammar.terminals.values(), *grammar.ignored]}
        helpers = map(_regex, [r"\w \t", _BLANK, _NOT_BLANK, _NOT_INDENTED])
        alphabet = Alphabet(s for expr in [*regexes.values(), *helpers] for s in charsets(expr))
        self.dfas = Dfas(alphabet)
        self.guards = GuardRule(self.dfas)
        self.word = alphabet.symbols[charset.matching(r"\w", False)]
        self.whitespace = alphabet.symbols[charset.matching(r"\s", False)]
        self.lexemes: list[Lexeme] = []
        # Marks: no more indentation may follow; the text may end.
        self.margin, self.text_end = ExpressionRule(cache, None), ExpressionRule(cache, None)
        self._cache = cache

        # A context is a set of characters that no terminal's lookbehind tells apart.
        matches = {terminal: self._matches(terminal, expr) for terminal, expr in regexes.items()}
        sets = [2 * alphabet.all + 1, *(s for options in matches.values() for s, _ in options)]
        self._contexts = [symbols for symbols, _ in split((s, None) for s in sets)]
        self.context_marks = [ExpressionRule(cache, None) for _ in self._contexts[1:]]
        self._patterns = {
            terminal: tuple(dfa for c in self._contexts for s, dfa in options if s & c)
            for terminal, options in matches.items()
        }
        self.ignores_whitespace = any(self._blank_part(t).edges for t in grammar.ignored)
        newline = grammar.terminals.get(NEWLINE)
        self.is_contextual = bool(self.ignores_whitespace or newline or self.context_marks)

        self.indentation = self._indentation(newline) if newline else 0
        self.calls = {
            key: self._newline(terminal) if terminal is newline else self._terminal(terminal)
            for key, terminal in grammar.terminals.items()
        }
        self.gap = self.gap_in_brackets = self._gap(grammar.ignored)
        self.text_start = self.after(alphabet.all + 1)
        if newline:
            self.gap_in_brackets = self._gap([*grammar.ignored, newline])
            opening = tree.repeat(self._blank_first_line(newline), 0, 1)
            self.text_start = tree.concat([self.text_start, opening, Call(self.margin)])
        self.contenders = [lexeme for lexeme in self.lexemes if lexeme.contends]
        comments = [lexeme for lexeme in self.lexemes if lexeme.role is Role.IGNORED]
        for lexeme in self.lexemes:
            # A terminal that is also a comment could be taken for one, so samples avoid both.
            lexeme.ignored = lexeme in comments or any(c.swallows(lexeme) for c in comments)

    def context(self, expected: Collection[Rule[Any]]) -> int:
        return next((n for n, mark in enumerate(self.context_marks, 1) if mark in expected), 0)

    def after(self, symbols: Symbols) -> Expr:
        """Tells the next terminal that one of these characters stands before it."""
        context = next(n for n, members in enumerate(self._contexts) if members & symbols)
        return Call(self.context_marks[context - 1]) if context else tree.EMPTY

    def last_indent(self, newline: Terminal, blank: str) -> Expr:
        """One space or tab that no more indentation follows."""
        dfas, symbol = self.dfas, self.symbol(blank)
        follow = dfas.starting_with(dfas.anything, ~self.indentation)
        one = dfas.build(0, lambda n: [] if n else [(symbol, 1)], lambda n: follow if n else None)
        return self._whitespace(newline, Role.INDENTATION, one)

    def symbol(self, character: str) -> Symbols:
        return self.dfas.alphabet.symbols[charset.of(character)]

    def _matches(self, terminal: Terminal, expr: Expr) -> list[tuple[Symbols, Dfa]]:
        try:
            return first_matches(self.dfas, expr)
        except GrammarError as error:
            raise terminal.error(error.message, type(error)) from None

    def _narrowed(self, terminal: Terminal, regex: str) -> Pattern:
        language = whole_matches(self.dfas, _regex(regex))
        return tuple(self.dfas.restrict(dfa, language) for dfa in self._patterns[terminal])

    def _terminal(self, terminal: Terminal) -> Expr:
        pattern = self._patterns[terminal]
        empty = {dfa.follow for dfa in pattern}
        if empty != {None}:
            if empty != {self.dfas.anything}:
                message = "a lookaround that reads no text cannot be enforced"
                raise terminal.error(message, UnsupportedError)
            pattern = self._narrowed(terminal, _NOT_EMPTY)
        call = self._call(
            terminal, Role.PLAIN, pattern, pattern if self.ignores_whitespace else None
        )
        return call if empty == {None} else tree.repeat(call, 0, 1)

    def _newline(self, terminal: Terminal) -> Expr:
        """Up to its last line break. The indentation after that is read by the block."""
        lines, longest = (self._narrowed(terminal, r) for r in (_WHOLE_LINES, _NOT_INDENTED))
        return tree.concat([self._call(terminal, Role.NEWLINE, lines, longest), Call(self.margin)])

    def _indentation(self, newline: Terminal) -> Symbols:
        found = sum(
            self.symbol(blank)
            for blank in " \t"
            if any(dfa.edges for dfa in self._narrowed(newline, f".*\n{blank}"))
        )
        if not (found and any(dfa.edges for dfa in self._narrowed(newline, _WHOLE_LINES))):
            message = r"it must match a line break and any indentation after it: /(\r?\n[\t ]*)+/"
            raise newline.error(message, UnsupportedError)
        return found

    def _blank_first_line(self, newline: Terminal) -> Expr:
        """The first line cannot be indented, unless it is blank or a comment."""
        dfas = self.dfas
        start = self._patterns[newline][0]
        follow = dfas.build(
            start,
            lambda state: (dfas.anything if state.follow else state).edges,
            lambda state: dfas.accepting(state.follow),
        )
        blanks = dfas.build(
            False, lambda _: [(self.indentation, True)], lambda n: follow if n else None
        )
        return self._whitespace(newline, Role.INDENTATION, blanks)

    def _whitespace(self, terminal: Terminal, role: Role, dfa: Dfa, greedy: bool = False) -> Expr:
        pattern = (dfa,) * len(self._contexts)
        return self._call(terminal, role, pattern, pattern if greedy else None)

    def _blank_part(self, terminal: Terminal) -> Dfa:
        return self._narrowed(terminal, _BLANK)[0]

    def _gap(self, ignored: list[Terminal]) -> Expr:
        """Any ignored text. Whitespace is read in whole runs, so that its length can be bounded."""
        plain = {t: self._blank_part(t) for t in ignored if not self._looks_around(t)}
        pieces = {terminal: dfa for terminal, dfa in plain.items() if dfa.edges}
        blank: Expr = tree.EMPTY
        if pieces:
            run = self.dfas.repeated(pieces.values())
            greedy = run in pieces.values()
            blank = tree.repeat(self._whitespace(next(iter(pieces)), Role.BLANK, run, greedy), 0, 1)
        others = []
        for terminal in ignored:
            reads = self._narrowed(terminal, _NOT_BLANK if terminal in plain else _NOT_EMPTY)
            longest = reads if self.ignores_whitespace else None
            others.append(self._call(terminal, Role.IGNORED, reads, longest))
        body = tree.concat([blank, tree.repeat(tree.concat([tree.choice(others), blank]), 0, None)])
        return body if body is tree.EMPTY else Call(ExpressionRule(self._cache, None, body))

    def _looks_around(self, terminal: Terminal) -> bool:
        first, *others = self._narrowed(terminal, _BLANK)
        follows = {state.follow for state in first.states()} - {None, self.dfas.anything}
        return bool(follows) or any(dfa is not first for dfa in others)

    def _call(
        self, terminal: Terminal, role: Role, pattern: Pattern, longest: Pattern | None
    ) -> Expr:
        """A lexeme for each context that the terminal can leave behind."""
        options = []
        for context in self._contexts:
            reads = tuple(self._ending_in(dfa, context) for dfa in pattern)
            if any(dfa.edges for dfa in reads):
                self.lexemes.append(Lexeme(self, terminal, role, reads, longest))
                options.append(tree.concat([Call(self.lexemes[-1]), self.after(context)]))
        return tree.choice(options)

    def _ending_in(self, dfa: Dfa, context: Symbols) -> Dfa:
        everything = self.dfas.alphabet.all
        if context & everything == everything:
            return dfa
        steps = [(s, s & context != 0) for s in (everything & context, everything & ~context) if s]
        return self.dfas.restrict(dfa, self.dfas.build(False, lambda _: steps, self.dfas.accepting))

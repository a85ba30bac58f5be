"""A Lark grammar's terminals and ignored text, as trees of calls to lexemes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from gramdec.cache import Cache
from gramdec.errors import GrammarError, UnsupportedError
from gramdec.pda.lark.lexeme import MOST_EXAMINED, ByContext, Lexeme, Lexing, Role
from gramdec.pda.trees.expression import ExpressionRule
from gramdec.pda.trees.nfa import Call
from gramdec.regular import languages, lengths
from gramdec.regular.alphabet import ANY_CHARACTER, NO_CHARACTER, CharClass, merged, split
from gramdec.regular.languages import ALL, NONE, Language
from gramdec.regular.matches import FirstMatches, first_matches, repeated, whole_matches
from gramdec.regular.minimal import minimal
from gramdec.syntax import charset, tree
from gramdec.syntax.lark import NEWLINE, LarkGrammar, Terminal
from gramdec.syntax.regex import read_regex
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Assertion, Expr

# Ways to narrow a terminal.
_NOT_EMPTY = r".+"
_BLANK = r"\s+"
_NOT_BLANK = r"\s*\S.*"
_WHOLE_LINES = r".*\n"
_NOT_INDENTED = r".*[^ \t]|(?!.*\n[ \t]+\Z).+"

_ANYTHING = tree.repeat(tree.Chars(charset.ANY), 0, None)


class Lexicon:
    """`calls` has a tree for each terminal, and `gap` one for the ignored text before it."""

    def __init__(self, grammar: LarkGrammar, cache: Cache) -> None:
        self._cache = cache
        matches = {t: _first_matches(t) for t in [*grammar.terminals.values(), *grammar.ignored]}
        contexts = _contexts(list(matches.values()))
        self._contexts = list(contexts.values())
        self._patterns = dict(zip(matches, zip(*contexts, strict=True), strict=True))

        newline = grammar.terminals.get(NEWLINE)
        self.ignores_whitespace = any(self._blank_part(t) is not NONE for t in grammar.ignored)
        self.indentation = self._indentation(newline) if newline else NO_CHARACTER
        self.no_indent, self.text_end = ExpressionRule(cache, None), ExpressionRule(cache, None)
        self._lexing = Lexing(
            self.no_indent,
            self.text_end,
            [ExpressionRule(cache, None) for _ in self._contexts[1:]],
            self.ignores_whitespace,
            self.indentation,
            None
            if grammar.ignores_at_edges[0] or not grammar.ignored
            else ExpressionRule(cache, None),
            any(terminal.is_lazy for terminal in grammar.terminals.values()),
        )
        self.calls = {
            key: self._newline(terminal) if terminal is newline else self._terminal(terminal)
            for key, terminal in grammar.terminals.items()
        }
        self.gap = self.gap_in_brackets = self._gap(grammar.ignored)
        self.text_start: Expr = Call(self._lexing.no_gap) if self._lexing.no_gap else tree.EMPTY
        if newline:
            self.gap_in_brackets = self._gap([*grammar.ignored, newline])
            opening = tree.repeat(self._blank_first_line(newline), 0, 1)
            self.text_start = tree.concat([opening, Call(self.no_indent)])
        lexemes = self._lexing.lexemes
        comments = [lexeme for lexeme in lexemes if lexeme.role is Role.IGNORED]
        for lexeme in lexemes:
            # A terminal that is also a comment could be taken for one, so samples avoid both.
            lexeme.ignored = lexeme in comments or any(c.includes(lexeme) for c in comments)
        # Whether any terminal's return can carry a guard.
        self.has_guards = bool(newline or self._lexing.has_lazy) or any(
            lexeme.longest or not all(one.is_exact for one in lexeme.reads) for lexeme in lexemes
        )

    def after(self, chars: CharClass) -> Expr:
        """Tells the next terminal that one of these characters stands before it."""
        context = next(n for n, members in enumerate(self._contexts) if members & chars)
        return Call(self._lexing.context_marks[context - 1]) if context else tree.EMPTY

    def last_indent(self, newline: Terminal, blank: str) -> Expr:
        """One space or tab that no more indentation follows."""
        more = Assertion("(?!", tree.chars(self.indentation.ranges))
        last = first_matches(tree.concat([tree.Literal(blank.encode()), more])).at_start
        return self._whitespace(newline, Role.INDENTATION, last)

    def _narrowed(self, terminal: Terminal, regex: str) -> ByContext:
        language = _regex(regex)
        with _errors_at(terminal):
            return tuple(_common(one, language) for one in self._patterns[terminal])

    def _terminal(self, terminal: Terminal) -> Expr:
        pattern = self._patterns[terminal]
        empty = {minimal(one.follow) for one in pattern}
        if empty != {NONE}:
            if empty != {ALL}:
                message = "a lookaround that reads no text cannot be enforced"
                raise terminal.error(message, UnsupportedError)
            pattern = self._narrowed(terminal, _NOT_EMPTY)
        call = self._call(
            terminal, Role.PLAIN, pattern, pattern if self.ignores_whitespace else None
        )
        return call if empty == {NONE} else tree.repeat(call, 0, 1)

    def _newline(self, terminal: Terminal) -> Expr:
        """Up to its last line break. The indentation after that is read by the block."""
        lines, longest = (self._narrowed(terminal, r) for r in (_WHOLE_LINES, _NOT_INDENTED))
        return tree.concat(
            [self._call(terminal, Role.NEWLINE, lines, longest), Call(self.no_indent)]
        )

    def _indentation(self, newline: Terminal) -> CharClass:
        blanks = [blank for blank in " \t" if _has_text(self._narrowed(newline, f".*\n{blank}"))]
        if not (blanks and _has_text(self._narrowed(newline, _WHOLE_LINES))):
            message = r"it must match a line break and any indentation after it: /(\r?\n[\t ]*)+/"
            raise newline.error(message, UnsupportedError)
        return CharClass.of(blanks)

    def _blank_first_line(self, newline: Terminal) -> Expr:
        """The first line cannot be indented, unless it is blank or a comment."""
        blanks = tree.repeat(tree.chars(self.indentation.ranges), 1, None)
        line = tree.concat([blanks, Assertion("(?=", newline.regex())])
        return self._whitespace(newline, Role.INDENTATION, first_matches(line).at_start)

    def _whitespace(
        self, terminal: Terminal, role: Role, language: Language, greedy: bool = False
    ) -> Expr:
        pattern = (language,) * len(self._contexts)
        return self._call(terminal, role, pattern, pattern if greedy else None)

    def _blank_part(self, terminal: Terminal) -> Language:
        return self._narrowed(terminal, _BLANK)[0]

    def _gap(self, ignored: list[Terminal]) -> Expr:
        """Any ignored text. Whitespace is read in whole runs, so that its length can be bounded."""
        plain = {t: self._blank_part(t) for t in ignored if not self._looks_around(t)}
        pieces = {terminal: minimal(one) for terminal, one in plain.items() if one is not NONE}
        blank: Expr = tree.EMPTY
        if pieces:
            run = minimal(repeated(pieces.values()))
            greedy = any(lengths.are_equal(run, piece) for piece in pieces.values())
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
        states = languages.reachable(first, MOST_EXAMINED)
        return (
            len(states) > MOST_EXAMINED
            or any(state.follow not in (ALL, NONE) for state in states)
            or not all(lengths.are_equal(first, other) for other in others)
        )

    def _call(
        self, terminal: Terminal, role: Role, pattern: ByContext, longest: ByContext | None
    ) -> Expr:
        """A lexeme for each context that the terminal can leave behind."""
        options = []
        for context in filter(None, self._contexts):
            with _errors_at(terminal):
                reads = tuple(_common(one, _ending_in(context)) for one in pattern)
            if _has_text(reads):
                lexeme = Lexeme(self._lexing, terminal, role, reads, longest)
                self._lexing.lexemes.append(lexeme)
                options.append(tree.concat([Call(lexeme), self.after(context)]))
        return tree.choice(options)


@contextmanager
def _errors_at(terminal: Terminal) -> Iterator[None]:
    try:
        yield
    except GrammarError as error:
        raise terminal.error(error.message, type(error)) from None


def _first_matches(terminal: Terminal) -> FirstMatches:
    expr = terminal.regex()
    with _errors_at(terminal):
        return first_matches(expr)


def _contexts(matches: list[FirstMatches]) -> dict[tuple[Language, ...], CharClass]:
    """The sets of characters that no lookbehind tells apart, by every terminal's language there.

    The first is that of the text's start, and may have no character.
    """
    labels = defaultdict(list)
    for index, match in enumerate(matches):
        for language, chars in match.after.items():
            labels[chars].append((index, language))
    after = [(chars, tuple(one for _, one in sorted(found))) for chars, found in split(labels)]
    return merged([(NO_CHARACTER, tuple(match.at_start for match in matches)), *after])


@cache
def _regex(pattern: str) -> Language:
    return whole_matches(read_regex(Source(f"(?s){pattern}")))


def _ending_in(chars: CharClass) -> Language:
    if chars == ANY_CHARACTER:
        return ALL
    return whole_matches(tree.concat([_ANYTHING, tree.chars(chars.ranges)]))


def _common(language: Language, narrowing: Language) -> Language:
    """NONE itself if they have no text in common."""
    both = languages.intersection([language, narrowing])
    return NONE if lengths.is_empty(both) else both


def _has_text(pattern: ByContext) -> bool:
    return any(one is not NONE for one in pattern)

"""A tool's arguments as a grammar, in the syntax that a model writes them in."""

from gramdec.chat.formats.marks import expression
from gramdec.chat.formats.shapes import CallFormat, Members
from gramdec.chat.reply.quoting import JSON_QUOTES, quoted, quotes_of
from gramdec.chat.tools import INPUT, Tool
from gramdec.grammar import Grammar, automaton_of
from gramdec.pda.automaton import Automaton, compile_tree
from gramdec.schema.compile import compile_schema
from gramdec.schema.notation import Arguments, Notation
from gramdec.schema.quotes.binding import with_source
from gramdec.syntax.tree import Embed, Expr, Literal, choice, concat


def spelled_arguments(tool: Tool, calls: CallFormat) -> Expr:
    """From after a call's head to the end of the call."""
    members = calls.members
    if members not in tool.spellings:
        tool.spellings[members] = _compile(tool, members)
    return concat([Embed(tool.spellings[members]), expression(calls.tail.rstrip())])


def _compile(tool: Tool, members: Members | None) -> Automaton:
    if tool.input_grammar:
        return compile_tree(_constrained_input(tool.input_grammar, members))
    if members is None:
        return automaton_of(tool.arguments)
    automaton = compile_schema(tool.schema, tool.options, _notation(members))
    return with_source(automaton, tool.source)


def _notation(members: Members) -> Notation:
    root = Arguments(
        empty=expression(members.empty),
        first_key=expression(members.first_key),
        next_key=expression(members.next_key),
        close=expression(members.close),
        key_closing=members.key_closing,
        strings=quotes_of(members.string),
        other=(members.other.opening, expression(members.other.closing)),
    )
    strings = quotes_of(members.inner_string)
    return Notation(strings=strings, bare_keys=members.has_bare_keys, root=root)


def _constrained_input(grammar: Grammar, members: Members | None) -> Expr:
    key = INPUT.encode()
    if members:
        before = concat([expression(members.first_key), Literal(key + members.key_closing)])
        strings, after = quotes_of(members.string), expression(members.close)
    else:
        before, strings, after = expression(b'{ "%s": ' % key), (JSON_QUOTES,), expression(b" }")
    value = choice(
        concat([Literal(quotes.opening), Embed(quoted(automaton_of(grammar), quotes))])
        for quotes in strings
    )
    return concat([before, value, after])

"""One grammar over a whole reply: its thought, its text or constrained answer, and its calls."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any

from gramdec.cache import SHARED
from gramdec.chat.formats import marks
from gramdec.chat.formats.marks import GAP, NAME, after_gap, expression
from gramdec.chat.formats.shapes import CallFormat
from gramdec.chat.reply.plan import Plan
from gramdec.chat.reply.spelling import spelled_arguments
from gramdec.chat.tools import Toolbox
from gramdec.grammar import automaton_of
from gramdec.pda.automaton import Automaton, compile_tree
from gramdec.pda.compose.labels import LABEL, shown
from gramdec.pda.compose.until import until_rule
from gramdec.pda.rule import Moves, Rule, State
from gramdec.pda.trees.expression import lexical_rule
from gramdec.pda.trees.nfa import Call
from gramdec.syntax import charset
from gramdec.syntax.tree import (
    EMPTY,
    NOTHING,
    Embed,
    Expr,
    Literal,
    Ref,
    Token,
    chars,
    choice,
    concat,
    repeat,
)


def entry(may_think: bool = True, may_call: bool = True) -> bytes:
    """The grammar's first byte, which stands for the prompt and can narrow what follows."""
    return bytes([may_think + 2 * may_call])


def reply_automaton(plan: Plan) -> Automaton:
    """It keeps what the constraint says of itself, such as its source and how to read a value."""
    builder = _Builder(plan)
    replies = [builder.reply(may_call=True)]
    if plan.has_two_kinds:
        replies.append(_Builder(replace(plan, toolbox=Toolbox()), plan).reply(may_call=False))
    whole = compile_tree(choice(replies), builder.rules)
    found = {label for mark in _marks(plan) for label in LABEL.findall(mark)}
    labels = {label: Token((shown(label),)) for label in found} | whole.parts.labels
    return replace(
        automaton_of(plan.constraint) if plan.constraint else whole,
        start=whole.start,
        cache=whole.cache,
        has_many_stacks=whole.has_many_stacks,
        has_guards=True,
        parts=replace(whole.parts, labels=labels),
    )


def _marks(plan: Plan) -> Iterator[bytes]:
    todo: list[Any] = [astuple(plan.format), astuple(plan.calls) if plan.calls else ()]
    for field in todo:
        if isinstance(field, tuple):
            todo += field
        elif isinstance(field, bytes):
            yield field


def _until(ends: Iterable[bytes], avoiding: Iterable[bytes] = ()) -> Rule[Any]:
    """Free text through the first of the `ends`. An empty one lets it stop anywhere."""
    ends = set(ends)
    return until_rule(map(marks.characters, ends), map(marks.characters, set(avoiding) - ends))


class _Builder:
    """Makes the rule trees for a plan's replies."""

    def __init__(self, plan: Plan, whole: Plan | None = None) -> None:
        """With a `whole`, only those of its replies that `plan` has too."""
        self._plan = plan
        self._whole = whole or plan
        self.rules: dict[str, Expr] = {}
        if calls := plan.usable_calls:
            for index, head in enumerate(calls.heads):
                self.rules[_call_rule(index)] = choice(
                    concat([self._named(head, tool.name), spelled_arguments(tool, calls)])
                    for tool in plan.toolbox.allowed
                )

    def reply(self, may_call: bool) -> Expr:
        plan, thought = self._plan, self._plan.format.thought
        entries = [Literal(entry(may_think, may_call)) for may_think in (True, False)]
        prompt = lexical_rule(choice(entries))
        if plan.thoughts == "none":
            return self._answer_after(prompt)
        closing = thought.closing.strip()
        triggers = plan.call_triggers if plan.calls_end_thoughts else []
        thinking = choice(
            [
                self._answer_after(_until([closing], triggers)),
                self._text_then_calls(b"", [closing]) if triggers else NOTHING,
            ]
        )
        if plan.thoughts == "open":
            return concat([entries[0], thinking])
        opened = concat([entries[0], after_gap(thought.opening.rstrip()), thinking])
        return choice([opened, self._answer_after(prompt, thought.opening.strip())])

    def _answer_after(self, before: Rule[Any], thought_opening: bytes = b"") -> Expr:
        """`before` reads the prompt, or a thought through its closing."""
        plan, text = self._plan, self._plan.format.text
        marked: list[Expr] = []
        if calls := plan.usable_calls:
            for lead in plan.leads:
                starts = enumerate(calls.starts(lead))
                marked += [concat([after_gap(s), self._calls(calls, i)]) for i, s in starts]
        if plan.preamble and plan.preamble.opening != text.opening:
            preamble = self._text_then_calls(plan.preamble.closing, [text.closing])
            marked.append(concat([after_gap(plan.preamble.opening), preamble]))
        if plan.toolbox.is_required:
            return concat([Call(before), choice(marked)])
        if text.opening:
            marked.append(concat([after_gap(text.opening), self._text()]))
            return concat([Call(before), choice(marked)])
        unlike = self._false_starts(thought_opening)
        leading = Call(_lead_in(before, unlike, self._whole.skips_gap) if unlike else before)
        return choice([concat([Call(before), choice(marked)]), concat([leading, self._text()])])

    def _false_starts(self, thought_opening: bytes) -> Rule[Any] | None:
        """What an answer without an opening must not begin with: the reader would not see it."""
        plan, calls = self._whole, self._whole.usable_calls
        starts: list[Expr] = []
        if plan.constraint and thought_opening:
            starts.append(expression(thought_opening))
        if calls and not calls.opens_with_token and plan.constraint:
            starts += [
                expression((lead + calls.opening + head).strip(), tool.name.encode())
                for lead in plan.leads
                for head in calls.heads
                for tool in plan.toolbox.allowed
            ]
        elif calls and not calls.opens_with_token and not plan.preamble:
            starts += [expression(start.strip()) for start in calls.starts()]
        if plan.skips_gap and (starts or plan.constraint):
            starts.append(chars(charset.of(marks.WHITESPACE.decode())))
        return lexical_rule(choice(starts)) if starts else None

    def _text(self) -> Expr:
        """From after the text's opening to the end of the reply."""
        plan, text = self._plan, self._plan.format.text
        if plan.constraint:
            closing = repeat(Literal(text.closing), 0, 1) if text.closing else EMPTY
            return concat([Embed(automaton_of(plan.constraint)), closing])
        alone = Call(_until([b"", text.closing], plan.call_triggers))
        if plan.preamble is None or plan.preamble.opening != text.opening:
            return alone
        return choice([alone, self._text_then_calls(plan.preamble.closing, [text.closing])])

    def _text_then_calls(self, closing: bytes, other_ends: list[bytes]) -> Expr:
        calls, ways = self._plan.usable_calls, []
        assert calls
        starts = [start.lstrip() for start in calls.starts(closing)]
        avoided = [*map(marks.trigger, starts), *filter(None, other_ends)]
        for index, start in enumerate(starts):
            trigger = marks.trigger(start)
            text = Call(_until([trigger], avoided))
            ways.append(
                concat([text, expression(start[len(trigger) :]), self._calls(calls, index)])
            )
        return choice(ways)

    def _calls(self, calls: CallFormat, head_index: int) -> Expr:
        """From the first call's name to the end of the reply."""
        plan, separator = self._plan, self._plan.separator
        parts = [Ref(_call_rule(head_index)), EMPTY, EMPTY, EMPTY]
        if separator is not None:
            more = choice(
                concat([after_gap(separator + head.partition(NAME)[0]), Ref(_call_rule(index))])
                for index, head in enumerate(calls.heads)
            )
            parts[1:3] = repeat(more, 0, None), GAP
        if calls.closing.strip():
            parts[2] = after_gap(calls.closing.rstrip())
        if plan.has_text_after:
            parts[3] = Call(_until([b""], plan.call_triggers))
        return concat(parts)

    @staticmethod
    def _named(head: bytes, name: str) -> Expr:
        return expression(head[head.index(NAME) :], name.encode())


def _call_rule(head_index: int) -> str:
    return f"call{head_index or ''}"


class _LeadIn(Rule[State | int]):
    """A lexical rule and perhaps a gap, after which the text must not begin as `unlike` does.

    A key is a state of the rule, or the length of the gap.
    """

    lexical = True
    nullable = False

    def __init__(self, before: Rule[Any], unlike: Rule[Any], has_gap: bool) -> None:
        super().__init__(before.start, SHARED)
        self._guard = unlike.start
        self._longest_gap = marks.MOST_GAP if has_gap else 0

    def expand(self, key: State | int) -> Moves:
        if isinstance(key, State):
            moves = key.moves or key.expand()
            if not moves.final:
                return Moves({byte: self.state(state) for byte, state in moves.edges.items()})
            key = 0
        gap = marks.WHITESPACE if key < self._longest_gap else b""
        return Moves(dict.fromkeys(gap, self.state(key + 1)), final=True, guard=self._guard)

    def distance(self, key: State | int) -> int:
        return key.distance if isinstance(key, State) else 0


# Kept, so that replies share the token tables of a thought.
_lead_in = lru_cache(maxsize=32)(_LeadIn)

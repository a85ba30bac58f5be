"""One turn of a model: the tokens of its prompt, and the grammar and the reader of its reply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from gramdec.chat.errors import ChatError
from gramdec.chat.formats.marks import shown
from gramdec.chat.formats.shapes import ReplyFormat
from gramdec.chat.model import ChatModel
from gramdec.chat.prompts.encoding import check_length, encode
from gramdec.chat.prompts.rendering import has_calls, render_prompt
from gramdec.chat.reply.grammar import entry, reply_automaton
from gramdec.chat.reply.plan import Plan, Thoughts
from gramdec.chat.template import Message, has_chat_template
from gramdec.chat.tools import Toolbox
from gramdec.errors import GramdecError
from gramdec.grammar import Grammar, automaton_of

_KEPT_REPLIES = 32
# Enough of a prompt's last tokens to hold the opening of a thought.
_ENDING_TOKENS = 32


@dataclass(frozen=True)
class Turn:
    """`grammar` is of the whole reply. With nothing around the answer, it is the constraint."""

    prompt: list[int]
    plan: Plan
    grammar: Grammar

    def entry(self, may_think: bool = True, may_call: bool = True) -> bytes:
        """What the grammar reads before the reply's first token."""
        if self.plan.is_bare:
            return b""
        return entry(may_think, may_call or not self.plan.has_two_kinds)

    def prompt_to_answer(self, tokenizer: Any) -> list[int]:
        """The prompt and the marks that open an answer, for whoever only weighs one."""
        opening = shown(self.plan.format.text.opening)
        return self.prompt + ChatModel.of(tokenizer).template.encode_continuation(opening)


def chat_turn(
    tokenizer: Any,
    history: list[Message],
    constraint: Grammar | None,
    toolbox: Toolbox,
    *,
    instruction: str | None = None,
    think: bool = False,
    template_args: Mapping[str, Any] | None = None,
    most_tokens: int | None = None,
) -> Turn:
    """For what `read_messages` gave. A prompt far past `most_tokens` is refused early."""
    if not has_chat_template(tokenizer):
        raise GramdecError("this model has no chat template; give the prompt as plain text")
    model, arguments = ChatModel.of(tokenizer), template_args or {}
    # Before any work on each character. A template may shorten only the assistant's turns.
    said = (message["content"] for message in history if message["role"] != "assistant")
    check_length(model.template, "\n".join(said), most_tokens)
    format, think = model.format, bool(arguments.get("enable_thinking", think))
    text = render_prompt(
        model, history, toolbox, instruction=instruction, think=think, template_args=arguments
    )
    is_open = _leaves_thought_open(text, format)
    if is_open and not think:  # Some templates open the block whatever they are told.
        text += shown(format.empty_thought or b"\n%s\n\n" % format.thought.closing.strip())
    # A model that cannot be asked not to think will think, and would do so in its answer.
    insists = format.has_thoughts and not (format.has_thinking_switch or is_open)
    may_think = think or (insists and (constraint is None or bool(format.text.opening)))
    thoughts: Thoughts = "none" if not may_think else "open" if is_open else "optional"
    knows_calls = toolbox.allowed or (constraint is None and has_calls(history))
    plan = Plan(format, constraint, thoughts, model.calls.format if knows_calls else None, toolbox)
    return _turn(encode(model.template, text, most_tokens), plan)


def raw_turn(
    tokenizer: Any,
    prompt: str | list[int],
    constraint: Grammar | None,
    toolbox: Toolbox,
    *,
    think: bool = False,
    most_tokens: int | None = None,
) -> Turn:
    """For a prompt that is given whole, control tokens and all."""
    if toolbox.allowed:
        raise ChatError("tools need a chat template, and a prompt that is not raw", "tools")
    model = ChatModel.of(tokenizer)
    if isinstance(prompt, str):
        check_length(model.template, prompt, most_tokens)
        has_start = tokenizer.bos_token is not None and prompt.startswith(tokenizer.bos_token)
        prompt = model.template.encode(prompt, add_special_tokens=not has_start)
    format = model.raw_format
    if think:
        ending = b"".join(map(model.template.vocabulary.spelling, prompt[-_ENDING_TOKENS:]))
        is_open = _leaves_thought_open(ending.decode(errors="replace"), format)
        return _turn(prompt, Plan(format, constraint, "open" if is_open else "optional"))
    return _turn(prompt, Plan(format, constraint))


def _leaves_thought_open(prompt: str, format: ReplyFormat) -> bool:
    return prompt.rstrip().endswith(shown(format.thought.opening.strip()))


def _turn(prompt: list[int], plan: Plan) -> Turn:
    if not prompt:
        raise GramdecError("the prompt is empty")
    if plan.is_bare:
        return Turn(prompt, plan, plan.constraint or _free_text())
    return Turn(prompt, *_compiled(plan))


@lru_cache(maxsize=_KEPT_REPLIES)
def _compiled(plan: Plan) -> tuple[Plan, Grammar]:
    """The plan is returned too, for what it has worked out."""
    automaton = reply_automaton(plan)
    return plan, Grammar(automaton if plan.constraint else replace(automaton, parse_value=str))


@cache
def _free_text() -> Grammar:
    return Grammar(replace(automaton_of(Grammar.from_regex("(?s).*")), parse_value=str))

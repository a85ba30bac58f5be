"""A conversation and its tools as the text of a prompt."""

import inspect
from collections.abc import Mapping
from typing import Any

from gramdec.chat.errors import ChatError
from gramdec.chat.formats.marks import shown
from gramdec.chat.model import ChatModel
from gramdec.chat.prompts.abilities import Abilities
from gramdec.chat.prompts.escaping import escaped
from gramdec.chat.prompts.fallback import in_plain_turns, tools_as_text
from gramdec.chat.prompts.history import check_roles, fitted
from gramdec.chat.template import Message, TemplateError
from gramdec.chat.tools import Toolbox

# Of `apply_chat_template` itself, where they would change more than the template's variables.
_RESERVED = {"messages", "tools", "chat_template", "tokenize", "add_generation_prompt"}


def has_calls(messages: list[Message]) -> bool:
    return any("tool_calls" in message or message["role"] == "tool" for message in messages)


def render_prompt(
    model: ChatModel,
    messages: list[Message],
    toolbox: Toolbox,
    *,
    instruction: str | None,
    think: bool,
    template_args: Mapping[str, Any],
) -> str:
    """`instruction` goes before the user's last words. The text holds the cuts of `escaping`."""
    template, thought = model.template, model.format.thought
    _check_arguments(template_args)
    check_roles(messages, model.abilities)
    if instruction:
        messages = _prefaced(messages, instruction, is_last=True)
    # A system prompt is the program's own, and templates look for past thoughts in the content.
    marks = {name for _, name in template.controls_in(shown(thought.opening + thought.closing))}
    try:
        messages = [
            message
            if message["role"] == "system"
            else escaped(message, template, marks if message["role"] == "assistant" else ())
            for message in messages
        ]
        tools = [model.escaped_definition(tool) for tool in toolbox.shown]
        arguments = escaped(dict(template_args), template)
    except RecursionError:
        raise ChatError(
            "the conversation is nested too deeply (limit NESTING)", "messages"
        ) from None
    if has_calls(messages) and not model.calls.is_native:
        messages = in_plain_turns(messages, toolbox)

    def render(messages: list[Message], tools: list[Message]) -> str:
        turns = list(map(model.sampler.typed, fitted(messages, model.abilities)))
        return template.render(turns, tools, think=think, is_prompt=True, arguments=arguments)

    if not tools:
        return render(messages, [])
    if model.calls.is_native and (listing := _for_listing_tools(messages, model.abilities)):
        try:
            return render(listing, tools)
        except TemplateError:
            pass  # Some cannot describe every schema. If the turns are at fault, it fails again.
    listed = tools_as_text(tools, toolbox, model.calls.example)
    return render(_prefaced(messages, listed, is_last=False), [])


def _for_listing_tools(messages: list[Message], can: Abilities) -> list[Message] | None:
    """None if the template would not list them. It may do so only with or without a system turn."""
    if messages[0]["role"] == "system" and can.system_turn:
        return messages if can.tools_with_system else None
    if can.tools_without_system:
        return messages
    return [{"role": "system", "content": ""}, *messages] if can.tools_with_system else None


def _prefaced(messages: list[Message], text: str, *, is_last: bool) -> list[Message]:
    """In a user's turn, since not every template has a place for a system prompt."""
    turns = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if not turns:
        return [*messages, {"role": "user", "content": text}]
    index = turns[-1] if is_last else turns[0]
    prefaced = messages[index] | {"content": f"{text}\n\n{messages[index]['content']}"}
    return [*messages[:index], prefaced, *messages[index + 1 :]]


def _check_arguments(arguments: Mapping[str, Any]) -> None:
    if not arguments:
        return
    from transformers import PreTrainedTokenizerBase

    own = inspect.signature(PreTrainedTokenizerBase.apply_chat_template).parameters
    if taken := sorted(arguments.keys() & {*own, *_RESERVED} - {"documents"}):
        raise ChatError(f"template_args cannot set {taken[0]!r}", "template_args")

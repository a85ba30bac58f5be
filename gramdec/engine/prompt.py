"""The kinds of prompt that callers give, each made into a turn of the model."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, cast

from gramdec.chat.prompts.messages import read_messages
from gramdec.chat.template import has_chat_template
from gramdec.chat.tools import Toolbox
from gramdec.chat.turn import Turn, chat_turn, raw_turn
from gramdec.engine.options import Options
from gramdec.errors import GramdecError, GrammarWarning
from gramdec.grammar import Grammar
from gramdec.text import printable

Prompt = str | Sequence[Mapping[str, Any]] | Sequence[int]


def turn_for(
    tokenizer: Any,
    prompt: Prompt,
    options: Options,
    instruction: str | None,
    constraint: Grammar | None = None,
    most_tokens: int | None = None,
) -> Turn:
    """`instruction` tells the model of its constraint."""
    toolbox = _toolbox(prompt, options)
    if toolbox.is_required:
        instruction = constraint = None
    prompt = prompt.tolist() if hasattr(prompt, "tolist") else prompt
    if not isinstance(prompt, str | list | tuple):
        raise GramdecError("a prompt is a string, a list of chat messages or a list of token ids")
    system, think = options["system"], options["think"]
    if is_token_ids(prompt):
        tokens = _checked_ids(tokenizer, cast(Sequence[int], prompt), instruction, system)
        return raw_turn(tokenizer, tokens, constraint, toolbox, think=think)
    is_raw = options["raw"] or not has_chat_template(tokenizer)
    if isinstance(prompt, str) and is_raw and system is None:
        text = f"{instruction}\n\n{prompt}\n" if instruction else prompt
        return raw_turn(tokenizer, text, constraint, toolbox, think=think, most_tokens=most_tokens)
    messages = read_messages([_said("user", prompt)] if isinstance(prompt, str) else prompt)
    if options["raw"]:
        raise GramdecError("a raw prompt is plain text, without chat messages or a system prompt")
    return chat_turn(
        tokenizer,
        messages if system is None else [_said("system", system), *messages],
        constraint,
        toolbox,
        instruction=instruction,
        think=think,
        template_args=options["template_args"] or {},
        most_tokens=most_tokens,
    )


def is_token_ids(prompt: object) -> bool:
    is_list = isinstance(prompt, list | tuple) and all(isinstance(t, Integral) for t in prompt)
    return is_list or hasattr(prompt, "tolist")


def source_of(prompt: Prompt, options: Options) -> str | None:
    """Where quotes come from: the named source, or else the last user message as it was given."""
    if options["source"] is not None:
        return options["source"]
    if isinstance(prompt, str):
        return prompt
    if is_token_ids(prompt) or not isinstance(prompt, list | tuple):
        return None
    texts = (m["content"] for m in reversed(read_messages(prompt)) if m["role"] == "user")
    return next(texts, None)


def _toolbox(prompt: Prompt, options: Options) -> Toolbox:
    tools = options["tools"]
    toolbox = Toolbox.of(tools, options["tool_choice"], options["parallel_tool_calls"])
    # Whoever made a toolbox can ask it.
    if not isinstance(tools, Toolbox) and toolbox.dropped:
        message = f"not enforced in tools that are not strict: {'; '.join(toolbox.dropped)}"
        warnings.warn(printable(message), GrammarWarning, stacklevel=2)
    return toolbox.with_source(source_of(prompt, options)) if toolbox.needs_source else toolbox


def _said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


def _checked_ids(
    tokenizer: Any, prompt: Sequence[int], instruction: str | None, system: str | None
) -> list[int]:
    if system is not None:
        raise GramdecError("a system prompt cannot be added to a prompt of token ids")
    if instruction:
        raise GramdecError("show_schema cannot add to a prompt of token ids")
    tokens, size = [int(token) for token in prompt], len(tokenizer)
    if unknown := [token for token in tokens if not 0 <= token < size]:
        raise GramdecError(f"the prompt holds {unknown[0]}, which is not a token id")
    return tokens

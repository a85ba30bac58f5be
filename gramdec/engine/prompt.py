"""From a user's prompt to token ids."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import jinja2

from gramdec.engine.answer.thinking import Markers
from gramdec.engine.options import Options
from gramdec.errors import GramdecError

Message = Mapping[str, Any]
Prompt = str | Sequence[Message] | Sequence[int]
Tools = list[dict[str, Any]] | None


def encode_prompt(
    tokenizer: Any, prompt: Prompt, options: Options, schema: str | None, tools: Tools = None
) -> list[int]:
    """`schema` tells the model of its constraint. `tools` go to the chat template."""
    prompt = _with_system(prompt.tolist() if hasattr(prompt, "tolist") else prompt, options)
    if isinstance(prompt, str):
        if options["raw"] or not has_chat_template(tokenizer):
            tokens = _encode_raw(tokenizer, f"{schema}\n\n{prompt}\n" if schema else prompt)
        else:
            tokens = _encode_chat(tokenizer, [{"role": "user", "content": prompt}], options, schema)
    elif not isinstance(prompt, list | tuple):
        raise GramdecError("a prompt is a string, a list of chat messages or a list of token ids")
    elif is_token_ids(prompt):
        if schema:
            raise GramdecError("show_schema cannot add to a prompt of token ids")
        tokens = [int(token) for token in prompt]
        if unknown := [token for token in tokens if not 0 <= token < len(tokenizer)]:
            raise GramdecError(f"the prompt holds {unknown[0]}, which is not a token id")
    else:
        tokens = _encode_chat(tokenizer, _checked(prompt), options, schema, tools)
    if not tokens:
        raise GramdecError("the prompt is empty")
    return tokens


def has_chat_template(tokenizer: Any) -> bool:
    return bool(getattr(tokenizer, "has_chat_template", None) or tokenizer.chat_template)


def is_token_ids(prompt: object) -> bool:
    is_list = isinstance(prompt, list | tuple) and all(isinstance(t, Integral) for t in prompt)
    return is_list or hasattr(prompt, "tolist")


def last_user_text(prompt: Prompt) -> str | None:
    """As it was given. Quotes come from it, unless a source is named."""
    if isinstance(prompt, str):
        return prompt
    messages = [m for m in prompt if isinstance(m, Mapping)] if isinstance(prompt, Sequence) else []
    text = next((m.get("content") for m in reversed(messages) if m.get("role") == "user"), None)
    return text if isinstance(text, str) else None


def _with_system(prompt: Prompt, options: Options) -> Prompt:
    if options["system"] is None or not isinstance(prompt, str | list | tuple):
        return prompt
    if is_token_ids(prompt):
        raise GramdecError("a system prompt cannot be added to a prompt of token ids")
    messages: Any = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return [{"role": "system", "content": options["system"]}, *messages]


def _checked(messages: Sequence[Any]) -> list[Message]:
    for number, message in enumerate(messages, 1):
        if not (isinstance(message, Mapping) and isinstance(message.get("role"), str)):
            raise GramdecError(f"message {number} of the prompt needs a 'role' and a 'content'")
        if not isinstance(message.get("content"), str) and not message.get("tool_calls"):
            raise GramdecError(f"the 'content' of message {number} of the prompt must be text")
    return list(messages)


def _encode(tokenizer: Any, text: str, add_special_tokens: bool) -> list[int]:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise GramdecError(f"the prompt is not valid Unicode: {text[error.start]!a}") from None
    return list(tokenizer.encode(text, add_special_tokens=add_special_tokens))


def _encode_raw(tokenizer: Any, text: str) -> list[int]:
    has_start = tokenizer.bos_token is not None and text.startswith(tokenizer.bos_token)
    return _encode(tokenizer, text, add_special_tokens=not has_start)


def _encode_chat(
    tokenizer: Any,
    messages: list[Message],
    options: Options,
    schema: str | None,
    tools: Tools = None,
) -> list[int]:
    if options["raw"]:
        raise GramdecError("a raw prompt is plain text, without chat messages or a system prompt")
    if not has_chat_template(tokenizer):
        raise GramdecError("this model has no chat template; give the prompt as plain text")
    if schema:
        last = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=-1)
        content = f"{schema}\n\n{messages[last].get('content') or ''}"
        messages[last] = {**messages[last], "content": content}
    try:
        text = tokenizer.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=options["think"],
            **({"tools": tools} if tools else {}),
        )
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        raise GramdecError(f"the model's chat template refused the messages: {error}") from None
    markers = Markers.of(tokenizer)
    if not options["think"] and markers.is_open_after(text):
        text += f"\n{markers.end}\n\n"  # Some templates open the block whatever they are told.
    return _encode(tokenizer, text, add_special_tokens=False)

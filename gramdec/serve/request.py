"""What a request asks for, checked. Nothing here compiles a grammar or reads a prompt."""

import json
import math
import secrets
from dataclasses import dataclass, replace
from typing import Any

from gramdec import limits
from gramdec.decode.options import Options
from gramdec.serve.constraints import Constraint, Tool, Toolbox
from gramdec.serve.errors import ApiError
from gramdec.serve.fields import Fields

_HARMLESS = (
    "metadata",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "store",
    "user",
)
_NEUTRAL = {
    "best_of": 1,
    "echo": False,
    "frequency_penalty": 0,
    "logit_bias": {},
    "logprobs": False,
    "modalities": ["text"],
    "n": 1,
    "presence_penalty": 0,
    "suffix": "",
    "top_logprobs": 0,
}
_ROLES = ("system", "developer", "user", "assistant", "tool")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
_ANY_OBJECT = {"type": "object", "additionalProperties": True}
_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}
_MOST_STOPS = 16
_LONGEST_STOP = 256


@dataclass(frozen=True)
class Request:
    model: str | None
    prompt: Any  # Chat messages, or for a plain completion its text or token ids.
    options: Options
    constraint: Constraint | None
    toolbox: Toolbox | None
    stop: tuple[str, ...]
    stream: bool
    stream_usage: bool


def read_request(body: bytes, is_chat: bool, default_max_tokens: int) -> Request:
    try:
        fields = Fields(json.loads(body, parse_constant=_refuse_constant))
    except (ValueError, RecursionError) as error:
        raise ApiError(f"the body is not JSON: {error}") from None
    options = _options(fields, default_max_tokens)
    constraint = _constraint(fields)
    prompt = _messages(fields) if is_chat else _plain_prompt(fields)
    toolbox = _toolbox(fields) if is_chat else None
    if is_chat:
        is_schema = constraint is not None and constraint.is_worth_showing
        options = replace(options, show_schema=is_schema, **_thinking(fields))
    else:
        options = replace(options, raw=True)
    stop = _stop(fields)
    if stop and (constraint or toolbox):
        raise fields.error("stop", "cannot go with a constraint or tools: it could cut them short")
    streaming = Fields(fields.take("stream_options", {}), "stream_options")
    request = Request(
        model=fields.optional("model", str),
        prompt=prompt,
        options=options,
        constraint=constraint,
        toolbox=toolbox,
        stop=stop,
        stream=bool(fields.optional("stream", bool)),
        stream_usage=bool(streaming.optional("include_usage", bool)),
    )
    fields.finish(_HARMLESS, _NEUTRAL)
    return request


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON number")


def _options(fields: Fields, default_max_tokens: int) -> Options:
    budget = fields.number("max_tokens", default_max_tokens, least=1, whole=True)
    top_p, top_k = fields.number("top_p", 1.0, most=1), fields.number("top_k", 0, whole=True)
    return Options(
        max_tokens=fields.number("max_completion_tokens", budget, least=1, whole=True),
        temp=fields.number("temperature", 0.0, most=100),
        top_p=top_p,
        top_k=top_k if top_p else 1,  # Here a top_p of 0 keeps the best token, not all.
        min_p=fields.number("min_p", 0.0, most=1),
        seed=fields.number("seed", secrets.randbits(63), least=-math.inf, whole=True),
        repetition_penalty=fields.number("repetition_penalty", None, most=100),
        draft=False,  # Drafting is grammar work that no allowance would cover.
    )


def _thinking(fields: Fields) -> dict[str, Any]:
    budget = fields.number("think_budget", None, whole=True)
    effort = fields.one_of("reasoning_effort", _EFFORTS, "none" if budget is None else "low")
    return {} if effort == "none" else {"think": True, "think_budget": budget}


def _constraint(fields: Fields) -> Constraint | None:
    constraint = _response_format(fields)
    for name in ("grammar", "regex"):
        if (text := fields.optional(name, str)) is not None:
            if constraint:
                raise fields.error(name, f"cannot go with {constraint.param}: give one constraint")
            constraint = Constraint(name, text, name)
    return constraint


def _response_format(fields: Fields) -> Constraint | None:
    format = Fields(fields.take("response_format", {"type": "text"}), "response_format")
    kind = format.one_of("type", ("text", "json_object", "json_schema"))
    constraint = None
    if kind == "json_object":
        constraint = Constraint("schema", _json(_ANY_OBJECT), "response_format")
    elif kind == "json_schema":
        spec = format.within("json_schema")
        schema = spec.take("schema")
        if not isinstance(schema, dict | bool):
            raise spec.error("schema", "must be a JSON Schema")
        if (about := spec.optional("description", str)) and isinstance(schema, dict):
            schema = {"description": about} | schema
        spec.finish(harmless=("name", "strict"))
        constraint = Constraint("schema", _json(schema), "response_format", is_worth_showing=True)
    format.finish()
    return constraint


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _toolbox(fields: Fields) -> Toolbox | None:
    tools = tuple(map(_tool, fields.each("tools")))
    names = [tool.name for tool in tools]
    if len(tools) > limits.TOOLS:
        raise fields.error("tools", f"has more than {limits.TOOLS} entries (limit TOOLS)")
    if len(set(names)) < len(names):
        raise fields.error("tools", f"names {max(names, key=names.count)!r} twice")
    in_parallel = fields.optional("parallel_tool_calls", bool) is not False
    choice = fields.take("tool_choice", "auto")
    if isinstance(choice, dict):
        chosen = Fields(choice, "tool_choice")
        chosen.one_of("type", ("function",))
        name = chosen.within("function").required("name", str)
        if name not in names:
            raise fields.error("tool_choice", f"names {name!r}, which is not among the tools")
        return Toolbox((tools[names.index(name)],), is_required=True, in_parallel=False)
    if choice not in ("auto", "required", "none"):
        raise fields.error("tool_choice", "must be 'auto', 'required', 'none' or a function")
    if choice == "required" and not tools:
        raise fields.error("tool_choice", "is 'required', but there are no tools")
    return Toolbox(tools, choice == "required", in_parallel) if tools and choice != "none" else None


def _tool(entry: Fields) -> Tool:
    entry.one_of("type", ("function",))
    function = entry.within("function")
    name, description = function.required("name", str), function.optional("description", str)
    if not (name and name.isprintable()):
        raise function.error("name", "must be printable text")
    schema = {"type": "object"} | (function.optional("parameters", dict) or _NO_PARAMETERS)
    if schema["type"] != "object":
        raise function.error("parameters", "must describe an object")
    function.finish(harmless=("strict",))
    entry.finish()
    return Tool(name, description, Constraint("schema", _json(schema), function.path("parameters")))


def _messages(fields: Fields) -> list[dict[str, Any]]:
    messages = list(map(_message, fields.each("messages")))
    if not messages:
        raise fields.error("messages", "must hold at least one message")
    return messages


def _message(entry: Fields) -> dict[str, Any]:
    """Clients send answers back whole, so what a message has beyond these is passed over."""
    role = entry.one_of("role", _ROLES).replace("developer", "system")
    content = entry.take("content", "" if role == "assistant" else None)
    if isinstance(content, list):
        parts = [Fields(part, f"{entry.path('content')}[{n}]") for n, part in enumerate(content)]
        content = "\n".join(map(_text_part, parts))
    elif not isinstance(content, str):
        raise entry.error("content", "must be a string or an array of text parts")
    message: dict[str, Any] = {"role": role, "content": content}
    for name in ("name", "tool_call_id"):
        if value := entry.optional(name, str):
            message[name] = value
    if calls := entry.each("tool_calls"):
        message["tool_calls"] = list(map(_earlier_call, calls))
    return message


def _text_part(part: Fields) -> str:
    part.one_of("type", ("text",))
    return part.required("text", str)


def _earlier_call(entry: Fields) -> dict[str, Any]:
    """Chat templates want the arguments as a value."""
    function = entry.within("function")
    try:
        arguments = json.loads(function.optional("arguments", str) or "{}")
    except (ValueError, RecursionError):
        raise function.error("arguments", "must be JSON text") from None
    called = {"name": function.required("name", str), "arguments": arguments}
    return {"id": entry.optional("id", str), "type": "function", "function": called}


def _plain_prompt(fields: Fields) -> str | list[int]:
    prompt = fields.take("prompt")
    if isinstance(prompt, list) and len(prompt) == 1 and isinstance(prompt[0], str | list):
        prompt = prompt[0]
    if isinstance(prompt, str):
        return prompt
    if isinstance(prompt, list) and all(type(token) is int for token in prompt):
        return prompt
    raise fields.error("prompt", "must be one string, or one array of token ids")


def _stop(fields: Fields) -> tuple[str, ...]:
    stop = fields.take("stop", [])
    texts = stop if isinstance(stop, list) else [stop]
    if len(texts) > _MOST_STOPS or not all(
        isinstance(text, str) and 0 < len(text) <= _LONGEST_STOP for text in texts
    ):
        problem = f"must be up to {_MOST_STOPS} strings of 1 to {_LONGEST_STOP} characters"
        raise fields.error("stop", problem)
    return tuple(texts)

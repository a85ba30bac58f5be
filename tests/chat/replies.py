"""Tools for the tests, and a scripted model's replies through an engine."""

import json

from gramdec import Engine
from gramdec.engine.request import Request
from tests.chat.families import END, NO_TOOLS, TEMPLATES, tokenizer_for
from tests.support.models import Scripted, encode

ASK = {"role": "user", "content": "Pay Ann."}
PAYMENT = {
    "type": "object",
    "properties": {
        "to": {"type": "string", "maxLength": 30},
        "amount": {"type": "integer", "minimum": 1, "maximum": 9999},
        "reference": {"type": "string", "pattern": "^[0-9]+$", "maxLength": 6},
        "urgent": {"type": "boolean"},
        "tags": {"type": "array", "items": {"enum": ["rent", "gift"]}, "maxItems": 2},
        "note": {"type": ["string", "null"], "maxLength": 8},
        "bank": {"type": "object", "properties": {"code": {"type": "string", "maxLength": 4}}},
    },
    "required": ["to", "amount"],
}
SCHEMAS = {"pay": PAYMENT, "pay_all": {"type": "object", "properties": {}}}
FULL = {
    "urgent": True,
    "reference": "42",
    "to": 'Ann "O\'Neil"\n<b> é',
    "tags": ["gift", "rent"],
    "note": None,
    "bank": {"code": "7"},
    "amount": 1300,
}
SMALL = {"to": "Bo", "amount": 5}
FAMILIES = list(TEMPLATES)


def tool(name, parameters, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


TOOLS = [tool(name, schema) for name, schema in SCHEMAS.items()]


def tokenizer_of(family):
    return tokenizer_for(NO_TOOLS if family == "plain" else TEMPLATES[family])


def written(family, text="", calls=(), thought=""):
    """What the template makes of a reply: what its model was trained to write."""
    as_given = json.dumps if family == "json as text" else dict
    message = {"role": "assistant", "content": text, "thinking": thought}
    message["tool_calls"] = [
        {"id": f"c{index}", "function": {"name": name, "arguments": as_given(arguments)}}
        for index, (name, arguments) in enumerate(calls)
    ]

    def rendered(*messages, **more):
        options = {"tokenize": False, "enable_thinking": bool(thought), **more}
        return tokenizer_of(family).apply_chat_template(list(messages), **options)

    prompt = rendered(ASK, add_generation_prompt=True)
    reply = rendered(ASK, message).removeprefix(prompt).removesuffix(END)
    # gramdec closes a thought that the prompt opens unasked.
    return reply if thought else reply.removeprefix("<|done|>")


def steps(family, script, constraint=None, *, prompt=(ASK,), **options):
    tokenizer = tokenizer_of(family) if isinstance(family, str) else family
    options = {"tools": TOOLS, "max_tokens": 700, **options}
    length = len(Request.of(tokenizer, [*prompt], constraint, options).prompt)
    with Engine(Scripted(script, length, tokenizer, len(tokenizer)), tokenizer) as engine:
        return list(engine.stream([*prompt], constraint, **options))


def reply(*arguments, **options):
    return steps(*arguments, **options)[-1].result


def made(result):
    return [(call.name, call.arguments) for call in result.tool_calls]


def length(family, script):
    return len(encode(script, tokenizer_of(family)))
